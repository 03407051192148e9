"""Turns untrusted text into styled screen lines. Nothing in it is taken as a control or a style."""

from collections.abc import Iterable
from functools import cache, lru_cache
from io import StringIO
from typing import ClassVar

from markdown_it import MarkdownIt
from prompt_toolkit.formatted_text import StyleAndTextTuples
from rich.cells import cell_len, chop_cells, set_cell_size
from rich.console import Console, ConsoleOptions, RenderResult
from rich.markdown import CodeBlock, Heading, Markdown
from rich.style import Style
from rich.syntax import Syntax
from rich.text import Text
from rich.theme import Theme

from kodine.workspace.text import one_line, printable

Line = StyleAndTextTuples

DIM, GOOD, BAD, WARNING, ACCENT = (
    "ansibrightblack",
    "ansigreen",
    "ansired",
    "ansiyellow",
    "ansicyan",
)

_DIFF_STYLES = {"+": GOOD, "-": BAD, "@": ACCENT, " ": ""}
_ANSI = ("black", "red", "green", "yellow", "blue", "magenta", "cyan")
_ANSI_COLORS = (*_ANSI, "gray", *(f"bright{name}" for name in _ANSI), "white")
# Past this, laying out words or highlighting code would make each frame late.
_MOST_FORMATTED_CHARACTERS = 12_000
_MOST_GROWING_CODE = 2_000
_DEEPEST_NESTING = 14


def exact(text: str, width: int, style: str = "") -> list[Line]:
    """Every character, spaces included, folded at the edge."""
    return [
        [(style, piece)]
        for line in _safe(text).split("\n")
        for piece in chop_cells(line, max(width, 2)) or [""]
    ]


def prose(text: str, width: int, style: str = "") -> list[Line]:
    if len(text) > _MOST_FORMATTED_CHARACTERS:
        return exact(text, width, style)
    wrapped = Text(_safe(text)).wrap(_console(), max(width, 2))
    return [[(style, line.plain.rstrip())] for line in wrapped]


def diff(text: str, width: int) -> list[Line]:
    lines: list[Line] = []
    for line in _safe(text).rstrip("\n").split("\n"):
        sign = line[:1] if line[:1] in _DIFF_STYLES else ""
        style = _DIFF_STYLES.get(sign, "")
        # A folded part is indented, so it cannot pass for a line with another sign.
        lines += indented(exact(line.removeprefix(sign), width - 1, style), (style, sign))
    return lines


def clipped(text: str, width: int) -> str:
    text = one_line(text).replace("\t", " ")
    return text if cell_len(text) <= width else set_cell_size(text, max(width - 1, 0)) + "…"


def indented(lines: Iterable[Line], first: tuple[str, str]) -> list[Line]:
    rest = ("", " " * len(first[1]))
    return [[rest if number else first, *line] for number, line in enumerate(lines)]


def barred(lines: Iterable[Line], style: str) -> list[Line]:
    return [[(style, "│ "), *line] for line in lines]


def markdown(text: str, width: int) -> list[Line]:
    """Block by block, so that a reply which is still growing lays out only its last one."""
    source = _safe(text).split("\n")
    tokens = _parser().disable("inline").parse("\n".join(source))
    spans = [token.map for token in tokens if token.level == 0 and token.map]
    texts = ["\n".join(source[start:end]).rstrip() for start, end in spans]
    blocks = [_settled_block(block, width) for block in texts[:-1]]
    for last in texts[-1:]:
        is_open_code = last.startswith("```") and not last.endswith("```")
        is_slow = is_open_code and len(last) > _MOST_GROWING_CODE
        blocks.append(exact(last, width) if is_slow else _block(last, width))
    return [line for block in blocks for line in ([], *block)][1:]


def _block(source: str, width: int) -> list[Line]:
    """Its source, wherever formatting would lose some of its text."""
    if len(source) > _MOST_FORMATTED_CHARACTERS:
        return exact(source, width)
    document = _Markdown("", hyperlinks=False)
    document.parsed = _parser().parse(source)
    if any(token.level > _DEEPEST_NESTING for token in document.parsed):
        return exact(source, width)
    console = _console()
    rows = console.render_lines(document, console.options.update(width=max(width, 8)), pad=False)
    texts = ["".join(part.text for part in row) for row in rows]
    if "".join(texts).count("…") > source.count("…"):
        return exact(source, width)
    filled = [number for number, text in enumerate(texts) if text.strip()] or [0]
    # Markdown's own entities can spell control characters too.
    return [
        [(_style(part.style), one_line(part.text)) for part in row]
        for row in rows[filled[0] : filled[-1] + 1]
    ]


_settled_block = lru_cache(maxsize=8192)(_block)


class _Code(CodeBlock):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        code = str(self.text).rstrip()
        yield Syntax(code, self.lexer_name, theme="ansi_dark", word_wrap=True, padding=(0, 0, 0, 2))


class _Heading(Heading):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        yield self.text


class _Markdown(Markdown):
    elements: ClassVar = Markdown.elements | {
        "fence": _Code,
        "code_block": _Code,
        "heading_open": _Heading,
    }


def _parser() -> MarkdownIt:
    """Without the parts of markdown that would hide text."""
    parser = MarkdownIt("commonmark", {"html": False})
    return parser.enable(["table", "strikethrough"]).disable(["image", "reference"])


@cache
def _console() -> Console:
    styles = {"markdown.code": "cyan", "markdown.h2": "bold magenta", "markdown.h3": "bold"}
    return Console(file=StringIO(), theme=Theme(styles), markup=False, emoji=False)


def _style(style: Style | None) -> str:
    if style is None:
        return ""
    words = [name for name in ("bold", "italic", "underline", "strike") if getattr(style, name)]
    if style.color and style.color.number is not None and style.color.number < len(_ANSI_COLORS):
        words.append(f"ansi{_ANSI_COLORS[style.color.number]}")
    elif style.dim:
        words.append(DIM)
    return " ".join(words)


def _safe(text: str) -> str:
    return printable(text.replace("\r\n", "\n")).expandtabs(4)
