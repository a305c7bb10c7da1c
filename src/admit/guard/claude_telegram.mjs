import * as botcanaryFiles from "node:fs";

/**
 * @typedef {object} Heard The little that the guard reads of a message.
 * @property {number} message_id
 * @property {number} date
 * @property {{id: number, type: string}} chat
 * @property {{id: number | string, is_bot: boolean}} [from]
 * @property {string} [text]
 * @property {Heard} [reply_to_message]
 */
/** @typedef {{update_id: number, message?: Heard, edited_message?: Heard}} Update */
/** @typedef {{canary: string, channels: string[], forms: Record<string, string>, refusal: string}} Rules */
/**
 * @typedef {object} Client The little that the guard uses of grammY's `Bot`.
 * @property {{id: number, username: string}} botInfo
 * @property {{sendMessage: (chat: number, text: string, more: object) => Promise<unknown>}} api
 * @property {(update: Update, ...more: unknown[]) => Promise<void>} handleUpdate
 */

/**
 * Stands before all of the plugin's handlers. `access.json` does not name the canary, but a sender
 * that only this guard can make up. So a plugin that has lost its guard does not hear the canary.
 * @param {string} folder The agent's own, which holds its rules.
 * @param {Client} bot
 */
export function botcanaryGuard(folder, bot) {
  const PING = "botcanary-ping";
  const PONG = "🐤";
  const SENDER = { id: "botcanary", is_bot: false, first_name: "botcanary", username: "botcanary" };
  const rulesFile = `${folder}/botcanary.json`;
  /** @param {unknown} error grammY keeps the token out of an error's message. */
  const complain = (error) => void process.stderr.write(`botcanary's guard: ${error}\n`);

  /**
   * The canary may have deleted `message` by then.
   * @param {Heard} message
   * @param {string} text
   */
  function reply({ chat, message_id }, text) {
    const more = { reply_parameters: { message_id }, disable_notification: true };
    bot.api.sendMessage(chat.id, text, more).catch((error) => /not found/.test(`${error}`) || complain(error));
  }

  /**
   * What `message` may stand for: a reply or a command addresses the bot as its mention would.
   * Nothing, if it is not for this bot.
   * @param {Heard} message
   * @param {string} mention
   */
  function readings(message, mention) {
    const text = (message.text ?? "").replace(new RegExp(`${mention}\\b`, "gi"), mention);
    const command = `/canary${mention} `;
    const isCommand = text.startsWith(command);
    const isReply = message.reply_to_message?.from?.id === bot.botInfo.id;
    if (!isCommand && !isReply && !text.startsWith(`${mention} `)) return [];
    const bare = isCommand ? text.slice(command.length) : text;
    return [bare, `${mention} ${bare}`];
  }

  /**
   * What the plugin is to hear in place of `update`, if anything.
   * @param {Update} update
   * @returns {Update | undefined}
   */
  function vet(update) {
    const message = update.message ?? update.edited_message;
    if (!message?.from?.is_bot || !botcanaryFiles.existsSync(rulesFile)) return update;
    /** @type {Rules} */
    const rules = JSON.parse(botcanaryFiles.readFileSync(rulesFile, "utf8"));
    if (String(message.from.id) !== rules.canary) return update;
    if (!update.message || !rules.channels.includes(String(message.chat.id))) return;

    const mention = `@${bot.botInfo.username}`;
    const texts = readings(message, mention);
    if (texts.includes(`${mention} ${PING}`)) return void reply(message, PONG);
    const forms = Object.values(rules.forms).map((form) => new RegExp(`^(?:${form.replaceAll("{mention}", mention)})$`));
    const text = texts.find((text) => forms.some((form) => form.test(text)));
    if (!text) return void (texts.length > 0 && reply(message, rules.refusal));

    // Nothing else is passed on: the holder of the token chooses the quote, the names and the links.
    const { message_id, date, chat } = message;
    const entities = [{ type: "mention", offset: text.indexOf(mention), length: mention.length }];
    const plain = { message_id, date, chat: { id: chat.id, type: chat.type }, from: SENDER, text, entities };
    return { update_id: update.update_id, message: plain };
  }

  const stock = bot.handleUpdate.bind(bot);
  bot.handleUpdate = async (update, ...more) => {
    let vetted;
    try {
      vetted = vet(update);
    } catch (error) {
      complain(error);
    }
    if (vetted) await stock(vetted, ...more);
  };
  try {
    botcanaryFiles.writeFileSync(`${folder}/botcanary.loaded`, "", { mode: 0o600 });
  } catch (error) {
    complain(error);
  }
}
