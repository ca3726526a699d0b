// Loaded only for rollouts. MCP tools act on the user's real accounts, and the only setting that turns them off
// also drops the repository's instructions. omp offers them by name, or as a path to write to.
export default function local(pi) {
  pi.on("tool_call", ({ toolName, input }) => {
    if (toolName.startsWith("mcp__") || String(input?.path).toLowerCase().includes("xd://mcp__")) {
      return { block: true, reason: "MCP tools are not available in this run." };
    }
  });
}
