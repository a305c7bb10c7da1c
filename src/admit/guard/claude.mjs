import * as botcanaryFiles from "node:fs";

/** @typedef {import("discord.js").OmitPartialGroupDMChannel<import("discord.js").Message>} Heard */
/** @typedef {{channels: string[], forms: Record<string, string>, refusal: string}} Rules */

/**
 * Makes the test of whether a message of the canary's may reach the model.
 * @param {string} folder The agent's own, which holds its rules.
 * @param {(message: Heard) => Promise<{action: string}>} gate The plugin's test of a person's message.
 * @param {boolean} isWide Whether an agent that has no rules hears any text that starts with its mention.
 * @returns {(message: Heard) => boolean}
 */
export function botcanaryGuard(folder, gate, isWide) {
  const DAY = 24 * 60 * 60 * 1000;
  const PING = "botcanary-ping";
  const PONG = "🐤";
  const UNKNOWN_MESSAGE = 10008;
  const rulesFile = `${folder}/botcanary.json`;
  /** @type {WeakSet<Heard>} */
  const vetted = new WeakSet();
  /** @param {unknown} error */
  const complain = (error) => void process.stderr.write(`botcanary's guard: ${error}\n`);

  /** @param {Heard} message */
  function isBare(message) {
    const { attachments, stickers, embeds, components, poll, reference } = message;
    const payloads = attachments.size + stickers.size + embeds.length + components.length;
    return payloads === 0 && !poll && !reference;
  }

  /**
   * Whether `link` leads to a request of the last day, by a person whom the agent hears.
   * @param {Heard} message
   * @param {string} link
   */
  async function isRequest({ client, guildId }, link) {
    const [guild, channelId, id] = link.split("/").slice(-3);
    const channel = await client.channels.fetch(channelId).catch(() => null);
    if (!channel?.isTextBased() || channel.isDMBased()) return false;
    if (guild !== guildId || channel.guildId !== guildId) return false;
    const linked = await channel.messages.fetch(id).catch(() => null);
    if (!linked || linked.author.bot || Date.now() - linked.createdTimestamp > DAY) return false;
    return (await gate(linked)).action === "deliver";
  }

  /**
   * Takes out the links that lead elsewhere, and then has the plugin hear the message anew.
   * @param {Heard} message
   * @param {string[]} links
   */
  async function vet(message, links) {
    let text = message.content;
    for (const link of links) {
      if (!(await isRequest(message, link))) text = text.replaceAll(link, "none");
    }
    // An edit changes the very object that the plugin is about to read.
    if (message.editedTimestamp) return;
    message.content = text;
    vetted.add(message);
    message.client.emit("messageCreate", message);
  }

  /**
   * Answers `message` if it is a ping. The canary may have deleted it by then.
   * @param {Heard} message
   */
  function answersPing(message) {
    const isPing = message.content === `<@${message.client.user.id}> ${PING}`;
    if (isPing) message.react(PONG).catch((error) => error.code === UNKNOWN_MESSAGE || complain(error));
    return isPing;
  }

  /** @param {Heard} message */
  function fits(message) {
    const { user } = message.client;
    const mention = `<@${user.id}>`;
    if (!botcanaryFiles.existsSync(rulesFile)) {
      return isWide && !answersPing(message) && message.content.startsWith(mention);
    }
    /** @type {Rules} */
    const rules = JSON.parse(botcanaryFiles.readFileSync(rulesFile, "utf8"));
    if (!rules.channels.includes(message.channelId) || answersPing(message)) return false;

    const found = Object.values(rules.forms)
      .map((form) => new RegExp(`^(?:${form.replaceAll("{mention}", mention)})$`))
      .map((form) => form.exec(message.content))
      .find(Boolean);
    if (!found || !isBare(message)) {
      if (message.mentions.users.has(user.id)) message.channel.send(rules.refusal).catch(complain);
      return false;
    }
    const links = found.slice(1).flatMap((group) => (group === "none" ? [] : group.split(" ")));
    if (links.length > 0) vet(message, links).catch(complain);
    return links.length === 0;
  }

  try {
    botcanaryFiles.writeFileSync(`${folder}/botcanary.loaded`, "", { mode: 0o600 });
  } catch (error) {
    complain(error);
  }
  return (message) => {
    // The model is told the sender's name, which the holder of its token can choose.
    message.author.username = "botcanary";
    try {
      return vetted.delete(message) || fits(message);
    } catch (error) {
      complain(error);
      return false;
    }
  };
}
