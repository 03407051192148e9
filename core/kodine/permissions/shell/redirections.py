"""Reports what a redirection such as `> file` reads or writes."""

import re
from dataclasses import replace

from kodine.permissions.shell.descriptors import Input
from kodine.permissions.shell.effects import Touch
from kodine.permissions.shell.expansion import Argument
from kodine.permissions.shell.report import Report
from kodine.permissions.shell.syntax import Redirect
from kodine.permissions.shell.systems import names_null_device


def report_file(
    report: Report, file: Argument, redirect: Redirect, descriptor: str, folder: str
) -> None:
    """Reports the file that a redirection opens as `descriptor`."""
    text, writes = f"{redirect.operator} {redirect.target.source}", ">" in redirect.operator
    # Bash expands the word after >& a second time.
    if redirect.operator == ">&" and re.search(r"""[$`~*?\[{\\'"(]""", file.value):
        file = replace(file, known=False)
    if not file.known and not writes:
        report.unknown(text, "the file that it reads is not known")
    if writes and report.style.system.is_windows and names_null_device(file.value):
        report.unknown(text, "Git Bash would make a file of it; use /dev/null", "write")
    # Bash takes /dev/tcp for a socket.
    if (writes or file.value.startswith("/dev/")) and file.value != "/dev/null":
        report.may_do_more_than_read = True
    file = replace(file, value="./-") if file.value == "-" else file
    report.touch(Touch(file, write=writes), folder, text)
    if not writes:
        report.descriptors.note_input(descriptor, Input(file, folder))
