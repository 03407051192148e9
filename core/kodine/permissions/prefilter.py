"""Tells quickly which paths no pattern can match, so that a search need not judge every file."""

import re
from collections.abc import Sequence
from pathlib import Path

from kodine.permissions.folding import decomposed_and_folded
from kodine.permissions.imported import PathRule
from kodine.permissions.policy import Policy
from kodine.permissions.rules import Rule


class Prefilter:
    """Finds the paths that the rules on `names` may treat differently from all others.

    A pattern matches only a path that holds its last piece of plain text. Guards are not covered.
    """

    def __init__(self, policy: Policy, names: Sequence[str], work_tree: Path | None) -> None:
        rule_sets = policy.rule_sets + policy.inherited
        rules = (
            r for rule_set in rule_sets for r in rule_set.live_rules(names) if not r.is_blanket
        )
        texts = {decomposed_and_folded(text) for rule in rules for text in _last_plain_texts(rule)}
        self._texts = re.compile("|".join(map(re.escape, texts))) if texts else None
        # A rule also sees a file by its path in the project's own worktree, and a folder as `./`.
        top = decomposed_and_folded(work_tree.as_posix()) if work_tree else ""
        self._suspects_all = any(text in f"./{top}" for text in texts)

    def may_match(self, absolute: str) -> bool:
        if self._texts is None:
            return False
        return self._suspects_all or self._texts.search(decomposed_and_folded(absolute)) is not None


def _last_plain_texts(rule: Rule) -> list[str]:
    """One for each of the rule's patterns. It is empty for a pattern of wildcards alone."""
    if isinstance(rule, PathRule):
        patterns = [re.sub(r"\[[^/]*\]", "?", glob) for glob in rule.globs]
    else:
        patterns = [rule.path_pattern or rule.pattern]
    return [["", *re.findall(r"[^*?/]+", pattern)][-1] for pattern in patterns]
