import random
import subprocess
from pathlib import Path

from kodine.events import Change
from kodine.workspace.diffs import diff_of
from support.systems import needs_git


@needs_git
def test_the_diff_that_is_shown_makes_the_change(root):
    chance = random.Random(4)
    for size in [*range(12), 40, 3000, 9000]:
        old = [f"{chance.choice([n, n, 'same'])}\n" for n in range(size)]
        new = list(old)
        for _ in range(chance.randint(1, 30)):
            at = chance.randint(0, len(new))
            new[at : at + chance.randint(0, 2)] = ["new\n"] * chance.randint(0, 2)
        before, after = "".join(old).encode(), "".join(new).encode() + b"end"
        (root / "f").write_bytes(before)
        diff = diff_of(Change(Path("f"), before, after), "f")
        subprocess.run(["git", "apply", "-"], cwd=root, input=diff.text.encode(), check=True)
        assert (root / "f").read_bytes() == after


def test_scattered_changes_in_a_long_file_are_counted_one_by_one():
    before = "".join(f"{n}\n" for n in range(50_000))
    diff = diff_of(Change(Path("f"), before.encode(), before.replace("77\n", "x\n").encode()), "f")
    assert (diff.added, diff.removed) == (500, 500)
