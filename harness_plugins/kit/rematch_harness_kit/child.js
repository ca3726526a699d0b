// Written by `rematch install`. It forwards events to rematch's session child, and never throws or hangs:
// these hosts block a tool call when a handler does.
import { spawn } from "node:child_process";
import { createInterface } from "node:readline";

const TIMEOUT_MS = 2000;
const FIRST_TIMEOUT_MS = 8000; // the first answer includes starting Python and checking the library
const STARTS = 4;

function connect() {
  const waiting = new Map();
  let child = null;
  let starts = 0;
  let lastId = 0;
  let warm = false;

  function drop(gone) {
    if (child !== gone) return;
    child = null;
    for (const settle of [...waiting.values()]) settle({});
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
        waiting.get(id)?.(answer);
      } catch {}
    });
    // The child must not keep the host from exiting.
    for (const handle of [started, started.stdin, started.stdout]) handle.unref?.();
    child = started;
    warm = false;
  }

  function ask(message, timeout = TIMEOUT_MS) {
    return new Promise((resolve) => {
      const id = ++lastId;
      let timer;
      const settle = (answer) => {
        clearTimeout(timer);
        waiting.delete(id);
        resolve(answer ?? {});
      };
      try {
        if (!child && starts++ < STARTS) start();
        const asked = child;
        if (!asked) return settle({});
        waiting.set(id, settle);
        const hung = () => {
          asked.kill();
          drop(asked);
          settle({});
        };
        timer = setTimeout(hung, warm ? timeout : Math.max(timeout, FIRST_TIMEOUT_MS));
        asked.stdin.write(JSON.stringify({ ...message, id }) + "\n");
      } catch {
        settle({});
      }
    });
  }

  function close() {
    child?.stdin.end();
    drop(child);
    starts = 0;
  }

  return { ask, close };
}
