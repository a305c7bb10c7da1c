// Stands in for Claude Code's Discord plugin: an MCP server that types each mention into the agent's
// terminal, in the form of a channel's message, and posts what the model passes to `reply`.
import { appendFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { Client, GatewayIntentBits } from "discord.js";

const { API_URL, BOT_TOKEN } = process.env;
if (!API_URL) throw new Error("API_URL must name the fake Discord");

const { Guilds, GuildMessages, MessageContent } = GatewayIntentBits;
const rest = { api: API_URL.replace(/\/v10$/, "") };
const client = new Client({ intents: [Guilds, GuildMessages, MessageContent], rest });

/** @param {string} line */
async function type(line) {
  appendFileSync("keys", `\x1b[200~${line}\x1b[201~`);
  // An Enter that comes in one burst with the text counts as pasted. One too many does nothing.
  for (const pause of [300, 700, 1500]) {
    await sleep(pause);
    appendFileSync("keys", "\r");
  }
}

let typing = Promise.resolve();
client.on("messageCreate", ({ id, channel, content, mentions, client }) => {
  if (!mentions.users.has(client.user.id)) return;
  channel.sendTyping().catch(console.error);
  const tag = `<channel source="discord" chat_id="${channel.id}" message_id="${id}">`;
  typing = typing.then(() => type(`${tag}${content.replaceAll("\n", " ")}</channel>`));
});

/** @param {{method: string, params: {protocolVersion: string, arguments: Record<string, string>}}} call */
async function serve({ method, params }) {
  if (method === "initialize") {
    const serverInfo = { name: "discord", version: "1" };
    return { protocolVersion: params.protocolVersion, capabilities: { tools: {} }, serverInfo };
  }
  if (method === "tools/list") {
    if (!client.token) client.login(BOT_TOKEN).catch(console.error);
    const properties = { chat_id: {}, reply_to: {}, text: {} };
    return { tools: [{ name: "reply", inputSchema: { type: "object", properties } }] };
  }
  if (method !== "tools/call") return {};
  const { chat_id, text } = params.arguments;
  await client.rest.post(`/channels/${chat_id}/messages`, { body: { content: text } });
  return { content: [{ type: "text", text: "sent" }] };
}

for await (const line of createInterface({ input: process.stdin })) {
  const call = JSON.parse(line);
  if (call.id === undefined) continue;
  console.log(JSON.stringify({ jsonrpc: "2.0", id: call.id, result: await serve(call) }));
}
process.exit();
