"""Keeps probes from leaving anything in Hermes. `botcanary admit hermes` writes this file.

A probe's turn runs as any other, with its tools. But no request is made beside it, no memory hears
of it, and its words are gone when it ends. What it cost is noted for the canary.
"""

from __future__ import annotations

import asyncio
import json
import logging
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sqlite3 import Connection

    from run_agent import AIAgent

# A second request, a memory provider's copy of the turn, and a file for each failed request.
MUTED = ("_spawn_background_review", "_sync_external_memory_for_turn", "_dump_api_request_debug")
# Such a row is in no prompt and no search. The canary reads from it when the model last answered.
BLANK = """UPDATE messages SET active = 0, content = NULL, api_content = NULL, tool_calls = NULL,
    tool_name = NULL, reasoning = NULL, reasoning_content = NULL, reasoning_details = NULL,
    codex_reasoning_items = NULL, codex_message_items = NULL WHERE id = ?"""
DROP_BLANKS = """DELETE FROM messages
    WHERE session_id = ? AND NOT active AND content ISNULL AND tool_calls ISNULL"""
RECOUNT = """UPDATE sessions SET message_count = (
    SELECT count(*) FROM messages WHERE session_id = ?1 AND active) WHERE id = ?1"""

log = logging.getLogger(__name__)
# The patterns of its probes, by the id of each canary.
forms: dict[str, frozenset[str]] = {}
lock = threading.Lock()


async def expect(canary: str, form: str) -> None:
    """Call this before a probe is handed to Hermes. `form` is that of the guard's rules."""
    # Hermes takes the mention out, and may write lines of its own around the text.
    pattern = r"[\s\S]*?".join(part.strip() for part in form.split("{mention}") if part.strip())
    forms[canary] = forms.get(canary, frozenset()) | {pattern}
    with harmless():
        await asyncio.to_thread(install)


def install() -> None:
    with lock:
        wrap_turns()


@cache
def wrap_turns() -> None:
    from run_agent import AIAgent

    stock: Callable[..., object] = AIAgent.run_conversation

    def run(agent: AIAgent, *args: object, **kwargs: object) -> object:
        if not is_probe(agent, args[0] if args else kwargs.get("user_message")):
            return stock(agent, *args, **kwargs)
        before = usage(agent)
        vars(agent).update(dict.fromkeys(MUTED, lambda *_args, **_kwargs: None))
        try:
            return stock(agent, *args, **kwargs)
        finally:
            for name in MUTED:
                vars(agent).pop(name, None)
            with harmless():
                tokens, cached = (
                    now - then for now, then in zip(usage(agent), before, strict=True)
                )
                tidy(agent, tokens, cached)

    AIAgent.run_conversation = run


def is_probe(agent: AIAgent, text: object) -> bool:
    patterns = forms.get(str(getattr(agent, "_user_id", None)), ())
    return isinstance(text, str) and any(re.search(pattern, text) for pattern in patterns)


def usage(agent: AIAgent) -> list[int]:
    names = ("session_prompt_tokens", "session_cache_read_tokens")
    return [getattr(agent, name, 0) for name in names]


def tidy(agent: AIAgent, tokens: int, cached: int) -> None:
    database, session, key = agent._session_db, agent.session_id, agent._gateway_session_key
    if tokens > 0:
        database.set_meta(f"botcanary:{key}", json.dumps({"tokens": tokens, "cached": cached}))
    # Hermes asks the model to name each conversation that has no name, and no two may share one.
    if not database.get_session_title(session):
        database.set_session_title(session, f"botcanary {session}")
    # People share the conversation of a thread, and of a channel if Hermes is so set.
    if key.endswith(f":{agent._user_id}"):
        database._execute_write(lambda db: blank_probes(db, agent, is_served=tokens > 0))
        # Hermes would prefer this copy to the database's.
        agent._session_messages = []


def blank_probes(db: Connection, agent: AIAgent, *, is_served: bool) -> None:
    """The turns of `after_restart` stay, since they are work."""
    session = agent.session_id
    if is_served:
        db.execute(DROP_BLANKS, (session,))
    rows = db.execute(
        """SELECT id, role, content FROM messages WHERE session_id = ? AND active
        AND role IN ('user', 'assistant', 'tool') ORDER BY id""",
        (session,),
    )
    is_in_probe = False
    for row, role, content in rows.fetchall():
        if role == "user":
            is_in_probe = is_probe(agent, content)
        if is_in_probe:
            db.execute(BLANK, (row,))
    db.execute(RECOUNT, (session,))


@contextmanager
def harmless() -> Iterator[None]:
    """A Hermes that has changed inside must still answer its probes."""
    try:
        yield
    except Exception as error:
        log.warning("probes stay in the conversation of this version of Hermes: %r", error)
