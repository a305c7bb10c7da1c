// A plugin with the shape that `admit claude-code` needs. It notes what a model would be told.
import { appendFileSync, readFileSync } from "node:fs";
import { Client, GatewayIntentBits } from "discord.js";

/** @typedef {import("discord.js").OmitPartialGroupDMChannel<import("discord.js").Message>} Message */

const STATE_DIR = process.env.DISCORD_STATE_DIR;
const { API_URL, BOT_TOKEN } = process.env;
if (!API_URL) throw new Error("API_URL must name the fake Discord");

const { Guilds, GuildMessages, MessageContent } = GatewayIntentBits;
const client = new Client({
  intents: [Guilds, GuildMessages, MessageContent],
  rest: { api: API_URL.replace(/\/v10$/, "") },
});

/** @param {Message} message */
async function gate({ author, channelId, mentions, client }) {
  const { groups } = JSON.parse(readFileSync(`${STATE_DIR}/access.json`, "utf8"));
  const allowed = groups[channelId]?.allowFrom;
  const isAllowed = allowed?.length === 0 || allowed?.includes(author.id);
  return { action: isAllowed && mentions.has(client.user) ? "deliver" : "drop" };
}

/** @param {Message} message */
async function relay(message) {
  if ((await gate(message)).action !== "deliver") return;
  const files = message.attachments.map((file) => file.name);
  appendFileSync("heard", `${message.author.username}: ${message.content} ${files}\n`);
  const code = message.content.match(/\b\w{3}-\w{3}$/)?.[0];
  await message.channel.send(code?.replace("-", "") ?? "Hello.");
}

client.on('messageCreate', msg => {
  if (msg.author.bot) return
  relay(msg).catch(console.error);
});

client.login(BOT_TOKEN);
