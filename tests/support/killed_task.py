"""Runs an isolated task again and again, and has it killed with SIGKILL at a chosen step.

A step is a moment before Kodine starts a program, renames or deletes a file, or opens a database.
The first run is whole, and prints its steps, each after its number. Each regular expression on
stdin then starts a run, in a fork of this process, that dies at the first step that matches. Its
exit status is printed.
"""

import json
import os
import re
import signal
import sys
from pathlib import Path

import anyio

from support.stage import talking

STEPS = ("subprocess.Popen", "os.rename", "os.remove", "shutil.rmtree", "sqlite3.connect")
taken, fatal = [], None


def note(event, arguments):
    if event in STEPS:
        step = f"{len(taken)} {event} {' '.join(map(str, arguments[:2]))}"
        if fatal and re.search(fatal, step):
            os.kill(os.getpid(), signal.SIGKILL)
        taken.append(step)


async def take_turn():
    async with talking(Path(sys.argv[1])) as talk:
        await talk.say("Go")


if __name__ == "__main__":
    # Python renames each file of bytecode that it writes, which would count as a step.
    sys.dont_write_bytecode = True
    sys.addaudithook(note)
    anyio.run(take_turn)
    print(json.dumps(taken), flush=True)
    for line in sys.stdin:
        if (child := os.fork()) == 0:
            taken, fatal = [], line.removesuffix("\n")
            anyio.run(take_turn)
            os._exit(0)
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
