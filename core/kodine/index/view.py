"""What a tool gets from the index for one query: symbols, words and navigation."""

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any, TypeVar

from kodine.index.state.symbol_view import SymbolView

if TYPE_CHECKING:
    from kodine.index.navigation.navigator import Navigator
    from kodine.index.navigation.session import Sessions

AnswerT = TypeVar("AnswerT")


class View(SymbolView):
    """Adds navigation to a `SymbolView`. The resolver is imported only when a query needs it."""

    def __init__(self, *arguments: Any, sessions: Callable[[], Awaitable["Sessions"]]) -> None:
        super().__init__(*arguments)
        self._sessions = sessions

    async def navigate(self, work: Callable[["Navigator"], AnswerT]) -> AnswerT:
        """Runs `work` in a thread. Its answer must hold no declaration and no tree."""
        await self.finish_small_backlog()
        return await (await self._sessions()).run(self, work)
