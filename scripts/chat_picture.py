"""Draws docs/images/chat.svg: the real chat on a pseudo-terminal, with a scripted model.

Run it with `.venv/bin/python scripts/chat_picture.py`.
"""

import os
import sys
import tempfile
import threading
from html import escape
from itertools import groupby
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(REPOSITORY / "tests"))

from support.command import write  # noqa: E402
from support.scripted_model import Reply  # noqa: E402
from support.stage import Stage  # noqa: E402
from terminal.pseudo_terminal import ENTER, QUEUE, TAB, Terminal  # noqa: E402

CELL_WIDTH, CELL_HEIGHT, MARGIN = 8.4, 18, 12
BACKGROUND = "#16181d"
PALETTE = {
    "default": "#d7dae0",
    "red": "#f07178",
    "green": "#98c379",
    "brown": "#e5c07b",
    "blue": "#61afef",
    "magenta": "#c678dd",
    "cyan": "#56b6c2",
    "brightblack": "#8b929e",
}
SOURCE = '''def page_count(items, per_page):
    """How many pages the items fill."""
    return len(items) // per_page
'''


def svg(screen):
    width, height = screen.columns * CELL_WIDTH, screen.lines * CELL_HEIGHT
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width + 2 * MARGIN:.0f}" '
        f'height="{height + 2 * MARGIN}" font-size="14" xml:space="preserve" '
        'font-family="DejaVu Sans Mono,Menlo,Consolas,monospace">',
        f'<rect width="100%" height="100%" rx="8" fill="{BACKGROUND}"/>',
    ]
    for row in range(screen.lines):
        cells, x = (screen.buffer[row][column] for column in range(screen.columns)), MARGIN
        y = MARGIN + row * CELL_HEIGHT
        for (fg, bold, reverse), run in groupby(cells, lambda c: (c.fg, c.bold, c.reverse)):
            text = "".join(cell.data for cell in run)
            color = PALETTE.get(fg) or PALETTE.get(fg.removeprefix("bright"), f"#{fg}")
            length = len(text) * CELL_WIDTH
            if reverse:
                size = f'width="{length:.1f}" height="{CELL_HEIGHT}"'
                parts.append(f'<rect x="{x:.1f}" y="{y}" {size} fill="{color}"/>')
            if shown := text.rstrip().replace(" ", "\N{NO-BREAK SPACE}"):
                style = f'fill="{BACKGROUND if reverse else color}"' + ' font-weight="bold"' * bold
                place = f'x="{x:.1f}" y="{y + 14}" textLength="{len(shown) * CELL_WIDTH:.1f}"'
                parts.append(f"<text {place} {style}>{escape(shown)}</text>")
            x += length
    return "\n".join([*parts, "</svg>\n"])


def picture(root):
    write(root, {"pages.py": SOURCE})
    old, new = "len(items) // per_page", "(len(items) + per_page - 1) // per_page"
    edit = ("edit_file", {"path": "pages.py", "old_string": old, "new_string": new})
    looks = [("search_files", {"pattern": "page_count"}), ("read_file", {"path": "pages.py"})]
    steered = threading.Event()
    with Stage() as model:
        model.configure()
        model.plays(
            Reply(calls=looks, stall=steered),
            Reply("`page_count` rounds **down**, so a partly filled page is lost.", calls=[edit]),
        )
        with Terminal(root, "chat", rows=31) as terminal:
            terminal.shows("ready")
            terminal.press(TAB, "The last page of results is missing. Why?", ENTER)
            terminal.until(lambda: model.turns)
            terminal.press("Keep to integers, with no math.ceil.", ENTER)
            terminal.shows("Next step")
            terminal.press("Then add a test.", QUEUE)
            terminal.shows("After this turn")
            steered.set()
            terminal.shows("then enter")
            terminal.press("y")
            terminal.shows("> y")
            return svg(terminal.screen)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        for name in [name for name in os.environ if name.startswith("XDG_")]:
            del os.environ[name]
        os.environ.update(HOME=home, OLLAMA_HOST="")
        (REPOSITORY / "docs/images/chat.svg").write_text(picture(Path(home, "shop")), "utf-8")
