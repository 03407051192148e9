import random

import pytest
from rich.cells import cell_len

from kodine_cli.chat import lines

PIECES = (
    *("\x1b[2J", "\x9b", "\r", "\x08", "\u202e", "&#x202e;", "&#13;", "\udc80", "\t", "漢", "\n"),
    *("\n\n", "```", "> ", "- ", "**", "`", "|", "[a](b)", "# ", "word " * 5, "w" * 50),
)


def texts(drawn):
    return ["".join(text for _, text in line) for line in drawn]


@pytest.mark.parametrize("draw", [lines.exact, lines.prose, lines.diff, lines.markdown])
def test_no_control_character_reaches_the_screen(draw):
    chance = random.Random(8)
    for _ in range(100):
        shown = texts(draw("".join(chance.choices(PIECES, k=12)), 40))
        assert all(line.isprintable() for line in shown)
        assert draw is lines.markdown or all(cell_len(line) <= 40 for line in shown)


@pytest.mark.parametrize(
    "source",
    [
        "> " * 30 + "END",
        "|a|b|\n|-|-|\n|" + "w" * 100 + "END|x|",
        "<!-- END -->",
        "[name]: END",
        "[a](END)",
        "![a](END)",
        "```\n" + "w" * 100 + "END",
    ],
)
def test_markdown_hides_no_text(source):
    assert "END" in "".join(texts(lines.markdown(source, 40)))
