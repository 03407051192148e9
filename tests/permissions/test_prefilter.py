import random

from kodine.config.loading import load
from kodine.config.options import ConfigOptions
from kodine.config.sources import Sources
from kodine.permissions.prefilter import Prefilter
from kodine.permissions.rules import Need
from support.command import write

NAMES = ["zq", "Zq", "k.pem", "zq.pem", "x1", "[x]", ".key"]
PARTS = [*NAMES, "*", "**", "*.pem", "z?", "x[0-9]", "[]x]1", "*q*"]


def test_it_never_passes_over_a_path_that_a_rule_covers(root):
    chance, denied, passed_over = random.Random(17), 0, 0

    def joined(words):
        return "/".join(chance.choices(words, k=chance.randint(1, 3)))

    for _ in range(60):
        own, imported = joined(PARTS), chance.choice(["", "/", "./"]) + joined(PARTS)
        write(root, {"kodine.json": {"permission": {"read": {own: "deny"}}}})
        write(root, {".claude/settings.json": {"permissions": {"deny": [f"Read({imported})"]}}})
        policy = load(ConfigOptions(root), Sources(root)).policy
        prefilter = Prefilter(policy, ["read"], root)
        for path in (f"{root.as_posix()}/{joined(NAMES)}" for _ in range(30)):
            rulings = policy.decide([Need("read", path, absolute=path)]).rulings
            is_covered = any(not ruling.rule.is_blanket for ruling in rulings)
            assert prefilter.may_match(path) or not is_covered, (own, imported, path)
            denied += is_covered
            passed_over += not prefilter.may_match(path)
    assert denied > 100 and passed_over > 100
