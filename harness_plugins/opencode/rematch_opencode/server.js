
// OpenCode's server plugin. One instance serves a folder and all its sessions.
const POLL_MS = 400;
const TOAST_MS = 20000;

export const Rematch = async ({ client, directory, worktree }) => {
  const child = connect();
  let addresses = {};
  // Only the terminal interface shows a toast.
  const attended = !process.argv.some((word) => ["run", "serve", "web", "acp"].includes(word));
  const polling = new Map(); // by the session's id
  const ask = async (hook, payload) => {
    const answer = await child.ask({ hook, directory, attended, ...payload });
    if (answer.lines) toast(answer.lines).catch(() => {});
    if (answer.poll) {
      const { sessionID } = payload;
      clearTimeout(polling.get(sessionID));
      polling.set(sessionID, setTimeout(() => ask("notices", { sessionID }), POLL_MS).unref());
    }
    return answer;
  };
  const toast = async (message) => client.tui.showToast({ body: { message, variant: "info", duration: TOAST_MS } });
  // Whatever a hook throws fails the user's turn.
  const safely = (hook) => async (input, output) => {
    try {
      await hook(input, output);
    } catch {}
  };

  // The bus repeats a part for every few characters that are streamed.
  const matters = ({ type, properties: { info, part } }) =>
    type === "session.created" ||
    type === "session.idle" ||
    (type === "message.updated" && info.role === "assistant") ||
    (type === "message.part.updated" && part.type !== "reasoning" && (part.state ?? part).time?.end);
  // Attachments can be megabytes each.
  const slim = ({ type, text, synthetic, ignored, state }) => ({ type, text, synthetic, ignored, output: state?.output });

  // What hooks said about calls. It joins a call's result in every request, and never the database.
  const awaited = new Map(); // by the call's id, which a provider may use again
  const notes = new Map(); // by the part's id
  const addNotes = (messages) => {
    for (const part of messages.flatMap(({ parts }) => parts).reverse()) {
      const call = `${part.sessionID} ${part.callID}`;
      if (awaited.has(call)) notes.set(part.id, awaited.get(call));
      awaited.delete(call);
      if (!notes.has(part.id)) continue;
      const field = part.state.status === "error" ? "error" : "output";
      part.state = { ...part.state, [field]: `${part.state[field] ?? ""}\n\n${notes.get(part.id)}` };
    }
  };

  return {
    config: safely(async (config) => {
      const { permission, agent } = config;
      // Only the addresses: a provider's other options hold its key.
      const addressOf = ({ options, api }) => options?.baseURL || options?.endpoint || api || "";
      addresses = Object.fromEntries(Object.entries(config.provider ?? {}).map(([id, one]) => [id, addressOf(one)]));
      Object.assign(config, await ask("config", { permission, agent, worktree }));
    }),
    event: safely(async ({ event }) => {
      if (!matters(event)) return;
      const { info, part, sessionID = (part ?? info).sessionID ?? info.id } = event.properties;
      const { prompt } = await ask(event.type, { sessionID, info, part });
      if (prompt) await client.session.promptAsync({ path: { id: sessionID }, body: prompt });
    }),
    "command.execute.before": safely((input) => ask("command", input)),
    "chat.message": safely(({ sessionID }, { message, parts }) =>
      ask("prompt", { sessionID, info: message, parts: parts.map(slim), addresses }),
    ),
    "tool.execute.before": async (input, output) => {
      const { deny, tell } = await ask("call", { ...input, args: output?.args });
      if (tell) awaited.set(`${input.sessionID} ${input.callID}`, tell);
      if (deny) throw new Error(deny);
    },
    "experimental.session.compacting": safely(({ sessionID }) => ask("compacting", { sessionID })),
    "experimental.chat.system.transform": safely(async ({ sessionID }, { system }) => {
      const { append } = await ask("system", { sessionID, system });
      // Some providers accept only one system message.
      if (append) system.push([system.pop(), append].join("\n\n"));
    }),
    "experimental.chat.messages.transform": safely(async (_, { messages }) => {
      const { info } = messages.findLast((message) => message.info.role === "user");
      const brief = messages.map(({ info, parts }) => ({ role: info.role, parts: parts.map(slim) }));
      const { rewrites = [], parts } = await ask("request", { sessionID: info.sessionID, messages: brief });
      for (const [message, part, output] of rewrites) messages[message].parts[part].state.output = output;
      addNotes(messages);
      if (parts) messages.push({ info: { ...info, id: `${info.id}-rematch` }, parts });
    }),
    dispose: safely(async () => {
      polling.forEach((timer) => clearTimeout(timer));
      await ask("dispose");
      child.close();
    }),
  };
};
