"""The rules of one working folder, as they hold for a client's own tools."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from kodine.config.options import ConfigOptions
from kodine.permissions.grants import Grant
from kodine.permissions.keys import KNOWN_NAMES, TOOL_NAMES
from kodine.permissions.policy import DEFAULTS, Policy, RuleSet
from kodine.permissions.rules import Rule
from kodine.workspace.kept_grants import KeptGrants
from kodine.workspace.paths import Workspace
from kodine_cli.hook.policy_cache import load_policy

_PERMISSION_KEYS = frozenset(KNOWN_NAMES) - TOOL_NAMES


@dataclass(frozen=True)
class ProjectRules:
    """An `Access` that needs no Host."""

    workspace: Workspace
    policy: Policy
    open_folders: Sequence[Path]
    kept: KeptGrants
    shapes_log: bool
    """As on a LoadedPolicy."""

    @classmethod
    def load(cls, options: ConfigOptions, agent: str | None) -> "ProjectRules":
        """Raises ConfigError if the configuration is broken, or has no such agent."""
        loaded = load_policy(options, agent)
        policy = replace(
            loaded.policy,
            rule_sets=tuple(map(_for_a_client, loaded.policy.rule_sets)),
            inherited=tuple(map(_for_a_client, loaded.policy.inherited)),
        )
        workspace = Workspace(options.root, options.folder, options.work_tree)
        kept = KeptGrants(options.folder)
        return cls(workspace, policy, loaded.open_folders, kept, loaded.shapes_log)

    def grants(self) -> Collection[Grant]:
        return self.kept.all()

    def sources(self) -> set[str]:
        """The files and built-in lists that its rules come from."""
        rule_sets = self.policy.rule_sets + self.policy.inherited
        rules = [rule for each in rule_sets for rule in each.shared + each.ceiling + each.own]
        return {rule.source for rule in (*rules, *self.policy.blacklist)}


def _for_a_client(rule_set: RuleSet) -> RuleSet:
    """Without the default questions, which the client has its own version of.

    Switches for Kodine's tools go too. `"tools": {"bash": false}` stays, since it is the older
    way to write a deny.
    """

    def kept(rules: tuple[Rule, ...]) -> tuple[Rule, ...]:
        return tuple(
            replace(rule, action="allow") if rule.source == DEFAULTS else rule
            for rule in rules
            if rule.kind != "switch" or rule.key in _PERMISSION_KEYS
        )

    return replace(rule_set, shared=kept(rule_set.shared), own=kept(rule_set.own))
