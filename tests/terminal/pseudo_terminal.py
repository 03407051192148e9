"""`kodine` on a real pseudo-terminal, with an emulator that reads its screen."""

import os
import select
import signal
import subprocess
import sys
import time
from contextlib import suppress

import pyte

from support.command import KODINE
from support.systems import needs_pty, skip_by

ENTER, TAB, ESCAPE, LEADER = "\r", "\t", "\x1b", "\x18"
QUEUE, SEARCH, CLEAR = "\x11", "\x12", "\x03"
UP, DOWN, RIGHT, LEFT, PAGE_UP, PAGE_DOWN = (f"\x1b[{c}" for c in (*"ABCD", "5~", "6~"))
# A suite started in the background ignores Ctrl-C, and its children would inherit that.
_TAKE_TERMINAL = """
import os, signal, sys
signal.signal(signal.SIGINT, signal.SIG_DFL)
os.login_tty(0)
os.execv(sys.argv[1], sys.argv[1:])
"""


class Terminal:
    def __init__(self, root, *arguments, columns=80, rows=24, **environment):
        skip_by(needs_pty)
        self.screen, self.raw = pyte.Screen(columns, rows), b""
        self._stream = pyte.ByteStream(self.screen)
        self._master, slave = os.openpty()
        self.resize(columns, rows)
        inherited = {name: value for name, value in os.environ.items() if name != "NO_COLOR"}
        self.process = subprocess.Popen(
            [sys.executable, "-IS", "-c", _TAKE_TERMINAL, KODINE, *arguments],
            cwd=root,
            env=inherited | {"TERM": "xterm-256color", "COLORTERM": "truecolor"} | environment,
            stdin=slave,
        )
        os.close(slave)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.send_signal(signal.SIGTERM)
        try:
            self.ends()
        finally:
            self.process.kill()
            os.close(self._master)

    @property
    def text(self):
        if self.screen.dirty:
            self.screen.dirty.clear()
            self._text = "\n".join(line.rstrip() for line in self.screen.display)
        return self._text

    def resize(self, columns, rows):
        import termios

        self.screen.resize(rows, columns)
        termios.tcsetwinsize(self._master, (rows, columns))

    def press(self, *keys):
        os.write(self._master, "".join(keys).encode())

    def until(self, condition):
        """The limit is there only so that a failure ends."""
        deadline = time.monotonic() + 30
        while self._read(0) or not condition():
            assert time.monotonic() < deadline, f"the screen stayed at:\n{self.text}"
            self._read(0.02)

    def shows(self, *texts, without=None):
        def is_shown():
            text = self.text
            return all(part in text for part in texts) and not (without and without in text)

        self.until(is_shown)

    def answer(self, typed, *texts):
        """Waits until a dialog with these texts listens."""
        self.shows(*texts, "then enter")
        self.press(typed, ENTER)

    def cell(self, text):
        """The first character of `text` on the screen, with its colours."""
        row, line = next(pair for pair in enumerate(self.screen.display) if text in pair[1])
        return self.screen.buffer[row][line.index(text)]

    def ends(self):
        self.until(lambda: self.process.poll() is not None)
        self._read(0)
        return self.process.returncode

    def _read(self, seconds):
        data = b""
        if select.select([self._master], [], [], seconds)[0]:
            with suppress(OSError):  # the program has closed its end
                data = os.read(self._master, 1 << 16)
        self.raw += data
        self._stream.feed(data)
        return data
