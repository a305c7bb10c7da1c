// discord-digital-twin, with two bots. It takes an order on each line of its input, and prints the
// result. Where it falls short of Discord's documentation, that is made up for here, and only there.
import { Server } from "node:http";
import { createInterface } from "node:readline";

import { DigitalDiscord } from "discord-digital-twin";

const ids = JSON.parse(process.argv[2] ?? "");

// It would listen on every address.
const listen = Server.prototype.listen;
Object.assign(Server.prototype, {
  /** @this {Server} @param {number} port @param {() => void} ready */
  listen(port, ready) {
    return Reflect.apply(listen, this, [port, "127.0.0.1", ready]);
  },
});

// An instance has one bot. Two share the database, and pass each other's messages on.
const guild = { id: ids.guild, name: "Twin", ownerId: ids.owner };
const canary = new DigitalDiscord({
  guild,
  botUser: { id: ids.canary, username: "canary" },
  botToken: ids.token,
  users: [
    { id: ids.owner, username: "owner" },
    { id: ids.bot, username: "bot", bot: true },
  ],
  channels: ["probes", "alerts", "general"].map((name) => ({ id: ids[name], name, type: 0 })),
});
const bot = new DigitalDiscord({ guild, botUser: { id: ids.bot }, botToken: ids.token });
Reflect.set(bot, "seeded", true);
await canary.start();
await bot.start();

const servers = [canary, bot].map((twin) => Reflect.get(twin, "server"));
for (const { gateway } of servers) {
  /** @param {{content: string}} message @param {string} guild_id */
  gateway.broadcastMessageCreate = (message, guild_id) => {
    // It leaves `mentions` empty.
    const mentions = [...message.content.matchAll(/<@(\d+)>/g)].map(([, id]) => ({ id }));
    for (const server of servers) {
      server.gateway.broadcast("MESSAGE_CREATE", { ...message, guild_id, mentions });
    }
  };
}

// It lacks the list of a bot's servers, and takes no files.
const [{ httpServer }] = servers;
const [serve] = httpServer.listeners("request");
httpServer.removeAllListeners("request");
httpServer.on("request", front);

/**
 * @param {import("node:http").IncomingMessage} request
 * @param {import("node:http").ServerResponse} response
 */
async function front(request, response) {
  const type = request.headers["content-type"] ?? "";
  if (request.url?.startsWith("/api/v10/users/@me/guilds")) {
    const { permissions } = await canary.prisma.role.findFirstOrThrow();
    response.end(JSON.stringify([{ id: guild.id, name: guild.name, permissions }]));
  } else if (type.startsWith("multipart/")) {
    const parts = new Response(Buffer.concat(await request.toArray()), {
      headers: { "content-type": type },
    });
    const answer = await fetch(new URL(request.url ?? "", canary.restUrl), {
      method: request.method ?? "",
      headers: { authorization: request.headers.authorization ?? "" },
      body: (await parts.formData()).get("payload_json"),
    });
    response.writeHead(answer.status).end(await answer.text());
  } else {
    serve(request, response);
  }
}

/** @type {Record<string, (order: any) => unknown>} */
const orders = {
  urls: () => [canary, bot].map((twin) => `${twin.restUrl}/v10`),
  say: (order) => canary.simulateUserMessage(order),
  command: (order) => canary.simulateSlashCommand(order),
  press: (order) => canary.simulateButtonClick(order),
  messages: (order) => canary.channel(order.channelId).getMessages(),
  commands: () => canary.prisma.applicationCommand.findMany(),
  logins: () => servers.map(({ gateway }) => gateway.clients.length),
  disconnect: () => servers[0].gateway.clients[0].ws.close(4009, "Session timed out"),
};
for await (const line of createInterface({ input: process.stdin })) {
  const [name, order] = JSON.parse(line);
  console.log(JSON.stringify((await orders[name]?.({ userId: ids.owner, ...order })) ?? null));
}
process.exit();
