"""Asks a process to stop, in the way that lets it clean up on this system."""

import signal
import subprocess

from support.systems import IS_WINDOWS, wine_defect

STOPPABLE = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP} if IS_WINDOWS else {}
"""Options of `Popen` with which `ask_to_stop` reaches that process alone."""
STOP_SIGNAL = signal.SIGBREAK if IS_WINDOWS else signal.SIGTERM
needs_stop_signal = wine_defect("Ctrl+Break does not reach a program")


def ask_to_stop(process):
    process.send_signal(signal.CTRL_BREAK_EVENT if IS_WINDOWS else signal.SIGTERM)
