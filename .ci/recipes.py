#!/usr/bin/env python3
"""Make a crate of the files that docs/embedding.md shows, then build it and run its tests.

The argument is cargo's target directory, where the crate goes too. A block belongs to the crate if
its first line is a comment that holds only a file's name.
"""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
FILE = re.compile(r"^```\S*\n(?://|#) ([\w/]+\.(?:rs|toml))\n(.*?)^```", re.MULTILINE | re.DOTALL)


def cargo(crate: Path, *words: str, insta: str = "no") -> None:
    environment = {**os.environ, "INSTA_UPDATE": insta, "CARGO_TARGET_DIR": str(crate.parent)}
    subprocess.run(["cargo", *words], cwd=crate, env=environment, check=True)


def main() -> None:
    crate = Path(sys.argv[1]).resolve() / "recipes"
    shutil.rmtree(crate, ignore_errors=True)
    files = dict(FILE.findall((ROOT / "docs/embedding.md").read_text()))
    manifest = re.sub(r'(llscribe = \{ )version = "[\d.]+"', rf'\1path = "{ROOT}"', files["Cargo.toml"])
    files["Cargo.toml"] = manifest + "\n[workspace]\n"
    files["Cargo.lock"] = (ROOT / "Cargo.lock").read_text()
    files["softmax.hlo"] = (ROOT / "examples/softmax.hlo").read_text()
    for name, text in files.items():
        (crate / name).parent.mkdir(parents=True, exist_ok=True)
        (crate / name).write_text(text)

    cargo(crate, "run")
    cargo(crate, "test", insta="always")
    [snapshot] = crate.glob("tests/snapshots/*.snap")
    assert "define ptx_kernel void @double(" in snapshot.read_text()
    cargo(crate, "test")


if __name__ == "__main__":
    main()
