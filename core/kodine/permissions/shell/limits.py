"""The bounds that keep the analysis of any line quick."""

MAX_LENGTH = 100_000
MAX_DEPTH = 24
MAX_STEPS = 10_000
TOO_DEEP = f"it is nested more than {MAX_DEPTH} deep"


class TooMuch(Exception):
    """The line is past a limit, which the message names."""


class Budget:
    """Counts work instead of time, so that a line gets the same answer on any machine."""

    def __init__(self) -> None:
        self.left = MAX_STEPS

    def spend(self, steps: int) -> None:
        self.left -= steps
        if self.left < 0:
            raise TooMuch("it has too many parts")
