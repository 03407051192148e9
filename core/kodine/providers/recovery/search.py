"""The one recovery step of every API: finds the least change that gets a refused request through.

A refusal whose words are known gets the change that they name. For any other, each kind of item
is left out in turn, and the kind that cures it is narrowed down to the items at fault.
A refusal by a content policy only ever gets the flagged content withheld.
"""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from typing import Protocol, TypeVar

import anyio

from kodine.events import Event, EventSink
from kodine.providers.failures import RequestFailure
from kodine.providers.messages import AssistantMessage, ModelRequest
from kodine.providers.recovery.changes import Change, Changes, subjects
from kodine.providers.recovery.preparing import PreparedRequest
from kodine.providers.recovery.refusals import (
    is_against_policy,
    is_refusal,
    is_same_refusal,
    named_remedies,
)
from kodine.providers.recovery.suspects import IMAGE_KINDS, ITEM_KINDS, Suspects

Result = TypeVar("Result")

_MOST_NAMED_REMEDIES = 12
_MOST_NARROWING_TRIALS = 32
_POLICY_ADVICE = (
    "That is the service's content policy. Reword your message, or choose another model."
)


@dataclass(frozen=True)
class Cure:
    """The changes that a request needed, beyond those that it began with."""

    changes: Changes
    words: str
    """What the service said when it refused an item."""
    suspects: Suspects


class Sender(Protocol):
    """How `Recovery` makes a request with some changes."""

    async def prepare(self, request: ModelRequest, changes: Changes) -> PreparedRequest: ...

    async def send(
        self, prepared: PreparedRequest, cure: Cure | None, emit: EventSink
    ) -> AssistantMessage:
        """Sends the request for good. If it is accepted, `cure` is kept and the user is told."""

    async def try_out(self, prepared: PreparedRequest) -> None:
        """Raises `RequestFailure` unless the service accepts the request."""


class Recovery:
    """Gets the reply to one request.

    `reply` can be called again after a passing failure, such as a rate limit, and goes on from
    what it had found out.
    """

    def __init__(self, sender: Sender, request: ModelRequest, known: Changes) -> None:
        self._sender = sender
        self._request = request
        self._known = known
        self._named: Changes = frozenset()
        """The changes that refusals have asked for in words, and that did get past them."""
        self._wrong_remedies: set[Changes] = set()
        self._trials: dict[Changes, bool] = {}
        """Whether the service accepted each trial."""
        self._narrowing_trials: set[Changes] = set()
        self._words = ""
        self._has_begun = False
        """Whether the reply has begun to arrive, so that the request itself was accepted."""
        self._suspects: Suspects | None = None

    async def reply(self, emit: EventSink) -> AssistantMessage:
        """Raises the refusal that began the search if nothing cures it."""
        self._has_begun = False
        outcome = await self._reply_or_refusal(frozenset(), emit)
        if isinstance(outcome, RequestFailure):
            outcome = await self._search(outcome, emit)
        return replace(outcome, trials=sum(self._trials.values()))

    async def _search(self, refusal: RequestFailure, emit: EventSink) -> AssistantMessage:
        self._words = refusal.detail
        for group in _groups(await self._find_suspects(), refusal):
            changes = frozenset(group)
            if not await self._is_accepted(changes):
                continue
            # The service may have refused only for a moment, and then no item is at fault.
            if not is_against_policy(refusal):
                outcome = await self._reply_or_refusal(frozenset(), emit)
                if isinstance(outcome, AssistantMessage):
                    return outcome
            # A signature covers the reasoning before it, so all old reasoning goes together.
            if len(group) > 1 and any(change.kind != "reasoning" for change in group):
                changes = await self._put_back(group, changes)
            outcome = await self._reply_or_refusal(changes, emit)
            if isinstance(outcome, AssistantMessage):
                return outcome
        if is_against_policy(refusal):
            refusal.advice = _POLICY_ADVICE
        raise refusal

    async def _reply_or_refusal(
        self, changes: Changes, emit: EventSink
    ) -> AssistantMessage | RequestFailure:
        """Raises any failure that no item can have caused."""
        try:
            return await self._send(changes, emit)
        except RequestFailure as failure:
            if self._has_begun or not is_refusal(failure):
                raise
            return failure

    async def _put_back(self, items: Sequence[Change], changes: Changes) -> Changes:
        """Undoes as many of `items` as the service takes, by halves. The first are undone first."""
        middle = len(items) // 2
        for half in (items[:middle], items[middle:]):
            fewer = changes.difference(half)
            self._narrowing_trials.add(fewer)
            if fewer not in self._trials and len(self._narrowing_trials) > _MOST_NARROWING_TRIALS:
                break
            if await self._is_accepted(fewer):
                changes = fewer
            elif len(half) > 1:
                changes = await self._put_back(half, changes)
        return changes

    async def _is_accepted(self, changes: Changes) -> bool:
        """Makes a trial, of which the user sees nothing."""
        if changes not in self._trials:
            try:
                await self._with_remedies(changes, self._sender.try_out)
            except RequestFailure as failure:
                if not is_refusal(failure):
                    raise
                self._trials[changes] = False
        return self._trials.setdefault(changes, True)

    async def _send(self, changes: Changes, emit: EventSink) -> AssistantMessage:
        async def show(event: Event) -> None:
            self._has_begun = True
            await emit(event)

        async def send(prepared: PreparedRequest) -> AssistantMessage:
            cure = None
            if made := prepared.changes - self._known:
                cure = Cure(made, self._words, await self._find_suspects())
            return await self._sender.send(prepared, cure, show)

        return await self._with_remedies(changes, send)

    async def _with_remedies(
        self, changes: Changes, attempt: Callable[[PreparedRequest], Awaitable[Result]]
    ) -> Result:
        """Makes the attempt with these changes, and again with each remedy that a refusal names."""
        remedy: Changes = frozenset()
        earlier_words = ""
        tries = 0
        while True:
            made = self._known | self._named | changes | remedy
            prepared = await self._sender.prepare(self._request, made)
            try:
                result = await attempt(prepared)
            except RequestFailure as failure:
                named = await self._remedies_for(failure, prepared)
                if not (named or is_refusal(failure)):
                    raise  # A rate limit, for one, does not show whether the remedy was right.
                if remedy and (remedy in named or is_same_refusal(failure.detail, earlier_words)):
                    self._wrong_remedies.add(remedy)
                else:
                    changes = self._keep_remedy(remedy, changes)
                untried = [new for new in named if new - made and new not in self._wrong_remedies]
                if not untried or tries == _MOST_NAMED_REMEDIES:
                    raise
                remedy, earlier_words = untried[0], failure.detail
                tries += 1
                if any(change.kind in ITEM_KINDS for change in remedy):
                    self._words = self._words or failure.detail
            else:
                self._keep_remedy(remedy, changes)
                return result

    def _keep_remedy(self, remedy: Changes, changes: Changes) -> Changes:
        """Keeps a remedy that got past its refusal. Returns `changes` with it."""
        # Changing an item can make later reasoning stale, which says nothing about other attempts.
        if not (changes and subjects(remedy, "reasoning")):
            self._named |= remedy
        return changes | remedy

    async def _remedies_for(
        self, failure: RequestFailure, prepared: PreparedRequest
    ) -> list[Changes]:
        if self._has_begun or failure.kind not in ("rejected", "server", "not_found"):
            return []
        suspects = await self._find_suspects()
        return list(named_remedies(failure, prepared.request, prepared.tools, suspects))

    async def _find_suspects(self) -> Suspects:
        if self._suspects is None:
            self._suspects = await anyio.to_thread.run_sync(
                Suspects, self._request, self._known, abandon_on_cancel=True
            )
        return self._suspects


def _groups(suspects: Suspects, refusal: RequestFailure) -> list[list[Change]]:
    """The changes to try together, in the order of trying."""
    if is_against_policy(refusal):
        # Flagged content is withheld. Nothing else is varied to get it past the filter.
        return suspects.content_groups()
    kinds = ITEM_KINDS if refusal.kind == "rejected" else IMAGE_KINDS
    groups = [group for kind in kinds if (group := suspects.of_kind(kind))]
    if len(groups) > 1:
        groups.append([change for group in reversed(groups) for change in group])
    return groups
