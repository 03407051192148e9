import random

import pytest

from kodine.workspace.terminal_text import RedrawFilter, plain_text

pytestmark = pytest.mark.anyio


@pytest.mark.parametrize(
    ("written", "seen"),
    [
        ("\x1b]8;;file:///a\x1b\\link\x1b]8;;\x1b\\", "link"),
        ("\x1b]0;title\x07a\x1b(B\x1b[m\x1b7\x1b=b\x0f", "ab"),
        ("\x1b[38:5:1ma\x1b[2 q\x1b[?25l\x1b[>4;2m", "a"),
        ("1%\r2%\r\nnext\r\n", "2%\nnext\r\n"),
        ("1%\r2%\r", "2%"),
        ("\x1b[32m+new\x1b[m\x1b[41m\r\x1b[m\nnext", "+new\r\nnext"),
        ("working\r\x1b[K\ndone", "\ndone"),
        ("|\b/\b-\bok N\bN\n\b", "ok N\n"),
        ("\x1b]8;;never closed\nkept", "8;;never closed\nkept"),
    ],
)
def test_plain_text(written, seen):
    assert plain_text(written) == seen


def test_the_filter_changes_nothing_that_is_seen_however_the_stream_is_cut():
    draw = random.Random(1)
    for _ in range(2000):
        chunks = ["".join(draw.choices("ab\r\r\n", k=draw.randint(0, 5))) for _ in range(5)]
        redraws = RedrawFilter()
        passed = b"".join(redraws.feed(chunk.encode()) for chunk in chunks) + redraws.release()
        assert plain_text(passed.decode()) == plain_text("".join(chunks)), chunks


async def test_a_progress_line_leaves_its_last_frame_and_crowds_nothing_out(project):
    bar = r"for n in $(seq 2000); do printf '\rdownloading the file, part %s of 2000' $n; done"
    result = await project.call("run_command", {"command": f"{bar}; echo; echo warning; {bar}"})
    last = "downloading the file, part 2000 of 2000"
    assert result.data["output"] == f"{last}\nwarning\n{last}"
    assert result.data["job"] is None and "only their last state" in result.text


@pytest.mark.parametrize(
    ("written", "is_said"), [(r"a\r\tb\r\n", True), (r"a\r\nb\r\n", False), (r"\ra\n", False)]
)
async def test_text_that_a_carriage_return_hides_is_never_lost_in_silence(
    project, written, is_said
):
    result = await project.call("run_command", {"command": f"printf '{written}'"})
    assert ("`| cat -v` shows all" in result.text) == is_said


async def test_a_running_job_shows_its_present_frame(project):
    arguments = {"command": r"printf '1\r2\r3'; sleep 99", "background": True}
    result = await project.call("run_command", arguments)
    job = result.data["job"]
    while not result.data["output"]:
        result = await project.call("job", {"id": job, "timeout": 0.1})
    assert result.data["output"] == "3"
