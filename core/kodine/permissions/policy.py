"""Judges needs by ordered rules, ceilings, guards, grants and the blacklist."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from kodine.permissions import blacklist
from kodine.permissions.grants import READ_ONLY_COMMANDS, Grant
from kodine.permissions.guards import guards_on
from kodine.permissions.patterns import matches
from kodine.permissions.rules import STRICTNESS, Decision, Need, Rule, Ruling

DEFAULTS = "built-in defaults"
DEFAULT_RULES = (
    Rule("*", "*", "allow", DEFAULTS),
    Rule("external_directory", "*", "ask", DEFAULTS),
    Rule("doom_loop", "*", "ask", DEFAULTS),
)
NO_AGENT_RULES = (Rule("edit", "*", "ask", DEFAULTS), Rule("bash", "*", "ask", DEFAULTS))
UNPARSED_RULE = Rule("bash", "*", "ask", DEFAULTS, kind="unanalysed")
_BY_THE_CLIENT = "the client's own approval"
_ONLY_READS = "shell.allow_read_only, as the line only reads"


@dataclass(frozen=True)
class ToolList:
    """The only tools that an agent has. It grants nothing: rules still judge each call."""

    names: tuple[str, ...]
    source: str

    def ban_on(self, names: Sequence[str]) -> Rule | None:
        if any(matches(listed, name) for listed in self.names for name in names):
            return None
        return Rule(names[0], "*", "deny", f"the tool list in {self.source}")


@dataclass(frozen=True)
class RuleSet:
    """One ordered list, in which the last match wins."""

    shared: tuple[Rule, ...]
    """The defaults, then each layer's `permission`."""
    ceiling: tuple[Rule, ...] = ()
    """A built-in agent's limits. `shared` can tighten them, and only `own` can lift them."""
    own: tuple[Rule, ...] = ()
    """The agent's own entries."""
    only_tools: ToolList | None = None
    only_tightens: bool = False
    """Set for a list that holds some layers' limits alone. It has no say in lifting a guard."""

    def rule_for(self, need: Need) -> Rule:
        if need.reach in ("unknown", "unparsed"):
            return self._rule_for_unknown(need)
        if need.reach == "any file":
            rule = self._last_match(replace(need, absolute=None, target=""))
            # Denied files are left out of the results one by one, so only a question stops it.
            return rule if rule.action == "ask" else DEFAULT_RULES[0]
        rule = self._last_match(need)
        for lookalike in need.as_lookalikes():
            other = self._last_match(lookalike)
            if not other.is_blanket:
                rule = _stricter(rule, other)
        return rule

    def last_naming(self, need: Need, names_it: Callable[[Rule], bool]) -> Rule | None:
        rules = self._governing((need.key, *need.names), self.shared + self.own)
        return next((r for r in reversed(rules) if names_it(r) and r.covers(need)), None)

    def names_as_worker(self, agent: str) -> bool:
        rule = self._last_match(Need("task", agent))
        return rule in self.own and rule.action == "allow" and not rule.is_blanket

    def switch_against(self, names: Sequence[str]) -> Rule | None:
        """The `tools` entry that turns a tool off, unless a later rule has the very same key."""
        for name in names:
            last = next((r for r in reversed(self.shared + self.own) if r.key == name), None)
            if last and last.kind == "switch":
                return last
        return None

    def live_rules(self, names: Sequence[str]) -> list[Rule]:
        """The rules that can still decide something for a tool: the last blanket one onwards."""
        own = self._governing(names, self.own)
        if any(rule.is_blanket for rule in own):
            return _from_last_blanket(own)
        shared = _from_last_blanket(self._governing(names, self.shared))
        for limit in self._governing(names, self.ceiling):
            shared = [_stricter(limit, rule) for rule in shared]
        return shared + own

    @cached_property
    def after_client_approval(self) -> "RuleSet":
        """These rules with each blanket `ask` answered. An agent's ceiling still asks."""
        return replace(
            self,
            shared=_answered(self.shared, _BY_THE_CLIENT),
            own=_answered(self.own, _BY_THE_CLIENT),
        )

    @cached_property
    def for_read_only_line(self) -> "RuleSet":
        """These rules with each blanket `ask` answered, that of an agent's ceiling too."""
        return replace(
            self,
            shared=_answered(self.shared, _ONLY_READS),
            ceiling=_answered(self.ceiling, _ONLY_READS),
            own=_answered(self.own, _ONLY_READS),
        )

    def _rule_for_unknown(self, need: Need) -> Rule:
        live = self.live_rules((need.key, *need.names))
        if all(rule.action == "allow" for rule in live):
            return UNPARSED_RULE if need.reach == "unparsed" else live[0]
        narrower = next(rule for rule in reversed(live) if rule.action != "allow")
        return replace(narrower, action="ask", kind="unanalysed")

    def _last_match(self, need: Need) -> Rule:
        names = (need.key, *need.names)

        def last(rules: tuple[Rule, ...]) -> Rule | None:
            return next((r for r in reversed(rules) if r.governs(names) and r.covers(need)), None)

        if own := last(self.own):
            return own
        shared = last(self.shared) or DEFAULT_RULES[0]
        limit = last(self.ceiling)
        return _stricter(limit, shared) if limit else shared

    @staticmethod
    def _governing(names: Sequence[str], rules: tuple[Rule, ...]) -> list[Rule]:
        return [rule for rule in rules if rule.governs(names)]


@dataclass(frozen=True)
class Policy:
    rule_sets: tuple[RuleSet, ...]
    """Each judges every need, and the strictest answer wins."""
    blacklist: tuple[Rule, ...] = ()
    config_paths: tuple[str, ...] = ()
    inherited: tuple[RuleSet, ...] = ()
    """For a sub-agent, the rules of its callers, which judge every need as well."""
    allows_read_only: bool = False
    """Whether a command line that provably only reads passes a blanket `ask`."""
    client_approves: bool = False
    """Whether the client has asked its own user about the call. See `with_client_approval`."""

    def decide(self, needs: Iterable[Need], grants: Collection[Grant] = ()) -> Decision:
        rulings = dict.fromkeys(ruling for need in needs for ruling in self._rulings(need, grants))
        return Decision(tuple(_after_grants(ruling, grants) for ruling in rulings))

    def ban_on(self, key: str, name: str, aliases: Sequence[str] = ()) -> Rule | None:
        """The rule that denies a tool whatever its arguments, if there is one."""
        # Each step of a turn asks this about every tool.
        if (tool := (key, name, *aliases)) not in self._bans:
            self._bans[tool] = self._find_ban(key, name, aliases)
        return self._bans[tool]

    @cached_property
    def _bans(self) -> dict[tuple[str, ...], Rule | None]:
        return {}

    def _find_ban(self, key: str, name: str, aliases: Sequence[str]) -> Rule | None:
        switches = (name, "lsp") if key == "lsp" else (name,)
        for rule_set in self.rule_sets + self.inherited:
            if switch := rule_set.switch_against(switches):
                return switch
            if rule_set.only_tools and (ban := rule_set.only_tools.ban_on((name, key, *aliases))):
                return ban
            live = rule_set.live_rules((key, name, *aliases))
            if all(rule.action == "deny" for rule in live):
                return live[0]
        return None

    def has_patterns_for(self, names: Sequence[str]) -> bool:
        """Whether any rule tells one target from another."""
        rule_sets = self.rule_sets + self.inherited
        return any(not r.is_blanket for rules in rule_sets for r in rules.live_rules(names))

    def with_client_approval(self) -> "Policy":
        """This policy, for a client that asks its own user before an edit or a command.

        That question answers a blanket `ask`. It does not show what a narrower rule, a guard or
        the blacklist asks about, so those still hold. Sub-agents do not inherit it, because the
        client never sees their calls.
        """
        return replace(self, client_approves=True)

    def held_to(self, other: "Policy") -> "Policy":
        return replace(self, inherited=self.inherited + other.rule_sets + other.inherited)

    def delegating_to(self, sub_agent: "Policy", name: str) -> "Policy":
        """The policy of the sub-agent `name` when this policy's agent calls it."""
        named = all(
            rule_set.names_as_worker(name)
            for rule_set in self.rule_sets
            if not rule_set.only_tightens
        )
        return replace(sub_agent, inherited=self.inherited + (() if named else self.rule_sets))

    def _rulings(self, need: Need, grants: Collection[Grant]) -> Iterator[Ruling]:
        forms = [need, *need.as_lookalikes()] if need.absolute else [need]
        guards = [guard for form in forms for guard in guards_on(form, self.config_paths)]
        for rule_set in self.rule_sets + self.inherited:
            yield Ruling(need, self._in_force(rule_set, need, grants).rule_for(need))
            for guard in () if rule_set.only_tightens else guards:
                lift = rule_set.last_naming(need, guard.is_named_by)
                if lift is None or lift.action != "allow":
                    yield Ruling(need, guard.rule)
        for rule in self.blacklist if need.words else ():
            if blacklist.find_match([rule.pattern], need.words):
                yield Ruling(need, rule)

    def _in_force(self, rule_set: RuleSet, need: Need, grants: Collection[Grant]) -> RuleSet:
        """The rules without the blanket questions that are already answered for this need."""
        if need.only_reads and (self.allows_read_only or READ_ONLY_COMMANDS in grants):
            return rule_set.for_read_only_line
        # Another server's tool has a key of its own, and "edit" among its names if it writes.
        if self.client_approves and (need.key in ("edit", "bash") or "edit" in need.names):
            return rule_set.after_client_approval
        return rule_set


def _answered(rules: tuple[Rule, ...], by: str) -> tuple[Rule, ...]:
    return tuple(
        replace(rule, action="allow", source=by)
        if rule.action == "ask" and rule.is_blanket
        else rule
        for rule in rules
    )


def _after_grants(ruling: Ruling, grants: Collection[Grant]) -> Ruling:
    grant = next((grant for grant in grants if grant.answers(ruling)), None)
    if grant is None:
        return ruling
    return Ruling(ruling.need, Rule(grant.key, grant.target, "allow", "an earlier approval"))


def _stricter(first: Rule, second: Rule) -> Rule:
    return second if STRICTNESS[second.action] > STRICTNESS[first.action] else first


def _from_last_blanket(rules: list[Rule]) -> list[Rule]:
    start = max((place for place, rule in enumerate(rules) if rule.is_blanket), default=0)
    return rules[start:]
