"""Builds each agent's Policy from the layers, and tells which project rules loosen one."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from kodine.config.imported_rules import ImportedRules, as_rule_sets
from kodine.config.layers import Layer
from kodine.config.scoped_tools import listed_names
from kodine.config.trust import ProjectRule
from kodine.permissions.keys import TOOLS_BY_KEY
from kodine.permissions.policy import DEFAULT_RULES, NO_AGENT_RULES, Policy, RuleSet, ToolList
from kodine.permissions.rules import STRICTNESS, Action, Rule

_READ_ONLY: dict[str, Action] = {"edit": "deny", "bash": "deny", "task": "deny"}
CEILINGS: dict[str, dict[str, Action]] = {
    "plan": {"edit": "ask", "bash": "ask"},
    "general": {"todowrite": "deny"},
    "explore": {**_READ_ONLY, "todowrite": "deny", "question": "deny"},
    "scout": {**_READ_ONLY, "todowrite": "deny", "question": "deny"},
}
# A pattern under one of these keys can lift a guard, or free a sub-agent from its caller's rules.
_LIFTING_KEYS = ("read", "edit", "webfetch", "clone_repo", "task")


@dataclass(frozen=True)
class Policies:
    """Builds policies. Layers that may only tighten are judged in rule lists of their own."""

    layers: Sequence[Layer]
    trusted: Collection[Path]
    """The project folders whose configuration is trusted."""
    neighbours: Sequence[Sequence[Layer]] = ()
    """The layers of the work tree above the root, and those of each additional folder."""
    blacklist: tuple[Rule, ...] = ()
    config_paths: tuple[str, ...] = ()
    allows_read_only: bool = False
    imported: Sequence[ImportedRules] = ()
    """The rules that were written for other programs."""

    def for_agent(self, agent: str | None) -> Policy:
        # A team may have hundreds of agent files, and only one of them bears on this agent.
        layers = [layer for layer in self.layers if layer.rules or agent in layer.agent_rules]

        def of(folders: Sequence[Path]) -> list[Layer]:
            """The user's own layers, and those of these folders."""
            return [layer for layer in layers if layer.folder in (None, *folders)]

        folders = self._folders
        untrusted = [folder for folder in folders if folder not in self.trusted]
        # One untrusted folder must not undo what another one tightens, so each is also left alone.
        choices = [untrusted, [], *([folder] for folder in untrusted)]
        rule_sets = [_rule_set(of([*self.trusted, *chosen]), agent) for chosen in choices]
        # An agent's own entry at the top would otherwise beat the rules of a subfolder.
        rule_sets += (_limits(of([folder]), agent) for folder in folders[1:])
        rule_sets += (_limits([*of([]), *own], agent) for own in self.neighbours if own)
        for own in (*(of([folder]) for folder in folders[1:]), *self.neighbours):
            rule_sets += _scopes([layer for layer in own if layer.from_project], agent)
        for chosen in choices:
            rule_sets += _scopes(of([*self.trusted, *chosen]), agent)
        rule_sets += self._limits_of_replaced(agent)
        opencode_agents = {
            layer.path: layer.agent_rules[agent]
            for layer in layers
            if agent and layer.program == "opencode" and agent in layer.agent_rules
        }
        rule_sets += as_rule_sets(self.imported, agent, opencode_agents)
        return Policy(
            tuple(dict.fromkeys(rule_sets)),
            self.blacklist,
            self.config_paths,
            allows_read_only=self.allows_read_only,
        )

    def _limits_of_replaced(self, agent: str | None) -> Iterator[RuleSet]:
        """An untrusted project cannot shed the limits of a user's agent by taking its name."""
        for users_own, folder in filter(None, (layer.replaced for layer in self.layers)):
            if agent and agent in users_own.agent_rules and folder not in self.trusted:
                rules, tools = users_own.agent_rules[agent], _tool_list([users_own], agent)
                yield RuleSet(DEFAULT_RULES[:1], (), rules, tools, only_tightens=True)
                yield from _scopes([users_own], agent)

    @cached_property
    def _folders(self) -> list[Path]:
        """The project folders that have configuration, the outermost first."""
        folders = dict.fromkeys(layer.folder for layer in self.layers if layer.folder)
        return sorted(folders, key=lambda folder: len(folder.parts))


def project_rules(layers: Sequence[Layer], folder: Path) -> Iterator[ProjectRule]:
    """The rules of one folder, each compared with the user's own and those of the folders above."""
    earlier = [layer for layer in layers if layer.folder in (None, *folder.parents)]
    for layer in layers:
        if layer.folder != folder:
            continue
        for agent, rules in [(None, layer.rules), *layer.agent_rules.items()]:
            base = _rule_set(earlier, agent)
            owner = f" for {agent}" if agent else ""
            for rule in rules:
                yield ProjectRule(f"{rule}{owner} in {layer.path}", _loosens(rule, base))
            earlier_list = _listing(earlier, agent)
            if earlier_list and (listed := layer.tools_of(agent)) is not None:
                wider = not set(listed) <= set(earlier_list.tools_of(agent) or ())
                # Trust records have always held an entry with a pattern in lower case.
                shown = [name.lower() if "(" in name else name for name in listed]
                yield ProjectRule(f"tools {shown}{owner} in {layer.path}", wider)


def _limits(layers: Sequence[Layer], agent: str | None) -> RuleSet:
    """What the project's layers among these ask about or deny. All else is allowed."""
    sources = {str(layer.path) for layer in layers if layer.from_project}

    def kept(rules: tuple[Rule, ...]) -> tuple[Rule, ...]:
        return tuple(r for r in rules if r.source in sources or r.action == "allow")

    whole = _rule_set(layers, agent)
    tools = whole.only_tools if whole.only_tools and whole.only_tools.source in sources else None
    return RuleSet(kept(whole.shared), (), kept(whole.own), tools, only_tightens=True)


def _rule_set(layers: Sequence[Layer], agent: str | None) -> RuleSet:
    shared = tuple(rule for layer in layers for rule in layer.rules)
    if agent is None:
        return RuleSet(DEFAULT_RULES + NO_AGENT_RULES + shared)
    source = f"built-in limits of agent {agent}"
    limits = CEILINGS.get(agent, {}).items()
    return RuleSet(
        DEFAULT_RULES + shared,
        tuple(Rule(key, "*", action, source, kind="ceiling") for key, action in limits),
        tuple(rule for layer in layers for rule in layer.agent_rules.get(agent, ())),
        _tool_list(layers, agent),
    )


def _listing(layers: Sequence[Layer], agent: str | None) -> Layer | None:
    """The layer whose list of the agent's tools is in force."""
    return next((layer for layer in reversed(layers) if layer.tools_of(agent) is not None), None)


def _tool_list(layers: Sequence[Layer], agent: str) -> ToolList | None:
    if (layer := _listing(layers, agent)) is None:
        return None
    return ToolList(listed_names(layer.tools_of(agent) or ()), str(layer.path))


def _scopes(layers: Sequence[Layer], agent: str | None) -> list[RuleSet]:
    """The limits that entries such as `Bash(git diff:*)` set. Like the list, they grant nothing."""
    layer = _listing(layers, agent)
    rules = layer.tool_scopes.get(agent or "") if layer else None
    return [RuleSet((DEFAULT_RULES[0], *rules), only_tightens=True)] if rules else []


def _loosens(rule: Rule, base: RuleSet) -> bool:
    """Errs towards yes, which costs the user a question and never a protection."""
    governed = [(key, *tools) for key, tools in TOOLS_BY_KEY.items() if rule.governs((key, *tools))]
    lifts = any(names[0] in _LIFTING_KEYS for names in governed)
    if lifts and rule.action == "allow" and not rule.is_blanket:
        return True
    # A key that we do not know may name another server's tools, which count as edits.
    names = [rule.key, *(name for names in governed for name in names)] + ["edit"] * (not governed)
    return any(
        STRICTNESS[other.action] > STRICTNESS[rule.action]
        and (other.governs(names) or rule.governs([other.key]))
        for other in base.shared + base.ceiling + base.own
    )
