"""The shapes of a hook's entry and of a formatter's."""

from typing import Annotated

from pydantic import BeforeValidator, Discriminator, Field, Tag

from kodine.config.section import Section


class HookHandler(Section):
    """One entry of a `hooks` list, as Claude Code writes it."""

    command: str = Field(min_length=1)
    args: list[str] | None = None
    shell: str = "bash"
    """The shell for a `command` without `args`: `bash` or `powershell`."""
    timeout: float | None = Field(default=None, gt=0)
    condition: str = Field(default="", alias="if", pattern=r"^([^()\s]+(\(.*\))?)?$")
    is_async: bool = Field(default=False, alias="async")


class FormatterSettings(Section):
    command: list[str] = Field(default_factory=list)
    """The program and its arguments. It rewrites the file `$FILE`. A preset has its own."""
    extensions: list[str] = Field(default_factory=list)
    """The endings of the files that it formats, such as `.py`. A preset has its own."""
    environment: dict[str, str] = Field(default_factory=dict, repr=False)
    """Variables that the program gets, on top of the user's."""
    disabled: bool = False
    """Turns it off."""
    timeout: float = Field(default=10, gt=0, le=600)
    """Seconds that it may take over one file."""


def _spell_out_switch(entry: object) -> object:
    return {"disabled": not entry} if isinstance(entry, bool) else entry


def _form_of(value: object) -> str:
    """Picks one side of the union, so that an error is about the form that the user wrote."""
    return "[entries]" if isinstance(value, dict) else "[switch]"


_Entries = dict[str, Annotated[FormatterSettings, BeforeValidator(_spell_out_switch)]]
Formatters = Annotated[
    Annotated[bool, Tag("[switch]")] | Annotated[_Entries, Tag("[entries]")],
    Discriminator(_form_of),
]
