// Written by `rematch install`. It forwards events to rematch's session child, and never throws or hangs:
// these hosts block a tool call when a handler does.
import { spawn } from "node:child_process";
import { createInterface } from "node:readline";

const TIMEOUT_MS = 2000;
const FIRST_TIMEOUT_MS = 8000; // the first answer includes starting Python and checking the library
const GRACE_MS = 50;
const STARTS = 4;

// `ask(message, timeout)` resolves to the child's answer, or to {} if there is none. The child starts on first use,
// does not keep the host alive, and exits with it. `close()` ends it sooner; the next `ask` starts another.
function connect() {
  const waiting = new Map();
  let child = null;
  let starts = 0;
  let lastId = 0;
  let warm = false;
  let timer;

  function drop(gone) {
    if (!gone || child !== gone) return;
    child = null;
    gone.stdin?.end();
    for (const id of [...waiting.keys()]) settle(id, {});
  }

  function settle(id, answer) {
    const asked = waiting.get(id);
    if (!asked) return;
    waiting.delete(id);
    asked.resolve(answer ?? {});
    watchOldest();
  }

  // The child answers in order, so only the oldest question's time is running.
  function watchOldest() {
    clearTimeout(timer);
    const [oldest] = waiting.values();
    const watched = child;
    if (!oldest || !watched) return;
    const hung = () => {
      watched.kill();
      drop(watched);
    };
    // If it was the host that stalled, the answer is already in the pipe.
    const overdue = () => (timer = setTimeout(hung, GRACE_MS));
    timer = setTimeout(overdue, warm ? oldest.timeout : Math.max(oldest.timeout, FIRST_TIMEOUT_MS));
  }

  function start() {
    const shell = process.platform === "win32";
    const options = { stdio: ["pipe", "pipe", "ignore"], shell, windowsHide: true };
    const started = spawn(shell ? `"${LAUNCHER}"` : LAUNCHER, ["serve"], options);
    for (const event of ["error", "exit"]) started.on(event, () => drop(started));
    started.stdin.on("error", () => drop(started));
    createInterface({ input: started.stdout }).on("line", (line) => {
      try {
        const { id, answer } = JSON.parse(line);
        warm = true;
        settle(id, answer);
      } catch {}
    });
    for (const handle of [started, started.stdin, started.stdout]) handle.unref?.();
    child = started;
    warm = false;
  }

  function ask(message, timeout = TIMEOUT_MS) {
    return new Promise((resolve) => {
      const id = ++lastId;
      waiting.set(id, { resolve, timeout });
      try {
        const line = JSON.stringify({ ...message, id }) + "\n";
        if (!child && starts++ < STARTS) start();
        if (!child) return settle(id, {});
        if (waiting.size === 1) watchOldest();
        child.stdin.write(line);
      } catch {
        settle(id, {});
      }
    });
  }

  function close() {
    drop(child);
    starts = 0;
  }

  return { ask, close };
}
