// Loaded only for rematch's own model calls. Despite its options, omp offers MCP tools, adds the user's
// instructions, and attaches any file that the prompt names with `@`.
import { readFileSync } from "node:fs";

export default function bare(pi) {
  const system = readFileSync("system.txt", "utf8");
  pi.on("before_agent_start", async () => {
    await pi.setActiveTools([]);
    return { systemPrompt: [system] };
  });
  const spoken = ({ role }) => role === "user" || role === "assistant";
  pi.on("context", ({ messages }) => ({ messages: messages.filter(spoken) }));
  pi.on("tool_call", () => ({ block: true, reason: "There are no tools here." }));
}
