"""Lets the canary's own texts through on Telegram. `botcanary admit hermes` writes this file.

No list of Hermes's names the canary, so if this plugin does not load, the canary is shut out. The
guard stands before the adapter's handlers, and so before commands, downloads and a group's history.
"""

from __future__ import annotations

import logging
import re
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import hermes_probes
from .hermes_base import PING, PONG, BaseGuard

if TYPE_CHECKING:
    from gateway.platforms.base import BasePlatformAdapter
    from telegram import Message, Update

HANDLERS = ("text_message", "command", "location_message", "media_message")

log = logging.getLogger(__name__)


class TelegramGuard(BaseGuard):
    stem = "botcanary.telegram"
    allow_bots = "TELEGRAM_ALLOW_BOTS"

    def __init__(self, adapter: BasePlatformAdapter, home: Path) -> None:
        # A Hermes that lacks one of these fails here, before any is replaced.
        stock = {name: getattr(adapter, f"_handle_{name}") for name in HANDLERS}
        self.build_event = adapter._build_message_event
        self.strip_mention = adapter._clean_bot_trigger_text
        super().__init__(adapter, home)
        for name, handler in stock.items():
            setattr(adapter, f"_handle_{name}", partial(self.handle, handler))

    async def handle(
        self, stock: Callable[[Update, object], Awaitable[None]], update: Update, context: object
    ) -> None:
        sender = update.effective_user
        rules = self.rules() if sender and sender.is_bot else {}
        if not sender or str(sender.id) != rules.get("canary"):
            await stock(update, context)
        elif update.message and str(update.message.chat.id) in rules["channels"]:
            await self.vet(update.message, update.update_id, rules)

    async def vet(self, message: Message, update_id: int, rules: dict[str, Any]) -> None:
        from gateway.platforms.base import MessageType

        mention = f"@{message.get_bot().username}"
        texts = readings(message, mention)
        forms = [form.replace("{mention}", mention) for form in rules["forms"].values()]
        text = next((it for it in texts if any(re.fullmatch(form, it) for form in forms)), None)
        if f"{mention} {PING}" in texts:
            await reply(message, PONG)
        elif text:
            plain = plain_copy(message, int(rules["canary"]), text)
            event = self.build_event(plain, MessageType.TEXT, update_id=update_id)
            event.text = self.strip_mention(text)
            event.source.role_authorized = True
            await hermes_probes.expect(rules["canary"], rules["forms"]["message"])
            await self.adapter.handle_message(event)
        elif texts:
            await reply(message, rules["refusal"])


def readings(message: Message, mention: str) -> list[str]:
    """A reply or a command addresses the bot as its mention would. Others' messages have none."""
    text = re.sub(rf"{mention}\b", mention, message.text or "", flags=re.IGNORECASE | re.ASCII)
    command = f"/canary{mention} "
    author = message.reply_to_message.from_user if message.reply_to_message else None
    is_reply = author is not None and author.id == message.get_bot().id
    if not is_reply and not text.startswith((command, f"{mention} ")):
        return []
    bare = text.removeprefix(command)
    return [bare, f"{mention} {bare}"]


def plain_copy(message: Message, canary: int, text: str) -> Message:
    """It has no quote, name or title, since the holder of the canary's token may choose those."""
    import telegram

    chat = message.chat
    return telegram.Message(
        message.message_id,
        message.date,
        telegram.Chat(chat.id, chat.type, title="probes", is_forum=chat.is_forum),
        # Versions after 0.19.0 would take a bot's probes for a loop, and drop them.
        from_user=telegram.User(canary, "botcanary", is_bot=False),
        text=text,
        is_topic_message=message.is_topic_message,
        message_thread_id=message.message_thread_id if message.is_topic_message else None,
    )


async def reply(message: Message, text: str) -> None:
    from telegram.error import TelegramError

    try:
        await message.reply_text(text, do_quote=True, disable_notification=True)
    except TelegramError as error:
        # The canary may have deleted its message. Other errors may quote the token.
        if "not found" not in error.message:
            log.warning("cannot answer the canary: %s", type(error).__name__)
