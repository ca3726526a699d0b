
// OpenCode's server plugin. One instance serves a folder and all its sessions.
const POLL_MS = 400;

export const Rematch = async ({ client, directory, worktree }) => {
  const child = connect();
  let addresses = {};
  // An event can arrive after `dispose`, and would start a child that nothing ends.
  let disposed = false;
  const ask = async (hook, payload) => (disposed ? {} : child.ask({ hook, directory, ...payload }));
  // Whatever a hook throws fails the user's turn.
  const safely = (hook) => async (input, output) => {
    try {
      await hook(input, output);
    } catch {}
  };

  // Lines for the user are a message that the host shows and leaves out of requests. In 1.19.5 the
  // conversation is drawn over a toast. A message in mid-turn would cost a request, so they wait for its end.
  const attended = !process.argv.includes("run");
  const idle = new Map(); // by the session's id: the timer of the next question
  const showNotices = safely(async (sessionID) => {
    const { message, poll } = await ask("notices", { sessionID });
    if (poll && idle.has(sessionID)) watch(sessionID, POLL_MS);
    if (message) await client.session.prompt({ path: { id: sessionID }, body: message });
  });
  const watch = (sessionID, delay) => {
    clearTimeout(idle.get(sessionID));
    idle.set(sessionID, setTimeout(showNotices, delay, sessionID).unref());
  };
  const unwatch = (sessionID) => {
    clearTimeout(idle.get(sessionID));
    idle.delete(sessionID);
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
      else if (attended && event.type === "session.idle") watch(sessionID, 0);
    }),
    "command.execute.before": safely((input) => ask("command", input)),
    "chat.message": safely(async ({ sessionID }, { message, parts }) => {
      if (parts.length && parts.every((part) => part.ignored)) return;
      unwatch(sessionID);
      await ask("prompt", { sessionID, info: message, parts: parts.map(slim), addresses });
    }),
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
      [...idle.keys()].forEach(unwatch);
      await ask("dispose");
      disposed = true;
      child.close();
    }),
  };
};
