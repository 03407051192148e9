"""The one recovery step of every API: finds the least change that gets a refused request through.

A refusal whose words are known gets the change that they name. For any other, each kind of item
is left out in turn, and the kind that cures it is narrowed down to the items at fault.
"""

import itertools
from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol, TypeVar

import anyio

from kodine.events import Event, EventSink
from kodine.providers.changes import Change, ChangeKind, Changes, subjects
from kodine.providers.failures import RequestFailure
from kodine.providers.messages import AssistantMessage, ModelRequest
from kodine.providers.preparing import PreparedRequest
from kodine.providers.refusals import is_refusal, is_same_refusal, named_remedies
from kodine.providers.suspects import IMAGE_KINDS, ITEM_KINDS, Suspects

Result = TypeVar("Result")

_MOST_NAMED_REMEDIES = 12
_MOST_NARROWING_TRIALS = 32
_MOST_IMAGES_TRIED_ALONE = 3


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
        self._narrowing_trials: set[Changes] = set()
        self._words = ""
        self._has_begun = False
        """Whether the reply has begun to arrive, so that the request itself was accepted."""
        self._suspects: Suspects | None = None

    async def reply(self, emit: EventSink) -> AssistantMessage:
        """Raises the refusal that began the search if nothing cures it."""
        self._has_begun = False
        try:
            return await self._send(frozenset(), emit)
        except RequestFailure as failure:
            if self._has_begun or not is_refusal(failure):
                raise
            refusal = failure
        self._words = refusal.detail
        kinds = ITEM_KINDS if refusal.kind == "rejected" else IMAGE_KINDS
        for group, may_narrow in _groups(await self._find_suspects(), kinds):
            changes = frozenset(group)
            if may_narrow and len(group) > 1 and await self._is_accepted(changes):
                changes = await self._put_back(group, changes)
            if self._trials.get(changes) is False:
                continue
            try:
                return await self._send(changes, emit)
            except RequestFailure as failure:
                if self._has_begun or not is_refusal(failure):
                    raise
                self._trials[changes] = False
        raise refusal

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
        for tries in itertools.count():
            made = self._known | self._named | changes | remedy
            prepared = await self._sender.prepare(self._request, made)
            try:
                result = await attempt(prepared)
            except RequestFailure as failure:
                named = await self._remedies_for(failure, prepared)
                if remedy and (remedy in named or is_same_refusal(failure.detail, earlier_words)):
                    self._wrong_remedies.add(remedy)
                else:
                    changes = self._keep(remedy, changes)
                untried = [new for new in named if new - made and new not in self._wrong_remedies]
                if not untried or tries == _MOST_NAMED_REMEDIES:
                    raise
                remedy, earlier_words = untried[0], failure.detail
                if any(change.kind in ITEM_KINDS for change in remedy):
                    self._words = self._words or failure.detail
            else:
                self._keep(remedy, changes)
                return result
        raise AssertionError("the count has no end")

    def _keep(self, remedy: Changes, changes: Changes) -> Changes:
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


def _groups(suspects: Suspects, kinds: Sequence[ChangeKind]) -> Iterator[tuple[list[Change], bool]]:
    """The changes to try together, and whether fewer of them might do."""
    present = [kind for kind in kinds if suspects.of_kind(kind)]
    for kind in present:
        group = suspects.of_kind(kind)
        if kind == "image" and 1 < len(group) <= _MOST_IMAGES_TRIED_ALONE:
            # A refused request costs nothing, unlike a trial that is accepted.
            yield from (([change], False) for change in reversed(group))
        # A signature covers the reasoning before it, so all old reasoning goes together.
        yield group, kind != "reasoning"
    if len(present) > 1:
        yield [change for kind in reversed(present) for change in suspects.of_kind(kind)], True
