
// OpenCode's terminal plugin. It shows the dialogs that the child describes, and reports what the user chose.
const COMMAND_TIMEOUT_MS = 30000;
const TOAST_MS = 20000;

async function tui(api) {
  const child = connect();
  let running = false;

  // Resolves to the chosen option, to "" for a page that was read, and to null for a dialog that was dismissed.
  const show = ({ title, text, options }) =>
    new Promise((resolve) => {
      const dialog = () =>
        options
          ? api.ui.DialogSelect({ title, options, skipFilter: true, onSelect: ({ value }) => resolve(value) })
          : api.ui.DialogAlert({ title, message: text, onConfirm: () => resolve("") });
      api.ui.dialog.replace(dialog, () => resolve(null));
      api.ui.dialog.setSize("large");
    });

  async function review() {
    if (running) return;
    running = true;
    try {
      const { directory } = api.state.path;
      const { width, height } = api.renderer;
      const sessionID = api.route.current.params?.sessionID;
      let view = await child.ask({ hook: "review", directory, sessionID, width, height }, COMMAND_TIMEOUT_MS);
      if (!view.title) api.ui.toast({ message: "rematch did not answer. Run `rematch status`." });
      while (view.title) {
        const choice = await show(view);
        if (choice === null) break;
        api.ui.dialog.clear();
        view = await child.ask({ hook: "choice", choice }, COMMAND_TIMEOUT_MS);
      }
    } catch {}
    child.close();
    running = false;
  }

  async function greet() {
    const { lines } = await child.ask({ hook: "greet", directory: api.state.path.directory });
    if (!running) child.close();
    if (lines) api.ui.toast({ message: lines, duration: TOAST_MS });
  }

  const command = { name: "rematch.review", title: "Review rematch's entries", slashName: "rematch" };
  api.keymap.registerLayer({ commands: [{ ...command, namespace: "palette", run: () => void review() }] });

  // The digest waits until the host knows its folder, and has no dialog of its own open.
  const waiting = setInterval(() => {
    if (!api.state.ready || !api.state.path.directory || api.ui.dialog.open) return;
    clearInterval(waiting);
    greet().catch(() => {});
  }, 250);
  api.lifecycle.onDispose(() => {
    clearInterval(waiting);
    child.close();
  });
}

export default { id: "rematch", tui };
