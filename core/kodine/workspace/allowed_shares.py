"""Opens the network shares that the rules allow."""

import re
from collections.abc import Iterable

from kodine.permissions.policy import Policy, RuleSet
from kodine.permissions.rules import Need
from kodine.workspace.system import IS_WINDOWS, shares


def open_allowed_shares(policies: Iterable[Policy]) -> None:
    """Opens each share that an `allow` names outright. The rules still judge each path on it."""
    for policy in policies if IS_WINDOWS else ():
        # One of the lists leaves out every untrusted project, so none of those opens a share.
        lists = [_network_patterns(each) for each in policy.rule_sets if not each.only_tightens]
        for pattern in set.intersection(*lists):
            start = re.split(r"[*?]", pattern)[0]
            need = Need("external_directory", start, absolute=start, ignores_case=True)
            if policy.decide([need]).action == "allow":
                shares.open_share_of(start)


def _network_patterns(rule_set: RuleSet) -> set[str]:
    allowing = (rule for rule in rule_set.shared + rule_set.own if rule.action == "allow")
    patterns = (rule.path_pattern or "" for rule in allowing)
    return {pattern for pattern in patterns if pattern.startswith("//")}
