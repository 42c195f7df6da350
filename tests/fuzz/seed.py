"""Writes first inputs for each fuzz target, made from the project's own samples."""

import random
import re
import struct
from collections.abc import Iterator
from pathlib import Path

HERE = Path(__file__).parent
ROOT = HERE.parent.parent


def with_parameters(instruction: str) -> str:
    """Makes a parameter of each array shape among the operands of a line of operations.txt."""
    numbers = iter(range(len(instruction)))
    return re.sub(
        r"(?<=[\]}])(?=, \w+\[|\))", lambda _: f" parameter({next(numbers)})", instruction
    )


def modules() -> Iterator[str]:
    for folder in ("tests", "examples", "benches"):
        yield from (path.read_text() for path in sorted((ROOT / folder).rglob("*.hlo")))
    callees = (ROOT / "tests/hlo/operations.rs").read_text().split('"')[1]
    for line in (ROOT / "tests/hlo/operations.txt").read_text().splitlines():
        if " => " in line:
            instruction = with_parameters(line.split(" => ")[0])
            yield f"{callees if '=' in instruction else ''}main {{ r = {instruction} }}"


def ir() -> Iterator[str]:
    yield from (path.read_text() for path in sorted((ROOT / "tests").rglob("*.ll")))
    for path in sorted((ROOT / "snapshots").glob("*.snap")):
        text = path.read_text().split("---\n", 2)[-1]
        if text.startswith("; llc") and len(text) < 8000:
            yield text


def npy(shape: str, version: int, descr: str, fortran: bool, dims: tuple[int, ...]) -> bytes:
    header = repr({"descr": descr, "fortran_order": fortran, "shape": dims}).encode() + b"\n"
    length = struct.pack("<H" if version == 1 else "<I", len(header))
    return (
        shape.encode() + b"\n\x93NUMPY" + bytes([version, 0]) + length + header + bytes(range(96))
    )


def main() -> None:
    texts = list(modules())
    shapes = set(re.findall(r"\w+\[[\d,]*\](?:\{[\d,]*\})?", "".join(texts)))
    calls = random.Random(0)
    corpus = {
        "hlo": [text.encode() for text in texts],
        "shape": [shape.encode() for shape in sorted(shapes)],
        "npy": [
            npy("f32[2,3]", 1, "<f4", False, (2, 3)),
            npy("c64[2,3,2]{0,2,1}", 2, ">c8", True, (2, 3, 2)),
            npy("bf16[]", 3, "|V2", False, ()),
            npy("pred[0]", 1, "|b1", True, (0,)),
        ],
        "read": [text.encode() for text in ir()],
        "builder": [calls.randbytes(length) for length in range(8, 200)],
    }
    for target, inputs in corpus.items():
        folder = HERE / ".package/corpus" / target
        folder.mkdir(parents=True, exist_ok=True)
        for number, data in enumerate(inputs):
            (folder / f"seed-{number}").write_bytes(data)


if __name__ == "__main__":
    main()
