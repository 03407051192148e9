"""Builds each agent's Policy from the layers, and tells which project rules loosen one."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from kodine.config.layers import Layer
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
    imported: RuleSet | None = None
    """The rules that were written for other programs."""

    def for_agent(self, agent: str | None) -> Policy:
        folders = list(dict.fromkeys(layer.folder for layer in self.layers if layer.folder))
        folders.sort(key=lambda folder: len(folder.parts))
        untrusted = [folder for folder in folders if folder not in self.trusted]
        # One untrusted folder must not undo what another one tightens, so each is also left alone.
        choices = [untrusted, [], *([folder] for folder in untrusted)]
        rule_sets = [_rule_set(self._of([*self.trusted, *chosen]), agent) for chosen in choices]
        # An agent's own entry at the top would otherwise beat the rules of a subfolder.
        rule_sets += (_limits(self._of([folder]), agent) for folder in folders[1:])
        rule_sets += (_limits([*self._of([]), *own], agent) for own in self.neighbours if own)
        if self.imported:
            rule_sets.append(self.imported)
        return Policy(
            tuple(dict.fromkeys(rule_sets)),
            self.blacklist,
            self.config_paths,
            allows_read_only=self.allows_read_only,
        )

    def _of(self, folders: Sequence[Path]) -> list[Layer]:
        """The user's own layers, and those of these folders."""
        return [layer for layer in self.layers if layer.folder in (None, *folders)]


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
            if agent and base.only_tools and (listed := _tool_list([layer], agent)):
                wider = not set(listed.names) <= set(base.only_tools.names)
                yield ProjectRule(f"tools {list(listed.names)}{owner} in {layer.path}", wider)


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


def _tool_list(layers: Sequence[Layer], agent: str) -> ToolList | None:
    for layer in reversed(layers):
        tools = layer.content.get("agent", {}).get(agent, {}).get("tools")
        if isinstance(tools, list):
            return ToolList(tuple(tools), str(layer.path))
    return None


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
