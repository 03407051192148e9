"""The only way to run a tool: `prepare`, ask if need be, then `execute`."""

from kodine.gate.calling import decline, run_call
from kodine.gate.executing import STALE, execute, refuse
from kodine.gate.preparing import Prepared, Refused, check, find_tool, prepare, why_off
from kodine.gate.screening import screen

__all__ = [
    "STALE",
    "Prepared",
    "Refused",
    "check",
    "decline",
    "execute",
    "find_tool",
    "prepare",
    "refuse",
    "run_call",
    "screen",
    "why_off",
]
