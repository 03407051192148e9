"""What the terminal shows of a reply that failed partway and was asked for again."""

import pytest

from kodine.config.options import ConfigOptions
from kodine.host import open_host
from kodine_cli.chat.transcript import Transcript
from kodine_cli.turn_printers import TextPrinter, print_json_line
from support.scripted_model import Reply
from support.stage import talking

pytestmark = pytest.mark.anyio


async def test_the_chat_withdraws_it_and_run_marks_it(root, stage, capsys):
    stage.plays(Reply("Half", reasoning="Hm", cut=True), "Whole")
    async with talking(root) as talk:
        assert (await talk.say("Go")).text == "Whole"
        events = list(talk.events)

    transcript = Transcript()
    for event in events:
        transcript.apply(event)
    notice, reply = (block.text for block in transcript.blocks)
    assert "was cut off" in notice and reply == "Whole"

    async with open_host(ConfigOptions(root)) as host:
        printer = TextPrinter(host)
        for event in events:
            await printer.emit(event)
    printed = capsys.readouterr()
    assert printed.out == "Half\nWhole"
    assert printed.err.startswith("The unfinished reply above is discarded.\n")

    for event in events:
        await print_json_line(event)
    lines = capsys.readouterr().out
    assert lines.index("Half") < lines.index('"restart"') < lines.index("Whole")
