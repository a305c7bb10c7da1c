"""Prints what Hermes makes of the copies in HERMES_HOME. It runs in Hermes's own Python."""

import json
import os
import re
import sys
from contextlib import redirect_stdout
from importlib import import_module
from pathlib import Path


def stay_offline(event: str, _arguments: tuple[object, ...]) -> None:
    if event in {"socket.connect", "socket.getaddrinfo", "socket.sendto"}:
        raise OSError(event)


def read() -> dict[str, object]:
    yaml = import_module("yaml")
    path = Path(os.environ["HERMES_HOME"], "config.yaml")
    try:
        config = yaml.safe_load(path.read_text(encoding="utf-8")) or {}
    except yaml.MarkedYAMLError as error:
        return {"broken_line": error.problem_mark.line + 1}
    # Hermes would start the programs of the password managers that `secrets` names.
    harmless = {key: value for key, value in config.items() if key != "secrets"}
    path.write_text(yaml.safe_dump(harmless, sort_keys=False), encoding="utf-8")

    import_module("hermes_cli.env_loader").load_hermes_dotenv()
    # This fills the variables that are still empty from config.yaml.
    import_module("gateway.config").load_gateway_config()
    version = re.findall(r"\d+", import_module("hermes_cli").__version__)[:3]
    return {"variables": dict(os.environ), "config": config, "version": [int(it) for it in version]}


sys.addaudithook(stay_offline)
with redirect_stdout(sys.stderr):
    reading = read()
json.dump(reading, sys.stdout, default=str, skipkeys=True)
