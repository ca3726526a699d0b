
const COMMAND_TIMEOUT_MS = 30000;
const POLL_MS = 400;
const UNANSWERED = "rematch did not answer. `rematch status` may say why.";

// One child for the process: the hosts load this file again for each subagent or new session.
const shared = (globalThis[Symbol.for(`rematch ${LAUNCHER}`)] ??= { child: connect(), listeners: new WeakMap() });

const hidden = (content) => ({ customType: "rematch", content, display: false });
const blocks = (content) => (Array.isArray(content) ? content : [{ type: "text", text: String(content ?? "") }]);
const withoutImages = (content) => blocks(content).filter((block) => block.type === "text");
const light = (message) => ({ ...message, content: withoutImages(message.content), providerPayload: undefined });
const sizeOf = (message) => withoutImages(message.content).reduce((size, block) => size + block.text.length, 0);
const idOf = (message) => `${message.toolCallId} ${message.timestamp}`;
const keyOf = (message) => `${idOf(message)} ${sizeOf(message)}`;
const outlineOf = (message) => [message.role, message.role === "toolResult" ? keyOf(message) : 0];
const routeOf = ({ model, modelRegistry }) =>
  model && { provider: model.provider, url: model.baseUrl, oauth: modelRegistry?.isUsingOAuth?.(model) };

export default function rematch(pi) {
  // Both hosts may read one folder, and then each finds the other's copy of this file.
  const isOmp = "zod" in pi;
  if (isOmp !== (HARNESS === "omp")) return;
  let current;
  let subagent = false;
  let hasTool = false;
  let polling;
  // What hooks said about calls. It joins a call's result in every request, and never the session's file.
  const awaited = new Map(); // by the call's id, which a provider may use again
  const notes = new Map(); // by `idOf` the result

  function withNotes(messages) {
    for (const [id, text] of awaited) {
      const result = messages.findLast((message) => message.role === "toolResult" && message.toolCallId === id);
      if (result) notes.set(idOf(result), text);
    }
    awaited.clear();
    return messages.map((message) => {
      const text = message.role === "toolResult" && notes.get(idOf(message));
      if (!text) return message;
      return { ...message, content: [...blocks(message.content), { type: "text", text: `\n\n${text}` }] };
    });
  }

  async function ask(ctx, event, timeout) {
    const session = ctx.sessionManager;
    const [id, file] = [session.getSessionId(), session.getSessionFile()];
    const screen = ctx.mode === "tui" ? [process.stdout.columns || 80, process.stdout.rows || 24] : undefined;
    const place = { id, file, subagent, screen, cwd: ctx.cwd, mode: ctx.mode, model: ctx.model?.id };
    const answer = await shared.child.ask({ event, place }, timeout);
    if (answer.lines) ctx.ui.notify(answer.lines, "info");
    if (answer.poll) {
      clearTimeout(polling);
      polling = setTimeout(() => ask(ctx, { type: "notices" }).catch(() => {}), POLL_MS);
      polling.unref?.();
    }
    return answer;
  }

  const safely = (handler) => async (...given) => {
    try {
      return await handler(...given);
    } catch {}
  };
  const on = (name, handler) => pi.on(name, safely(handler));
  const forward = (name, trim) => on(name, async (event, ctx) => void (await ask(ctx, { type: name, ...trim(event) })));

  const present = safely(async (ctx, answer) => {
    for (;;) {
      const { notice, dialog } = answer;
      if (notice) ctx.hasUI ? ctx.ui.notify(notice, "info") : console.error(notice);
      if (!dialog) return;
      const choice = await ctx.ui.select(dialog.text, dialog.choices);
      answer = await ask(ctx, { type: "choice", choice, state: dialog.state }, COMMAND_TIMEOUT_MS);
    }
  });

  async function start(event, ctx) {
    const session = ctx.sessionManager;
    const kinds = new Set(session.getEntries().map((entry) => entry.type));
    subagent = ctx.agent?.kind === "sub" || kinds.has("session_init");
    const facts = { previous: current, resumed: kinds.has("message"), parent: session.getHeader()?.parentSession };
    current = session.getSessionId();
    if (isOmp && !subagent) hearExtensions(pi, (text) => ask(ctx, { type: "input", source: "extension", text }));
    const answer = await ask(ctx, { type: event.type, ...facts }, FIRST_TIMEOUT_MS);
    if (answer.tool && !hasTool) {
      hasTool = true;
      pi.registerTool({ ...answer.tool, execute });
    }
    if (ctx.hasUI) present(ctx, answer); // not awaited: the host waits for this handler
  }

  async function execute(_id, input, _signal, _update, ctx) {
    const { text = UNANSWERED } = await ask(ctx, { type: "tool", input });
    return { content: [{ type: "text", text }], details: {} };
  }

  pi.registerCommand("rematch", {
    description: "Show rematch's entries for this session, and approve or decline what is pending",
    handler: safely(async (argument, ctx) => {
      const answer = await ask(ctx, { type: "command", argument }, COMMAND_TIMEOUT_MS);
      await present(ctx, answer.notice || answer.dialog ? answer : { notice: UNANSWERED });
    }),
  });

  for (const name of ["session_start", "session_switch", "session_branch"]) on(name, start);
  on("session_shutdown", async (event, ctx) => {
    clearTimeout(polling);
    await ask(ctx, { type: event.type });
    if (event.reason === "reload") shared.child.close();
  });
  forward("input", ({ text, source, streamingBehavior }) => ({ text, source, streamingBehavior }));
  on("session_compact", async ({ type }, ctx) => {
    if (!subagent) notes.clear();
    await ask(ctx, { type });
  });
  forward("user_bash", ({ command }) => ({ command }));
  forward("tool_execution_end", ({ toolCallId, toolName, isError, result }) => ({
    toolCallId,
    toolName,
    details: toolName === "ask" ? result?.details : undefined,
    isError,
    content: withoutImages(result?.content),
  }));

  on("message_end", async ({ type, message }, ctx) => {
    if (["user", "assistant", "custom"].includes(message.role)) await ask(ctx, { type, message: light(message) });
  });

  on("tool_call", async ({ type, toolName, toolCallId, input }, ctx) => {
    const { deny, tell } = await ask(ctx, { type, toolName, toolCallId, input });
    if (tell) awaited.set(toolCallId, tell);
    if (deny) return { block: true, reason: deny };
  });

  on("before_agent_start", async ({ type, systemPrompt, systemPromptOptions: options }, ctx) => {
    const { briefing } = await ask(ctx, { type, systemPrompt });
    if (!briefing) return;
    if (Array.isArray(systemPrompt)) return { systemPrompt: [...systemPrompt, briefing] };
    const usesSections = options?.sections && options.forceSystemPrompt == null;
    if (!usesSections) return { systemPrompt: `${systemPrompt}\n\n${briefing}` };
    options.sections.rematch = briefing; // saved in the session file, and a change spares the prompt cache
  });

  on("context", async ({ type, messages }, ctx) => {
    const since = messages.findLastIndex((message) => message.role === "assistant") + 1;
    const recent = messages.slice(since).filter((message) => ["user", "custom"].includes(message.role));
    const event = { type, recent: recent.map(light), outline: messages.map(outlineOf), route: routeOf(ctx) };
    let answer = await ask(ctx, event);
    if (answer.send) {
      const bodies = Object.fromEntries(answer.send.map((at) => [at, withoutImages(messages[at].content)]));
      answer = await ask(ctx, { ...event, bodies });
    }
    const { tell, rewrites = {} } = answer;
    if (!tell && !Object.keys(rewrites).length && !awaited.size && !notes.size) return;
    const changed = [...messages];
    for (const [at, text] of Object.entries(rewrites)) {
      const images = blocks(messages[at].content).filter((block) => block.type !== "text");
      changed[at] = { ...messages[at], content: [{ type: "text", text }, ...images] };
    }
    if (tell) changed.push({ role: "custom", ...hidden(tell), timestamp: Date.now() });
    return { messages: withNotes(changed) };
  });

  on("agent_before_settle", async ({ type, entries }, ctx) => {
    const { tell } = await ask(ctx, { type });
    if (tell) return { entries: [...entries, { type: "custom_message", ...hidden(tell) }], continue: true };
  });

  on("session_stop", async ({ type }, ctx) => {
    const { tell } = await ask(ctx, { type });
    if (tell) return { continue: true, additionalContext: tell };
  });
}

// omp stores an extension's prompt as the user's, and no event tells them apart. Its extensions share one
// `sendUserMessage`, so that is where to listen. The call itself goes through unchanged.
function hearExtensions(pi, listener) {
  const api = Object.getPrototypeOf(pi);
  const send = api?.sendUserMessage;
  if (typeof send !== "function") return;
  if (!shared.listeners.has(api)) {
    api.sendUserMessage = function (content, options) {
      try {
        const text = withoutImages(content).map((block) => block.text);
        if (options?.attribution !== "agent") shared.listeners.get(api)(text.join("\n"));
      } catch {}
      return send.apply(this, arguments);
    };
  }
  shared.listeners.set(api, listener);
}
