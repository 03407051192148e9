"""One-line faults for Python code, and probes that tell when their places are reached."""

import ast
import copy
import random
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

OPPOSITES = {
    ast.Eq: ast.NotEq,
    ast.Lt: ast.GtE,
    ast.Gt: ast.LtE,
    ast.Is: ast.IsNot,
    ast.In: ast.NotIn,
    ast.Add: ast.Sub,
    ast.Mult: ast.FloorDiv,
    ast.And: ast.Or,
}
OPPOSITES |= {second: first for first, second in OPPOSITES.items()}


class Fault(NamedTuple):
    """The text that replaces the bytes from `start` to `end` of one line."""

    path: str
    line: int
    start: int
    end: int
    text: str

    def planted_in(self, source: bytes) -> bytes:
        lines = source.split(b"\n")
        line = lines[self.line - 1]
        lines[self.line - 1] = line[: self.start] + self.text.encode() + line[self.end :]
        return b"\n".join(lines)

    def as_probe(self, number: int, source: bytes) -> "Fault":
        """Returns an edit of the same place that keeps its behaviour, and reports `number`."""
        old = source.split(b"\n")[self.line - 1][self.start : self.end].decode()
        probe = f"__import__('fault_recorder').reach({number})"
        is_statement = self.text == "pass"
        return self._replace(text=f"{probe}; {old}" if is_statement else f"({probe} or ({old}))")


def mutations(node: ast.AST) -> Iterator[tuple[ast.AST, str]]:
    """A piece of code, and the text to put in its place."""
    match node:
        case ast.Compare(ops=[operator]) if type(operator) in OPPOSITES:
            changed = copy.copy(node)
            changed.ops = [OPPOSITES[type(operator)]()]
            yield node, f"({ast.unparse(changed)})"
        case ast.BinOp(op=operator) | ast.BoolOp(op=operator) if type(operator) in OPPOSITES:
            changed = copy.copy(node)
            changed.op = OPPOSITES[type(operator)]()
            yield node, f"({ast.unparse(changed)})"
        case ast.Constant(value=bool(value)):
            yield node, str(not value)
        case ast.Constant(value=int(value)):
            yield node, str(value + 1)
        case ast.If(test=test) | ast.IfExp(test=test):
            yield test, f"(not ({ast.unparse(test)}))"
        case ast.Return(value=ast.expr() as value) if ast.unparse(value) != "None":
            yield value, "None"
        case ast.Expr(value=ast.Call()) | ast.AugAssign() | ast.Raise():
            yield node, "pass"


def all_faults(root: Path, package: Path) -> list[Fault]:
    faults = []
    for file in sorted(package.rglob("*.py")):
        path = file.relative_to(root).as_posix()
        if "tests" in file.relative_to(root).parts:
            continue
        for node in ast.walk(ast.parse(file.read_bytes())):
            faults += [
                Fault(path, old.lineno, old.col_offset, old.end_col_offset, text)
                for old, text in mutations(node)
                if old.lineno == old.end_lineno
            ]
    return faults


def draw(root: Path, package: Path, count: int, seed: int) -> list[Fault]:
    """Returns up to `count` faults, each on a line of its own where a probe can stand."""
    faults, drawn = all_faults(root, package), {}
    random.Random(seed).shuffle(faults)
    for fault in faults:
        source = (root / fault.path).read_bytes()
        try:
            ast.parse(fault.as_probe(0, source).planted_in(source))
        except SyntaxError:
            continue
        drawn.setdefault((fault.path, fault.line), fault)
        if len(drawn) == count:
            break
    return list(drawn.values())


@contextmanager
def planted(root: Path, *faults: Fault) -> Iterator[None]:
    """Keeps the faults in their files until the block ends."""
    originals = {root / fault.path: (root / fault.path).read_bytes() for fault in faults}
    try:
        for fault in faults:
            _rewrite(root / fault.path, fault.planted_in((root / fault.path).read_bytes()))
        yield
    finally:
        for file, content in originals.items():
            _rewrite(file, content)


def _rewrite(file: Path, content: bytes) -> None:
    file.write_bytes(content)
    # Python would trust bytecode from the same second, if the size is the same too.
    for cached in file.parent.glob(f"__pycache__/{file.stem}.*"):
        cached.unlink()
