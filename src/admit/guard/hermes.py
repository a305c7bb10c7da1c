"""Lets the canary's own texts through to Hermes. `botcanary admit hermes` writes this file.

Hermes keeps DISCORD_ALLOW_BOTS as its owner set it, so if this plugin does not load, the canary is
shut out and nobody else gets in. The guard stands in the Discord adapter, before commands, threads,
downloads and the queue of a running turn, none of which the hook `pre_gateway_dispatch` precedes.
"""

from __future__ import annotations

import copy
import logging
import re
from collections.abc import AsyncIterator, Callable
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING

from . import hermes_probes
from .hermes_base import PING, PONG, BaseGuard
from .hermes_telegram import TelegramGuard

if TYPE_CHECKING:
    from discord import Guild, Message
    from discord.abc import Messageable
    from gateway.platforms.base import BasePlatformAdapter

PAYLOADS = ("attachments", "stickers", "embeds", "components", "poll", "reference")

log = logging.getLogger(__name__)


class DiscordGuard(BaseGuard):
    stem = "botcanary"
    allow_bots = "DISCORD_ALLOW_BOTS"

    def __init__(self, adapter: BasePlatformAdapter, home: Path) -> None:
        # A Hermes that lacks one of these fails here, before any is replaced.
        self.stock_admission = adapter._discord_message_admission
        self.stock_handle = adapter._handle_message
        self.stock_context = adapter._fetch_channel_context
        self.stock_source = adapter.build_source
        self.seen = adapter._dedup
        super().__init__(adapter, home)
        adapter._discord_message_admission = self.admission
        adapter._handle_message = self.handle
        adapter._fetch_channel_context = self.context
        adapter.build_source = self.source

    def is_canary(self, user: object) -> bool:
        return str(user) == self.rules().get("canary")

    def admission(self, message: Message, *, claim: bool) -> object:
        """Sends each live message of the canary's on to `handle`, with no authority as yet."""
        if not self.is_canary(message.author.id):
            return self.stock_admission(message, claim=claim)
        return claim and not self.seen.is_duplicate(str(message.id)), False

    async def handle(self, message: Message, *args: object, **kwargs: object) -> object:
        rules = self.rules()
        if str(message.author.id) != rules.get("canary"):
            return await self.stock_handle(message, *args, **kwargs)
        guild = message.guild
        if guild is None or str(message.channel.id) not in rules["channels"]:
            return False
        # An edit changes the object that discord.py has cached.
        message = copy.copy(message)
        me = self.adapter._client.user
        if message.content == f"<@{me.id}> {PING}":
            await pong(message)
            return False
        forms = (form.replace("{mention}", f"<@{me.id}>") for form in rules["forms"].values())
        found = next(filter(None, (re.fullmatch(form, message.content) for form in forms)), None)
        if not found or any(getattr(message, name, None) for name in PAYLOADS):
            if me in message.mentions:
                await message.channel.send(rules["refusal"])
            return False
        for link in " ".join(found.groups()).split():
            if link != "none" and not await self.is_request(guild, link):
                message.content = message.content.replace(link, "none")
        await hermes_probes.expect(rules["canary"], rules["forms"]["message"])
        return await self.stock_handle(message, role_authorized=True)

    async def is_request(self, guild: Guild, link: str) -> bool:
        """Whether `link` leads to a request of the last day, by a person whom Hermes hears."""
        import discord

        guild_id, channel_id, message_id = map(int, link.split("/")[-3:])
        try:
            channel = await guild.fetch_channel(channel_id)
            if not isinstance(channel, discord.abc.Messageable):
                return False
            linked = await channel.fetch_message(message_id)
        except discord.DiscordException:
            return False
        return (
            guild_id == guild.id
            and not linked.author.bot
            and self.adapter._client.user in linked.mentions
            and datetime.now(UTC) - linked.created_at < timedelta(days=1)
            and self.stock_admission(linked, claim=False)[0]
        )

    async def context(
        self, channel: Messageable, before: Message, *args: object, **kwargs: object
    ) -> object:
        """The canary's turn gets no history, and no turn gets the canary's messages in it."""
        canary = self.rules().get("canary")
        if str(before.author.id) == canary:
            return ""
        return await self.stock_context(Without(canary, channel), before, *args, **kwargs)

    def source(self, *args: object, **kwargs: object) -> object:
        if kwargs.get("role_authorized") and self.is_canary(kwargs.get("user_id")):
            # The model is told these names, which the holder of the canary's token may choose.
            kwargs.update(user_name="botcanary", chat_name="probes", chat_topic=None)
            # Versions after 0.19.0 would take a bot's probes for a loop, and drop them.
            kwargs.update(is_bot=False)
        return self.stock_source(*args, **kwargs)


async def pong(message: Message) -> None:
    import discord

    try:
        await message.add_reaction(PONG)
    except discord.NotFound:
        pass  # The canary has deleted its ping.
    except discord.HTTPException as error:
        log.warning("cannot answer the canary's ping: %s", error)


class Without:
    """A channel whose history lacks the messages of one author."""

    def __init__(self, author: str | None, channel: Messageable) -> None:
        self._author, self._channel = author, channel

    def __getattribute__(self, name: str) -> object:
        # `__class__` comes from the channel too, so that Hermes still knows a thread.
        if name in ("_author", "_channel", "history"):
            return object.__getattribute__(self, name)
        return getattr(self._channel, name)

    async def history(self, **kwargs: object) -> AsyncIterator[Message]:
        history: Callable[..., AsyncIterator[Message]] = self._channel.history
        async for message in history(**kwargs):
            if str(message.author.id) != self._author:
                yield message


def register(_context: object) -> None:
    """Guards each adapter as it is made. Each profile has its own, and its own home."""
    from gateway.platform_registry import platform_registry
    from hermes_constants import get_hermes_home

    create = platform_registry.create_adapter
    guards = {"discord": DiscordGuard, "telegram": TelegramGuard}

    def create_guarded(name: str, *args: object, **kwargs: object) -> object:
        adapter = create(name, *args, **kwargs)
        # The plugin is loaded once for each profile that has it, and again by a reload.
        if name in guards and adapter is not None and not hasattr(adapter, "botcanary"):
            try:
                adapter.botcanary = guards[name](adapter, get_hermes_home())
            except AttributeError as error:
                log.error("this version of Hermes cannot be guarded: %s", error)
        return adapter

    platform_registry.create_adapter = create_guarded
