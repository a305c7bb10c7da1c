// A Telegram plugin with the shape that `admit claude-code` needs. It notes all that a model could be told.
import { appendFileSync, readFileSync } from "node:fs";
import { Bot } from "grammy";

const STATE_DIR = process.env.TELEGRAM_STATE_DIR;
const { API_URL, BOT_TOKEN } = process.env;
if (!API_URL || !BOT_TOKEN) throw new Error("API_URL must name the fake Telegram, and BOT_TOKEN a bot of it");

const bot = new Bot(BOT_TOKEN, { client: { apiRoot: API_URL } });

bot.on("message", async (context) => {
  const { message, from, chat, me } = context;
  const { groups } = JSON.parse(readFileSync(`${STATE_DIR}/access.json`, "utf8"));
  const allowed = groups[chat.id]?.allowFrom;
  const isAllowed = allowed?.length === 0 || allowed?.includes(String(from.id));
  const isMentioned = context.entities("mention").some(({ text }) => text === `@${me.username}`);
  if (!isAllowed || !(isMentioned || message.reply_to_message?.from?.id === me.id)) return;

  appendFileSync("heard", `${JSON.stringify(message)}\n`);
  const code = message.text?.match(/\b\w{3}-\w{3}$/)?.[0];
  await context.reply(code?.replace("-", "") ?? "Hello.");
});

bot.catch(console.error);
void bot.start();
