"""Prints what Hermes has against each config.yaml in the arguments. It runs in its own Python."""

import json
import sys
from contextlib import redirect_stdout
from importlib import import_module
from pathlib import Path


def stay_offline(event: str, _arguments: tuple[object, ...]) -> None:
    if event in {"socket.connect", "socket.getaddrinfo", "socket.sendto"}:
        raise OSError(event)


def faults(path: str) -> list[dict[str, object]]:
    yaml = import_module("yaml")
    try:
        config = yaml.safe_load(Path(path).read_text(encoding="utf-8")) or {}
    except FileNotFoundError:
        return []
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        place = f"line {mark.line + 1}" if mark else "it"
        return [{"file": path, "message": f"{place} is not valid YAML", "is_certain": True}]
    if not isinstance(config, dict):
        return [{"file": path, "message": "it holds no keys", "is_certain": True}]
    issues = import_module("hermes_cli.config").validate_config_structure(config)
    return [{"file": path, "message": it.message} for it in issues if it.severity == "error"]


sys.addaudithook(stay_offline)
with redirect_stdout(sys.stderr):
    found = [fault for path in sys.argv[1:] for fault in faults(path)]
json.dump({"valid": not found, "issues": found}, sys.stdout)
