"""The plain data that is stored for each word of a file. It is cheap to import."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

Role = Literal["call", "use", "write", "import", "declaration", "text", "comment"]
"""`text` is a mention in a string."""
Form = Literal["name", "local", "string", "prose", "comment", "syntax"]
"""A `local` names a variable or a parameter of its own function, which is left unresolved. A
`string` is just the name, or holds it as code does. `prose` is any other text. `syntax` is a
keyword, a label, or a part of a longer name, and so refers to nothing."""

Key = tuple[str, int]
"""Names a declaration by its file and its number in that file's summary.

A local, or a declaration of a stub, has a negative number: minus one, less its offset.
"""

# The flags of a Usage. They are plain numbers, since the stored form must be.
IS_INCOMPLETE = 1
"""It may refer to something else as well, since a type is unknown."""
IS_MEMBER = 2
"""It follows a receiver, or may have one that is not written."""
IS_AMBIGUOUS = 4
"""It is not known which of its targets is meant, or whether the one target is."""
IS_NOT_VIRTUAL = 8
"""No override can run in its place, as after `super` or in `Base.method(self)`."""
IN_ANNOTATION = 16
"""It stands in a type annotation of a function, which nothing reads at run time."""
IN_PROGRAM_ONLY = 32
"""It runs only if its file is run as a program."""
IN_ONE_WORD_STRING = 64
"""It stands in a string with no space in it, such as a name or a path."""

CLASSES, USES = "<classes>", "<uses>"
"""In place of a word: the file's list of `Subclass`, and its list of `Used`."""


class Target(NamedTuple):
    """A declaration that a name refers to."""

    key: Key
    owner: Key | None = None
    """The class that it is a member of."""
    overridden: tuple[Key, ...] | None = ()
    """The members that it overrides, stubs aside. None where types are related by their shape."""
    is_in_shape: bool = False
    """A class can fit its owner without saying so."""
    may_be_joined: bool = False
    """A member of another base can take its place in a class that has both."""


class Usage(NamedTuple):
    """What a word does at some places of a file."""

    form: Form
    role: Role = "text"
    flags: int = 0
    targets: tuple[Target, ...] = ()
    constructors: tuple[Key, ...] = ()
    """Those that run, if it calls a class."""
    may_be: int = 0
    """The value of the `MayBe` that it is not proven to differ from."""
    receiver_word: str = ""
    """The word before it, if it is in doubt."""
    library_receiver: tuple[str, bool] | None = None
    """The name of what it is a member of, if that is a library's; and whether it is an instance."""
    receivers: tuple[tuple[Key, bool], ...] = ()
    """For a method, each class that its receiver may have, and whether only that class's bases
    count. Empty if any of them is unknown."""
    declares: Key | None = None
    variable: tuple[Key, ...] | None = None
    """In a shorthand such as `{x}`, those of its targets that are not the member."""
    imported: tuple[str, ...] | None = None
    """In the path of an import that may take a default export unseen: the files that it leads to,
    which are none if the import is lost."""

    @property
    def keys(self) -> list[Key]:
        return [target.key for target in self.targets]


LOCAL, SYNTAX, COMMENT = Usage("local", "use"), Usage("syntax"), Usage("comment", "comment")

Group = tuple[Usage, Sequence[int]]
"""A usage, and the offset and then the line of each place that has it."""


class Subclass(NamedTuple):
    """A class that has bases."""

    key: Key
    name: str
    is_local: bool
    """It is declared inside a function, so no other file can name it."""
    bases: tuple[Key, ...]
    written: tuple[Key, ...]
    """What its list of bases names, with type aliases left as they are."""
    lineage: tuple[Key, ...]
    """All its ancestors but stubs, if it has several bases."""


class Used(NamedTuple):
    """A symbol of another file that a file surely uses, or another file that it imports."""

    path: str
    qualified_name: str
    """Empty for an import of the file."""
