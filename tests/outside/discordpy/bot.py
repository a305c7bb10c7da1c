"""A discord.py command bot that follows docs/own-bots.md, and that a person can deadlock."""

import asyncio
import contextlib
import os

import discord
import yarl
from discord.ext import commands

CANARY = int(os.environ["CANARY"])
PROBES = int(os.environ["PROBES"])


class Bot(commands.Bot):
    async def process_commands(self, message: discord.Message, /) -> None:
        context = await self.get_context(message)
        is_canary = (message.author.id, message.channel.id) == (CANARY, PROBES)
        if is_canary and context.invoked_with == "!alive":
            with contextlib.suppress(discord.NotFound):
                await message.add_reaction("🐤")
        elif not message.author.bot or (is_canary and context.invoked_with == "ping"):
            await self.invoke(context)


bot = Bot(command_prefix=commands.when_mentioned, intents=discord.Intents.default())
database = asyncio.Lock()


@bot.command()
async def ping(context: commands.Context[Bot]) -> None:
    await context.typing()
    async with database:
        await context.reply("pong")


@bot.command()
async def jam(context: commands.Context[Bot]) -> None:
    """Takes the lock for good. The process and its gateway socket live on."""
    await database.acquire()
    await context.send("jammed")


discord.http.Route.BASE = os.environ["API_URL"]
discord.gateway.DiscordWebSocket.DEFAULT_GATEWAY = yarl.URL(os.environ["GATEWAY_URL"])
bot.run(os.environ["BOT_TOKEN"])
