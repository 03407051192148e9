"""Prints text so that nothing in it can steer the terminal."""

import json
from collections.abc import Iterable

import click

from kodine.workspace.text import printable, scrub


def say(text: str) -> None:
    click.echo(printable(text.replace("\r\n", "\n")))


def complain(text: str) -> None:
    click.echo(f"kodine: {printable(text)}", err=True)


def warn_of(warnings: Iterable[str]) -> None:
    for warning in warnings:
        complain(f"warning: {warning}")


def say_json(value: object, indent: int | None = 2) -> None:
    valid = json.loads(scrub(json.dumps(value, ensure_ascii=False, default=str)))
    click.echo(json.dumps(valid, indent=indent))
