"""What one turn has cost so far, and what it may cost."""

from dataclasses import dataclass, field


@dataclass
class Budget:
    """One agent's share of a turn, in US dollars. A sub-agent also spends from its caller's."""

    above: "Budget | None" = None
    limit: float | None = None
    spent: float = 0.0
    unpriced: set[str] = field(default_factory=set)
    """The models without a price that the user has been told of."""

    def chain(self) -> list["Budget"]:
        """This budget, then each one above it."""
        return [self, *self.above.chain()] if self.above else [self]

    def charge(self, cost: float) -> None:
        for budget in self.chain():
            budget.spent += cost

    @property
    def has_limit(self) -> bool:
        return any(budget.limit is not None for budget in self.chain())

    @property
    def is_used_up(self) -> bool:
        """Whether its own limit is reached, whatever those above it allow."""
        return self.limit is not None and self.spent >= self.limit

    @property
    def allows_more(self) -> bool:
        return not any(budget.is_used_up for budget in self.chain())
