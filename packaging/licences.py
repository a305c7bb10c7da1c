#!/usr/bin/env python3
"""licences.py TARGET...: prints the licences of all that botcanary links for those targets.

The texts come from the crates' own sources, so those of bundled C code and fonts are among them.
It fails for a crate whose licence it has no text for.
"""

from __future__ import annotations

import json
import re
import subprocess
import sys
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

LICENCE_FILE = re.compile(r"(un)?licen[cs]e|copying|copyright|notice", re.IGNORECASE)
# Words by which another crate's copy of a standard text is known, for a crate that ships none.
STANDARD = {
    "Apache-2.0": "TERMS AND CONDITIONS FOR USE, REPRODUCTION, AND DISTRIBUTION",
    "ISC": "Permission to use, copy, modify, and/or distribute this software",
    "MIT": "Permission is hereby granted, free of charge",
}
PREAMBLE = """\
botcanary is linked with the crates below, and with Rust's standard library (MIT OR Apache-2.0).
SQLite, which libsqlite3-sys bundles, is in the public domain. The source of each crate is at
https://crates.io/crates/NAME/VERSION.
"""


@dataclass(frozen=True, order=True)
class Crate:
    name: str
    version: str
    licence: str
    authors: str
    folder: Path

    def texts(self) -> list[str]:
        files = (path for path in sorted(self.folder.rglob("*")) if path.is_file())
        named = (path for path in files if LICENCE_FILE.match(path.name) and path.suffix != ".rs")
        return [path.read_text(encoding="utf-8", errors="replace").strip() for path in named]


def cargo(*args: str) -> str:
    root = Path(__file__).parent.parent
    return subprocess.check_output(["cargo", *args, "--locked"], cwd=root, encoding="utf-8")


def linked(target: str) -> set[Crate]:
    """Leaves out botcanary's own crates, and those that only run while it is built."""
    flags = ["--package=botcanary", "--edges=normal,no-proc-macro", "--prefix=none"]
    tree = cargo("tree", *flags, f"--target={target}")
    names = {tuple(line.split()[:2]) for line in tree.splitlines()}
    metadata = cargo("metadata", "--format-version=1", f"--filter-platform={target}")
    return {
        Crate(
            package["name"],
            package["version"],
            package["license"] or "its own licence",
            ", ".join(package["authors"]) or f"the authors of {package['name']}",
            Path(package["manifest_path"]).parent,
        )
        for package in json.loads(metadata)["packages"]
        if package["source"] and (package["name"], f"v{package['version']}") in names
    }


def standard_text(crate: Crate, known: list[str]) -> str:
    for name in re.split(r" OR |/", crate.licence):
        words = STANDARD.get(name)
        for text in known:
            if words and words in text:
                return f"Copyright (c) {crate.authors}\n\n{name}\n\n{text[text.index(words) :]}"
    sys.exit(
        f"{crate.name} ships no text of {crate.licence}, and none is known: add it to STANDARD"
    )


def main(targets: list[str]) -> None:
    crates = {crate: crate.texts() for crate in sorted(set().union(*map(linked, targets)))}
    known = sorted((text for texts in crates.values() for text in texts), key=len)
    users: dict[str, list[str]] = defaultdict(list)
    print(PREAMBLE)
    for crate, texts in crates.items():
        print(f"{crate.name} {crate.version}: {crate.licence}")
        for text in dict.fromkeys(texts or [standard_text(crate, known)]):
            users[text].append(f"{crate.name} {crate.version}")
    for text, names in users.items():
        print(f"\n{'=' * 80}\n{', '.join(names)}\n{'=' * 80}\n\n{text}")


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    main(sys.argv[1:])
