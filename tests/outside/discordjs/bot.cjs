// A discord.js agent that follows docs/own-bots.md, and that a person can hang.
const { Client, Events, GatewayIntentBits } = require("discord.js");

const { API_URL, BOT_TOKEN, CANARY, PROBES } = process.env;
if (!API_URL) throw new Error("API_URL must name the fake Discord");

const client = new Client({
  intents: [GatewayIntentBits.Guilds, GatewayIntentBits.GuildMessages],
  rest: { api: API_URL.replace(/\/v10$/, "") },
});

/**
 * Stands in for a model, which never returns from "hang".
 * @param {string} prompt
 * @returns {Promise<string>}
 */
async function think(prompt) {
  if (prompt.endsWith("hang")) return new Promise(() => {});
  return prompt.match(/\b[A-Z0-9]{3}-[A-Z0-9]{3}\b/g)?.at(-1)?.replace("-", "") ?? "Hello.";
}

/** One turn at a time, so a turn that hangs holds up all later ones. */
let turns = Promise.resolve();

/** @param {import("discord.js").OmitPartialGroupDMChannel<import("discord.js").Message>} message */
function handle(message) {
  if (!message.mentions.has(message.client.user)) return;
  message.channel.sendTyping().catch(console.error);
  turns = turns
    .then(async () => {
      await message.reply({ embeds: [{ description: await think(message.content) }] });
    })
    .catch(console.error);
}

client.on(Events.MessageCreate, (message) => {
  const isCanary = message.author.id === CANARY && message.channelId === PROBES;
  if (isCanary && message.content === `${message.client.user} !alive`) {
    message.react("🐤").catch(console.error);
  } else if (isCanary || !message.author.bot) {
    handle(message);
  }
});

client.login(BOT_TOKEN);
