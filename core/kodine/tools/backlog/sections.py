"""Reads and rewrites the marked sections of a task's body. All other text is kept."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from kodine.errors import ToolError

_MARK = re.compile(r"<!-- ([A-Z_:]+):(BEGIN|END) -->")
_MARKED = re.compile(r"<!-- ([A-Z_:]+):BEGIN -->(?:(?!\1:BEGIN).)*?<!-- \1:END -->", re.DOTALL)
_HEADING = re.compile(r"^## ", re.MULTILINE)
_BOX = re.compile(r"^[-*] \[([ xX])\] (?:#(\d{1,6}) )?", re.MULTILINE)


@dataclass(frozen=True)
class Section:
    heading: str
    mark: str

    def read(self, body: str) -> str:
        span = self._span(body)
        return body[span[0] : span[1]].strip("\n") if span else ""

    def write(self, body: str, text: str) -> str:
        if _MARK.search(text):
            raise ToolError("The text holds one of Backlog.md's section marks. Leave it out.")
        inner = "\n" + text.strip("\n") + "\n"
        marked = f"<!-- {self.mark}:BEGIN -->{inner}<!-- {self.mark}:END -->\n"
        gap = "\n" * self.mark.startswith("SECTION")
        if (span := self._span(body)) is None:
            return f"{body.rstrip()}\n\n## {self.heading}\n{gap}{marked}"
        head, tail = body[: span[0]], body[span[1] :]
        if head.endswith(":BEGIN -->"):
            return head + inner + tail
        return f"{head}\n{gap}{marked}" + "\n" * bool(tail) + tail

    def _span(self, body: str) -> tuple[int, int] | None:
        """Between its marks. In older files, from its heading to the next one."""
        for marked in _MARKED.finditer(body):
            if marked[1] == self.mark:
                return body.index("-->", marked.start()) + 3, body.rindex("<!--", 0, marked.end())
        outside = _MARKED.sub(lambda marked: "x" * len(marked[0]), body)
        heading = re.search(rf"(?mi)^## {self.heading}( \(Optional\))?[ \t]*$", outside)
        if heading is None:
            return None
        following = _HEADING.search(outside, heading.end())
        return heading.end(), following.start() if following else len(body)


DESCRIPTION = Section("Description", "SECTION:DESCRIPTION")
CRITERIA = Section("Acceptance Criteria", "AC")
DEFINITION_OF_DONE = Section("Definition of Done", "DOD")
PLAN = Section("Implementation Plan", "SECTION:PLAN")
NOTES = Section("Implementation Notes", "SECTION:NOTES")
SUMMARY = Section("Final Summary", "SECTION:FINAL_SUMMARY")


def without_marks(body: str) -> str:
    return re.sub(_MARK.pattern + r"\n?", "", body).strip()


def with_boxes(
    checklist: str,
    added: Sequence[str] = (),
    check: Sequence[int] = (),
    uncheck: Sequence[int] = (),
) -> str:
    """Boxes are numbered from 1 in the order that they stand, as Backlog.md numbers them."""
    checklist = "\n".join(filter(None, [checklist, *(f"- [ ] {item}" for item in added)]))
    numbers = range(1, len(_BOX.findall(checklist)) + 1)
    if unknown := [number for number in (*check, *uncheck) if number not in numbers]:
        raise ToolError(f"There is no item #{unknown[0]}: that list has {len(numbers)}.")
    counter = iter(numbers)

    def rewrite(box: re.Match[str]) -> str:
        number = next(counter)
        state = "x" if number in check else " " if number in uncheck else box[1].lower()
        return f"- [{state}] #{number} "

    return _BOX.sub(rewrite, checklist)
