#!/usr/bin/env python3
"""Draws overview.png, the picture that opens the README.

The card and the page are what the real canary posts in `botcanary demo`, and the chart is
history.png. This script adds only the layout. It needs Chromium, DejaVu Sans and an emoji font.

    docs/images/overview.py target/release/botcanary
"""

import html
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
WIDTH, HEIGHT = 960, 480

# The bars have the colours of src/chat/discord/render.rs.
GOOD, BAD = "#2ea043", "#da373c"

STYLE = """
body { margin: 0; height: 100vh; display: flex; background: #1c1e25; color: #dde0e8;
       font: 13px/1.5 "DejaVu Sans", sans-serif; }
main { flex: 1; display: flex; flex-direction: column; justify-content: center; gap: 16px;
       padding-left: 16px; }
section { padding: 12px 14px; border-left: 4px solid; border-radius: 4px; background: #2a2d36; }
h1 { margin: 0 0 6px; font-size: 15px; line-height: 1.35; color: #fff; }
p { margin: 0; min-height: 6px; }
nav { margin-top: 10px; display: flex; gap: 8px; }
nav span { padding: 4px 12px; border-radius: 4px; background: #4a4e5a; color: #fff; }
img { height: 100vh; }
"""


def posts(demo: str) -> list[list[str]]:
    """The lines of each message of the canary's in the demo's output, without their wrapping."""
    found: list[list[str]] = []
    for text in re.findall(r"^ +canary │(.*\n(?: +│.*\n)*)", demo, re.MULTILINE):
        lines = "\n".join(line.strip(" │") for line in text.splitlines())
        found.append(re.sub(r"\n(?=[a-z])", " ", lines).splitlines())
    return found


def section(messages: list[list[str]], mark: str, colour: str) -> str:
    """The first message whose title begins with `mark`, as HTML."""
    message = next((it for it in messages if it[0].startswith(mark)), None)
    if message is None:
        sys.exit(f"the demo has shown no message that begins with {mark}")
    title, *lines, buttons = map(html.escape, message)
    body = "".join(f"<p>{line}</p>" for line in lines)
    labels = "".join(f"<span>{label}</span>" for label in re.findall(r"\[(.+?)\]", buttons))
    return (
        f'<section style="border-color: {colour}">'
        f"<h1>{title}</h1>{body}<nav>{labels}</nav></section>"
    )


def photograph(page: str, picture: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "page.html")
        source.write_text(page, encoding="utf-8")
        command = [
            os.environ.get("CHROMIUM", "chromium"),
            "--headless",
            "--disable-gpu",
            "--disable-quic",
            "--no-first-run",
            "--disable-background-networking",
            "--disable-component-update",
            "--disable-sync",
            "--hide-scrollbars",
            "--force-device-scale-factor=2",
            f"--user-data-dir={folder}/profile",
            f"--window-size={WIDTH},{HEIGHT}",
            f"--screenshot={picture}",
            # Chromium does not start as root with its sandbox.
            *(["--no-sandbox"] if os.geteuid() == 0 else []),
            source.as_uri(),
        ]
        subprocess.run(command, check=True, timeout=120)


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    demo = subprocess.check_output(
        [sys.argv[1], "demo"], env=os.environ | {"NO_COLOR": "1"}, encoding="utf-8"
    )
    messages = posts(demo)
    cards = section(messages, "✅", GOOD) + section(messages, "🚨", BAD)
    chart = html.escape((HERE / "history.png").as_uri())
    page = f'<meta charset="utf-8"><style>{STYLE}</style><main>{cards}</main><img src="{chart}">'
    photograph(page, HERE / "overview.png")


if __name__ == "__main__":
    main()
