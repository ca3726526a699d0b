// Loaded to learn where a call would go. It ends the host before anything is sent.
import { writeSync } from "node:fs";

export default function probe(pi) {
  pi.on("session_start", (_event, { model, modelRegistry }) => {
    const route = model && { provider: model.provider, url: model.baseUrl, oauth: modelRegistry.isUsingOAuth(model) };
    writeSync(1, `\n${JSON.stringify({ type: "rematch_route", route, model: model?.id })}\n`);
    process.exit(0);
  });
}
