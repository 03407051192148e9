"""Makes the text files of tests hold the same bytes on every system.

On Windows, `Path.write_text` turns each newline into CRLF, and both it and `Path.read_text` use
the system's code page. Only calls made by test code change, so a fault in Kodine still shows.
"""

import functools
import sys
from pathlib import Path

TESTS = str(Path(__file__).parents[1])


def _with_defaults_for_tests(method, **defaults):
    @functools.wraps(method)
    def replacement(*arguments, **options):
        is_test = sys._getframe(1).f_code.co_filename.startswith(TESTS)
        return method(*arguments, **(defaults | options if is_test else options))

    return replacement


def use_utf8_and_plain_newlines():
    Path.write_text = _with_defaults_for_tests(Path.write_text, encoding="utf-8", newline="\n")
    Path.read_text = _with_defaults_for_tests(Path.read_text, encoding="utf-8")
