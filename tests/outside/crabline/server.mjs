// crabline's server for the Bot API. It prints its address, and writes a message for each line of its
// input. Where it falls short of Telegram's documentation, that is made up for here, and only there.
import { createServer } from "node:http";
import { createInterface } from "node:readline";
import { buffer } from "node:stream/consumers";

import { startTelegramServer } from "@openclaw/crabline";

const { manifest } = await startTelegramServer({
  host: "127.0.0.1",
  botToken: process.argv[2],
  botUsername: "canary_bot",
  recorderPath: "calls.jsonl",
});

// It knows nothing of a group's members, and takes all who write for people.
const front = createServer(async (request, response) => {
  const body = await buffer(request);
  if (request.url?.endsWith("/getChatMember")) {
    response.end(JSON.stringify({ ok: true, result: { status: "administrator" } }));
    return;
  }
  const answer = await fetch(manifest.baseUrl + request.url, {
    method: "POST",
    headers: { "content-type": request.headers["content-type"] ?? "" },
    body: new Uint8Array(body),
  });
  const text = await answer.text();
  response.writeHead(answer.status);
  response.end(text.replaceAll('"is_bot":false,"username":"ceo_bot"', '"is_bot":true,"username":"ceo_bot"'));
});
front.listen(0, "127.0.0.1", () => console.log(JSON.stringify(front.address())));

for await (const line of createInterface({ input: process.stdin })) {
  const answer = await fetch(manifest.endpoints.adminInboundUrl, {
    method: "POST",
    headers: { "content-type": "application/json", "x-crabline-admin-token": manifest.adminToken },
    body: line,
  });
  console.log(JSON.stringify(await answer.json()));
}
process.exit();
