"""Opens the network shares that the rules allow."""

import re
from collections.abc import Iterable

from kodine.permissions.policy import Policy
from kodine.permissions.rules import Need
from kodine.workspace.system import shares

_OUTSIDE = "external_directory"


def open_allowed_shares(policies: Iterable[Policy]) -> None:
    """Opens each share that an `allow` names outright. The rules still judge each path on it."""
    for policy in policies:
        for rule_set in policy.rule_sets:
            for rule in rule_set.shared + rule_set.own:
                pattern = rule.path_pattern or ""
                if not (pattern.startswith("//") and rule.action == "allow"):
                    continue
                start = re.split(r"[*?]", pattern)[0]
                need = Need(_OUTSIDE, start, absolute=start, ignores_case=True)
                # The rule counts only if it is in force, which that of an untrusted project is not.
                if not rule_set.only_tightens and policy.decide([need]).action == "allow":
                    shares.open_share_of(start)
