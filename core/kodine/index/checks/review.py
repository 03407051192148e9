"""The way into this package: the review of a change, and that of files as they are."""

from collections.abc import Callable, Iterable, Sequence
from posixpath import splitext
from typing import TYPE_CHECKING

from kodine.index.checks.damage import Damage, damage_to
from kodine.index.checks.data_files import is_data_file, new_data_fault
from kodine.index.checks.findings import KIND_WORDS, WHOLE_FILE, Finding
from kodine.index.deadline import Deadline
from kodine.index.languages import LANGUAGES
from kodine.index.resolver.conventions import Fault
from kodine.index.syntax.generated import looks_generated
from kodine.index.syntax.parsing import UnparsableError
from kodine.workspace.system import pathnames

if TYPE_CHECKING:
    from kodine.index.checks.change import ChangeCheck
    from kodine.index.editing.drafts import Contents
    from kodine.index.navigation.navigator import Navigator
    from kodine.index.view import View


def is_inspected(path: str) -> bool:
    """Whether any mistake but a syntax error can be proven in one state of this file."""
    from kodine.index.checks.rules import rules_for

    language = LANGUAGES.of(path)
    return language is not None and bool(rules_for(language).kinds)


def checks_left_out(paths: Iterable[str]) -> list[str]:
    """A sentence for each language of these files in which some kinds of mistake are not sought."""
    from kodine.index.checks.rules import rules_for

    notes = []
    for language in dict.fromkeys(filter(None, map(LANGUAGES.of, sorted(paths)))):
        rules = rules_for(language)
        left_out = [words for kind, words in KIND_WORDS.items() if kind not in rules.kinds]
        if left_out := [*left_out, *filter(None, [rules.limit])]:
            notes.append(f"Not checked in {language.name}: {', '.join(left_out)}.")
    return notes


class Review:
    """What one change has broken. Call `compare`, and then `search` if it `needs_index`.

    Its results are filled in as the work goes on, so that a deadline loses nothing. Paths are
    relative to the root. `whole` names files in which old mistakes are wanted too.
    """

    def __init__(
        self,
        before: "Contents",
        after: "Contents",
        may_read: Callable[[str], bool],
        whole: Sequence[str] = (),
    ) -> None:
        self._before, self._after, self._may_read, self._whole = before, after, may_read, whole
        self._damages: dict[str, Damage] = {}
        self._check: ChangeCheck | None = None
        self._in_whole_files: list[Finding] = []
        self._has_unread_files = False
        self.faults: list[tuple[str, Fault]] = []
        """The new syntax errors."""
        self.unchecked: dict[str, list[str]] = {}
        """By the reason, the files that could not be read."""
        self.generated: list[str] = []
        """The changed files whose names and calls are not judged, since a program wrote them."""
        self.misread: set[str] = set()
        """Those of `whole` that were not judged, since they are generated or partly unparsed."""
        self.is_compared = self.is_searched = False

    @property
    def needs_index(self) -> bool:
        return any(d.unit is not None or self._after[p] is None for p, d in self._damages.items())

    @property
    def changed_names(self) -> list[str]:
        """Those whose uses in other files are sought."""
        return sorted({n for d in self._damages.values() for n in (*d.removed, *d.narrowed)})

    @property
    def findings(self) -> list[Finding]:
        """Without those that would tell of a file which may not be read."""
        return [finding for finding in self._found if self._may_show(finding)]

    @property
    def has_hidden_findings(self) -> bool:
        return not all(map(self._may_show, self._found))

    @property
    def _found(self) -> list[Finding]:
        found = [*(self._check.found if self._check else ()), *self._in_whole_files]
        # What is missing may be in a file that an unfinished index had no time to read.
        return [f for f in found if f.kind == "removed" or not self._has_unread_files]

    def compare(self, deadline: Deadline) -> None:
        """Looks at each file by itself. It blocks."""
        for path, after in self._after.items():
            if deadline.should_skip():
                return
            try:
                self._compare_file(path, self._before[path], after)
            except UnparsableError as error:
                self.unchecked.setdefault(str(error), []).append(path)
        self.is_compared = True

    async def search(self, view: "View") -> None:
        """Resolves what the change can have affected. It is a question for `Index.ask`."""
        self.is_searched = False
        has_searched = await view.navigate(self._search)
        # Each finding says that something is nowhere, as does a search that finds no user.
        view.is_negative = has_searched or bool(self._found)
        self.is_searched = view.is_complete
        self._has_unread_files = bool(view.unread)

    def _compare_file(self, path: str, before: bytes | None, after: bytes | None) -> None:
        if before == after:
            return
        origin = self._origin_of(path)
        is_data = is_data_file(path)
        if after and is_data and (fault := new_data_fault(path, before or origin, after)):
            self.faults.append((path, fault))
            return
        language = LANGUAGES.of_content(path, before if after is None else after)
        # Where a language is read by name, neither an error nor a lost definition can be proven.
        if language is not None and not language.is_read_by_name:
            damage = self._damages[path] = damage_to(path, before, after, origin)
            self.faults += [(path, fault) for fault in damage.faults]
            if damage.unit is not None:
                text = damage.unit.source.data.decode(errors="replace")
                self.generated += [path] if looks_generated(path, text) else []

    def _origin_of(self, path: str) -> bytes | None:
        """For a new file, the content of a deleted one that had most of its lines."""
        if self._before[path] is not None:
            return None
        lines = set((self._after[path] or b"").splitlines())
        for other, data in self._before.items():
            is_deleted = self._after[other] is None and splitext(other)[1] == splitext(path)[1]
            if data and is_deleted and 2 * len(lines & set(data.splitlines())) > len(lines):
                return data
        return None

    def _search(self, navigator: "Navigator") -> bool:
        from kodine.index.checks.change import ChangeCheck
        from kodine.index.checks.inspection import can_be_judged, concluded, inspect

        check = ChangeCheck(navigator, self._before, self._after, self._damages, self._may_read)
        self._check, self._in_whole_files = check, []
        check.run()
        for done, path in enumerate(self._whole):
            navigator.finder.deadline.progress = done, len(self._whole)
            if navigator.is_out_of_time:
                break
            if (unit := check.now.files.parse(path)) is None or not can_be_judged(unit):
                self.misread.add(path)
            else:
                taken = {finding.site for finding in self._found}
                found = [f for f in inspect(check.now, unit, WHOLE_FILE) if f.site not in taken]
                self._in_whole_files += concluded(check.now, unit, found, self._may_read, {})
        return check.has_searched

    def _may_show(self, finding: Finding) -> bool:
        own = (path for path in finding.sources if not pathnames.isabs(path))
        return all(map(self._may_read, (finding.site.path, *own)))
