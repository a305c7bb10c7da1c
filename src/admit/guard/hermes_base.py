"""What the guards of all platforms share. `botcanary admit hermes` writes this file."""

from __future__ import annotations

import hashlib
import json
import logging
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gateway.platforms.base import BasePlatformAdapter

FILES = ("hermes_base.py", "hermes_probes.py", "hermes_telegram.py", "__init__.py")
# Read now, since `admit` may replace the files while this code runs.
CODE = b"".join(Path(__file__).with_name(name).read_bytes() for name in FILES)
DIGEST = hashlib.sha256(CODE).hexdigest()
PING, PONG = "botcanary-ping", "🐤"

log = logging.getLogger(__name__)


class BaseGuard:
    """Stands in for some methods of one adapter, and reads its rules at each use."""

    # The name of its rules and its receipt, and the variable by which the owner admits all bots.
    stem: str
    allow_bots: str

    def __init__(self, adapter: BasePlatformAdapter, home: Path) -> None:
        self.adapter, self.home = adapter, home
        self.stock_connect = adapter.connect
        adapter.connect = self.connect

    def rules(self) -> dict[str, Any]:
        try:
            return dict(json.loads((self.home / f"{self.stem}.json").read_bytes()))
        except FileNotFoundError:
            return {}
        except (OSError, TypeError, ValueError) as error:
            log.warning("cannot read %s.json: %s", self.stem, error)
            return {}

    async def connect(self, *args: object, **kwargs: object) -> object:
        """Leaves the receipt by which `doctor` knows that this very process is guarded."""
        from gateway.status import get_process_start_time

        allowed = os.environ.get(self.allow_bots, "none").strip().lower()
        receipt = {
            "pid": os.getpid(),
            "start_time": get_process_start_time(os.getpid()),
            "digest": DIGEST,
            "hears_other_bots": allowed != "none",
        }
        try:
            (self.home / f"{self.stem}.loaded").write_text(json.dumps(receipt), encoding="utf-8")
        except OSError as error:
            log.warning("cannot write %s.loaded: %s", self.stem, error)
        return await self.stock_connect(*args, **kwargs)
