"""The skimmer has to give the outline that the parser gives, or else decline."""

from pathlib import Path

import pytest

import kodine
from kodine.index.extraction import outline
from kodine.index.languages import PYTHON

ODD_FORMS = '''\
#!/usr/bin/env python
# About a.
a = b = {"x": 1}  # one
(c, [d, *e]), f = g
h: int = 2
i[0] = j.k = l == 3
m = lambda x, y=1: x
for n in (): pass
n = 1
if a: o = 1
else:
    o = 2
TEXT = """
def quoted(): ...
"""
# About K.
@deco(
    1)
class K(A, b.B[int], make(), metaclass=M):  # remark
    été: str
    async def f(self, x="):",  # why
                y=(1, 2)) -> "K":
        """Doc."""
        self.p, self.q = call(
    self.r == 1)
        if x: self.s = 1
        def inner(): return 1
        # Trailing.

    def g(self):
        text = """
def still_quoted(): ...
"""
        self.g = 1

    def h(self):
        return (
1)
    class Empty: pass
def last():
    class Local(K):
        t = \\
            1
    return 1
# Outside.'''


def assert_agrees(source):
    definitions, _ = PYTHON.syntax.skim(source)
    assert sorted(definitions) == sorted(outline(PYTHON, "a.py", source.encode()).definitions)


@pytest.mark.parametrize(
    "source",
    [ODD_FORMS, ODD_FORMS.replace("\n", "\r\n"), ODD_FORMS.replace("    ", "\t"), "", "def f(): 1"],
    ids=["plain", "crlf", "tabs", "empty", "unended"],
)
def test_odd_forms(source):
    assert_agrees(source)


def test_real_files():
    sources = [p.read_text() for p in sorted(Path(kodine.__file__).parent.rglob("*.py"))[::4]]
    skimmed = [source for source in sources if PYTHON.syntax.skim(source)]
    assert len(skimmed) > len(sources) * 0.7
    for source in skimmed:
        assert_agrees(source)


@pytest.mark.parametrize(
    "source",
    ["def (", "def f()\n  pass", "x = (", "x = 'a", "a = 1; b = 2", "type A = int", "(" * 100_000],
    ids=lambda source: source[:12],
)
def test_what_it_is_unsure_of_is_left_to_the_parser(source):
    assert PYTHON.syntax.skim(source) is None
