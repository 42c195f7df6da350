#!/usr/bin/env python3
"""Checks the shape of `src/`: the order of its layers, and the size of its import cycles.

A file imports another if a `use` or a path in its code names that file's module. A re-export is an
import too, so going through a `mod.rs` hides nothing.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# Each folder may import only from those before it in its list.
LAYERS = {
    (): [
        *("ir", "control", "abi", "debug", "array", "math", "gpu", "toolchain"),
        *("read", "sim", "hlo", "lower", "run"),
    ],
    ("ir",): ["data", "target", "rules", "analysis", "verify", "build", "legalize", "print"],
    ("lower",): ["graph", "flatten", "fusion", "schedule", "emit", "serial", "kernel"],
}
MAX_CYCLE = 4

Module = tuple[str, ...]
Graph = dict[Module, set[Module]]

NOT_CODE = re.compile(r'//[^\n]*|\'\\?.\'|r(#+)".*?"\1|"(?:\\.|[^"\\])*"', re.DOTALL)
UNIT_TESTS = re.compile(r"#\[cfg\(test\)\]\s*mod \w+ \{.*", re.DOTALL)
INLINE_MODULE = re.compile(r"^(?:pub\S* )?mod \w+ \{.*?^\}", re.DOTALL | re.MULTILINE)
TOKEN = re.compile(r"::|\w+|\S")


def module_of(file: Path) -> Module:
    parts = file.with_suffix("").parts
    return parts[:-1] if parts[-1] in ("mod", "lib", "main") else parts


def paths(code: str) -> Iterator[Module]:
    """Every path in the code, with `a::{b, c}` expanded."""
    prefixes: list[Module] = [()]
    path: Module = ()
    last = path
    previous = ""
    for token in TOKEN.findall(NOT_CODE.sub(" ", code)):
        if token == "{":
            prefixes.append(path if previous == "::" else ())
        elif token == "}":
            prefixes.pop()
        elif token.isidentifier():
            path = (path if previous == "::" else prefixes[-1]) + (token,)
        if previous.isidentifier() and token != "::" or token == "*" and previous == "::":
            yield last
        last = path
        previous = token


def resolve(path: Module, within: Module, modules: set[Module]) -> Module | None:
    """The file that a path leads into, unless the path is local or names another crate."""
    in_crate = path[:1] in [("crate",), ("self",), ("super",)] or within + path[:1] in modules
    if len(path) < 2 or not in_crate:
        return None
    at = within
    for part in path:
        if part == "crate":
            at = ()
        elif part == "super":
            at = at[:-1]
        elif at + (part,) in modules:
            at += (part,)
        elif part != "self":
            break
    return at


def import_graph(root: Path) -> Graph:
    files = {module_of(file.relative_to(root)): file for file in root.rglob("*.rs")}
    graph: Graph = {}
    for module, file in files.items():
        code = UNIT_TESTS.sub("", file.read_text(encoding="utf-8"))
        code = INLINE_MODULE.sub(lambda inner: re.sub(r"(?<!:)super::", "self::", inner[0]), code)
        found = (resolve(path, module, set(files)) for path in paths(code))
        imported = {other for other in found if other is not None and other != module}
        # In the command line, `crate` is its own root.
        root_module = module[:2] if module[:1] == ("bin",) else ()
        graph[module] = {other or root_module for other in imported}
    return graph


def reachable(graph: Graph, start: Module) -> set[Module]:
    seen, pending = {start}, [start]
    while pending:
        new = graph[pending.pop()] - seen
        seen |= new
        pending += new
    return seen


def name(module: Module) -> str:
    return "::".join(module) or "the crate's root"


def long_cycles(graph: Graph) -> Iterator[str]:
    reach = {module: reachable(graph, module) for module in graph}
    cycles = {tuple(sorted(m for m in reach[start] if start in reach[m])) for start in graph}
    for cycle in sorted(cycles):
        if len(cycle) > MAX_CYCLE:
            yield f"{len(cycle)} files import each other: {', '.join(map(name, cycle))}"


def upward_imports(graph: Graph) -> Iterator[str]:
    for parent, folders in LAYERS.items():
        rank = {parent + (folder,): at for at, folder in enumerate(folders)}
        for module, imported in sorted(graph.items()):
            own = rank.get(module[: len(parent) + 1], len(folders))
            for other in sorted(imported):
                # The root of `ir` and the crate's root re-export all of `ir`.
                through_root = parent == ("ir",) and other in ((), parent) and own < len(folders)
                if rank.get(other[: len(parent) + 1], -1) > own or through_root:
                    yield f"{name(module)} imports {name(other)}, which comes after it"


def main() -> None:
    graph = import_graph(Path(sys.argv[1] if len(sys.argv) > 1 else "src"))
    problems = [*upward_imports(graph), *long_cycles(graph)]
    if problems:
        sys.exit("\n".join(problems))
    print(f"imports: {len(graph)} files are in order")


if __name__ == "__main__":
    main()
