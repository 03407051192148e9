"""Files that hold a script and a template."""

from kodine.index.syntax.language import Language

COMPONENTS: tuple[Language, ...] = ()
