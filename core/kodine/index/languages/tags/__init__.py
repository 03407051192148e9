"""The languages that are known only by their definitions and names."""

from kodine.index.syntax.language import Language

TAGGED: tuple[Language, ...] = ()
