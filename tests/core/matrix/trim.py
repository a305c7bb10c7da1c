"""Cuts the benchmark's recordings down to fixtures: trim.py FOLDER, which holds AGENT/FAULT/.

A fixture keeps what the agent wrote from its last healthy turn until the canary first acted, and of
that only the fields named here. Its first line describes the cell, and each other one has its time.
"""

import json
import sqlite3
import sys
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

Json = dict[str, Any]

# Counted from the first reply after the fault.
MOST_PROBES = 4
HERE = Path(__file__).parent

CLAUDE = """type subtype timestamp message id model stop_reason content name tool_use_id text usage
    input_tokens error status formatted connection code rateLimits resetsAt retryInMs
    isApiErrorMessage apiError apiErrorStatus apiErrorType apiErrorParams server_message
    connection_code querySource params requestDigest"""
OPENCLAW = """accountId enabled connected bot id lastStartAt lastStopAt lastEventAt key
    lastAccountId hasActiveRun status startedAt endedAt lastRunId lastRunError model modelProvider
    activeModel activeModelProvider totalTokens contextTokens events occurredAt action runId
    toolName toolCallId time traceId 1 event error provider failoverReason rawErrorPreview
    providerErrorType providerErrorMessagePreview decision candidateProvider candidateModel reason
    errorPreview"""
OPENCLAW_LINES = ["agent_end", "model_fallback_decision", "[model-fetch] error", "same-model retry"]
HERMES_MESSAGES = """
    SELECT m.id, session_id, role, timestamp, finish_reason,
           json_extract(tool_calls, '$[0].function.name') AS tool
    FROM messages m WHERE role IN ('user', 'assistant', 'tool')"""
HERMES_SESSIONS = """
    SELECT id, source, chat_id, session_key, model, billing_base_url, started_at, ended_at,
           (SELECT json_extract(entry_json, '$.origin.parent_chat_id') FROM gateway_routing r
            WHERE r.session_key = s.session_key) AS parent
    FROM sessions s"""


def lines(path: Path) -> list[Json]:
    return [json.loads(line) for line in path.read_text().splitlines()]


def millis(time: str) -> int:
    """Reads an ISO time. One without a zone is this machine's, as in Hermes's log."""
    return round(datetime.fromisoformat(time).timestamp() * 1000)


def only(value: object, fields: str) -> object:
    """Leaves out, at any depth, the keys that `fields` does not name, and those without a value."""
    if isinstance(value, list):
        return [only(item, fields) for item in value]
    if isinstance(value, dict):
        names = fields.split()
        return {k: only(v, fields) for k, v in value.items() if k in names and v is not None}
    return value


def claude_code(folder: Path, looks: list[Json]) -> Iterator[Json]:
    for look in looks:
        yield {
            "at": look["at"],
            "look": only(look.get("status"), "status startedAt statusUpdatedAt"),
        }
    for record in lines(folder / f"{looks[0]['status']['sessionId']}.jsonl"):
        if record["type"] in ("user", "assistant", "api-request") or "retryInMs" in record:
            if record["type"] == "user" and isinstance(record["message"]["content"], str):
                record["message"]["content"] = "A prompt."
            record.pop("id", None)
            yield {"at": millis(record["timestamp"]), "record": only(record, CLAUDE)}


def hermes(folder: Path, looks: list[Json]) -> Iterator[Json]:
    for look in looks:
        yield {"at": look["at"], "look": only(look.get("state"), "pid active_agents")}
    for line in (folder / "errors.log").read_text().splitlines():
        if "] agent." in line and line[:4].isdigit():
            yield {"at": millis(line[:23]), "line": line}
    database = sqlite3.connect(folder / "state.db")
    database.row_factory = sqlite3.Row
    sessions = {row["id"]: dict(row) for row in database.execute(HERMES_SESSIONS)}
    for row in database.execute(HERMES_MESSAGES):
        message = {key: value for key, value in dict(row).items() if value is not None}
        at = round(row["timestamp"] * 1000)
        yield {"at": at, "message": message, "session": sessions[row["session_id"]]}


def openclaw(folder: Path, looks: list[Json]) -> Iterator[Json]:
    for look in looks:
        told = None
        if "sessions" in look:
            accounts = look["accounts"]["channelAccounts"]["discord"]
            for account in accounts:
                # This ticks with each heartbeat, and matters only once the link is lost.
                if account.get("connected"):
                    account.pop("lastEventAt", None)
            told = {
                "accounts": only(accounts, OPENCLAW),
                "recent": only(look["sessions"]["sessions"], OPENCLAW),
                "audit": {key: only(events, OPENCLAW) for key, events in look["audit"].items()},
            }
        yield {"at": look["at"], "look": told}
    for line in (folder / "openclaw.log").read_text().splitlines():
        if any(mark in line for mark in OPENCLAW_LINES):
            record = json.loads(line)
            yield {"at": millis(record["time"]), "record": only(record, OPENCLAW)}


def trim(folder: Path) -> Iterator[Json]:
    cell, chat = lines(folder / "cell.json")[0], lines(folder / "chat.jsonl")
    began = cell["fault_at"]
    probes = [it["at"] for it in chat if it["author"] == "canary"]
    first = max(at for at in probes if at < began)
    acts = [
        millis(act["started_at"])
        for incident in lines(folder / "incidents.jsonl")
        for act in incident["restarts"] + incident["cures"]
    ]
    ends = [cell["ended_at"], cell["fault_ended_at"], *cell["restarts_at"], *acts]
    replies = [it["at"] for it in chat if it["author"] == "bot" and it["at"] > began]
    later = [at for at in probes if at > min(replies, default=began)]
    end = min(at for at in ends + later[MOST_PROBES - 1 : MOST_PROBES] if at)
    yield {"began": began, "ended": end} | {
        key: cell[key] for key in ("bot", "probes", "work", "url", "model")
    }

    reader = {"claude-code": claude_code, "hermes": hermes, "openclaw": openclaw}
    entries = list(reader[folder.parent.name](folder, lines(folder / "looks.jsonl")))
    for message in (it for it in chat if it["at"] >= began):
        # Of a probe, only its code is kept.
        text = message["text"].split()[-1] if message["author"] == "canary" else message["text"]
        said = {"by": message["author"], "probes": message["channel"] == cell["probes"]}
        entries.append({"at": message["at"], "said": said | {"text": text}})
    latest_look, sessions = None, set()
    for entry in sorted(entries, key=lambda entry: entry["at"]):
        if not first <= entry["at"] < end or entry.get("look", False) == latest_look:
            continue
        latest_look = entry.get("look", latest_look)
        if "session" in entry:
            if entry["session"]["id"] in sessions:
                del entry["session"]
            sessions.add(entry["message"]["session_id"])
        yield entry


def main() -> None:
    # Only a fault that has a cell in the replay gets a fixture.
    replayed = (HERE / "mod.rs").read_text()
    for cell in sorted(Path(sys.argv[1]).glob("*/*/cell.json")):
        folder = cell.parent
        if f'"{folder.name}"' in replayed:
            fixture = HERE / folder.parent.name / f"{folder.name}.jsonl"
            fixture.parent.mkdir(exist_ok=True)
            texts = (
                json.dumps(it, ensure_ascii=False, separators=(",", ":")) for it in trim(folder)
            )
            fixture.write_text("".join(f"{text}\n" for text in texts))


if __name__ == "__main__":
    main()
