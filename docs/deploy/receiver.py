#!/usr/bin/env python3
"""Runs one fixed command whenever botcanary's signed restart webhook arrives.

    WEBHOOK_SECRET=... receiver.py 127.0.0.1:9000 docker restart ceo

It expects the webhook's default body. Nothing from a request reaches the command.
"""

import hmac
import json
import os
import subprocess
import sys
import time
from datetime import datetime
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, HTTPServer

LONGEST_BODY = 65_536
# The two clocks may differ by this many seconds.
OLDEST_REQUEST = 300
LONGEST_RESTART = 330


class Receiver(HTTPServer):
    def __init__(self, address: str, secret: str, command: list[str]) -> None:
        host, _, port = address.rpartition(":")
        super().__init__((host, int(port)), Handler)
        self.secret = secret.encode()
        self.command = command
        self.latest = 0.0

    def judge(self, body: bytes, signature: str) -> HTTPStatus:
        right = "sha256=" + hmac.new(self.secret, body, "sha256").hexdigest()
        if not hmac.compare_digest(signature.encode(), right.encode()):
            return HTTPStatus.UNAUTHORIZED
        try:
            sent = datetime.fromisoformat(json.loads(body)["time"]).timestamp()
        except (ValueError, KeyError, TypeError):
            return HTTPStatus.BAD_REQUEST
        # The time is signed too, so a request that was overheard cannot be used again.
        if sent <= self.latest or abs(time.time() - sent) > OLDEST_REQUEST:
            return HTTPStatus.CONFLICT
        self.latest = sent
        return self.restart()

    def restart(self) -> HTTPStatus:
        """Answers only when it is done, since the bot's grace starts with the answer."""
        try:
            subprocess.run(self.command, check=True, timeout=LONGEST_RESTART)
        except (OSError, subprocess.SubprocessError) as error:
            print(error, file=sys.stderr)
            return HTTPStatus.INTERNAL_SERVER_ERROR
        return HTTPStatus.NO_CONTENT


class Handler(BaseHTTPRequestHandler):
    server: Receiver
    timeout = 10

    def do_POST(self) -> None:
        length = self.headers.get("Content-Length", "")
        if length.isdecimal() and len(length) < 10 and int(length) <= LONGEST_BODY:
            signature = self.headers.get("X-Hub-Signature-256", "")
            self.send_response(self.server.judge(self.rfile.read(int(length)), signature))
        else:
            self.send_response(HTTPStatus.BAD_REQUEST)
        self.end_headers()


def main() -> None:
    # Taken out, so that the command does not inherit it.
    secret = os.environ.pop("WEBHOOK_SECRET", "")
    if not secret or len(sys.argv) < 3:
        sys.exit(__doc__)
    receiver = Receiver(sys.argv[1], secret, sys.argv[2:])
    print(f"listening on port {receiver.server_port}", flush=True)
    receiver.serve_forever()


if __name__ == "__main__":
    main()
