"""Opens the network shares that the rules allow."""

import re
from collections.abc import Iterable

from kodine.permissions.policy import Policy
from kodine.permissions.rules import Need, Rule
from kodine.workspace.system import IS_WINDOWS, shares


def open_allowed_shares(policies: Iterable[Policy]) -> None:
    """Opens each share that an `allow` names outright. The rules still judge each path on it."""
    for policy in policies if IS_WINDOWS else ():
        rule_sets = [each for each in policy.rule_sets if not each.only_tightens]
        rules = (rule for each in rule_sets for rule in each.shared + each.own)
        for pattern in filter(None, map(_allowed_network_pattern, rules)):
            start = re.split(r"[*?]", pattern)[0]
            need = Need("external_directory", start, absolute=start, ignores_case=True)
            # One of the lists leaves out every untrusted project, so none of those opens a share.
            if all(_allowed_network_pattern(each.rule_for(need)) for each in rule_sets):
                shares.open_share_of(start)


def _allowed_network_pattern(rule: Rule) -> str | None:
    pattern = rule.path_pattern or ""
    return pattern if rule.action == "allow" and pattern.startswith("//") else None
