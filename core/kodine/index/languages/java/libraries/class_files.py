"""Writes the signatures in a class file as Java source, for a library that has no sources.

The format is that of chapter 4 of the Java Virtual Machine Specification.
"""

import re
import struct
from collections.abc import Callable, Iterator
from typing import NamedTuple

_PUBLIC, _PRIVATE, _PROTECTED, _STATIC, _FINAL = 0x1, 0x2, 0x4, 0x8, 0x10
_VARARGS, _INTERFACE, _ABSTRACT, _SYNTHETIC, _ENUM = 0x80, 0x200, 0x400, 0x1000, 0x4000
_MODIFIERS = {_PUBLIC: "public", _PROTECTED: "protected", _STATIC: "static", _FINAL: "final"}
_PRIMITIVES = dict(
    zip("BCDFIJSZV", "byte char double float int long short boolean void".split(), strict=True)  # noqa: SIM905
)
_TEXT, _CLASS, _LONG, _DOUBLE = 1, 7, 5, 6
_CONSTANT_BYTES = {_LONG: 8, _DOUBLE: 8, 15: 3} | dict.fromkeys((8, 16, 19, 20), 2)
"""By tag. Text and classes are read, and any other constant takes four bytes."""
_NAME = re.compile(r"[^;<.:]*")
_IMPLIED_BASES = ("java.lang.Object", "java.lang.Record")


class _Member(NamedTuple):
    flags: int
    name: str
    signature: str
    """With type parameters if it has any, and otherwise the plain descriptor."""
    parameter_names: list[str]


def source_of_class(name: str, read: Callable[[str], bytes]) -> str:
    """The declarations of a class such as `java/util/Map`, and of the classes inside it.

    `read` gives a class file by such a name. A damaged one raises ValueError or LookupError.
    """
    package = name.rpartition("/")[0].replace("/", ".")
    head = ["// The signatures of a class file, whose source is not installed."]
    head += [f"package {package};"] if package else []
    try:
        return "\n".join([*head, *_class_lines(name, None, read), ""])
    except struct.error as error:
        raise ValueError(f"{name} is cut short") from error


class _ClassFile:
    def __init__(self, data: bytes) -> None:
        self._data, self._at = data, 8
        self._constants: dict[int, str | int] = {}
        self._read_constants()
        self.flags, _, parent = self._numbers(3)
        bases = [self._name(base) for base in (parent, *self._numbers(self._number())) if base]
        self.fields = [self._member() for _ in range(self._number())]
        self.methods = [self._member() for _ in range(self._number())]
        attributes = self._attributes()
        self.signature = self._signature(attributes) or "".join(f"L{base};" for base in bases)
        rows = struct.iter_unpack(">4H", attributes.get("InnerClasses", b"")[2:])
        self.inner_classes = [
            (self._name(outer), self._name(inner), flags)
            for inner, outer, _, flags in rows
            if outer
        ]

    def _read_constants(self) -> None:
        count, number = self._number(), 1
        while number < count:
            tag = self._take(1)[0]
            if tag == _TEXT:
                self._constants[number] = self._take(self._number()).decode(errors="replace")
            elif tag == _CLASS:
                self._constants[number] = self._number()
            else:
                self._take(_CONSTANT_BYTES.get(tag, 4))
            number += 2 if tag in (_LONG, _DOUBLE) else 1

    def _take(self, count: int) -> bytes:
        self._at += count
        return self._data[self._at - count : self._at]

    def _numbers(self, count: int) -> tuple[int, ...]:
        return struct.unpack(f">{count}H", self._take(2 * count))

    def _number(self) -> int:
        return self._numbers(1)[0]

    def _name(self, number: int) -> str:
        """A text, or the name of a class."""
        constant = self._constants[number]
        return constant if isinstance(constant, str) else str(self._constants[constant])

    def _attributes(self) -> dict[str, bytes]:
        return {
            self._name(self._number()): self._take(int.from_bytes(self._take(4)))
            for _ in range(self._number())
        }

    def _signature(self, attributes: dict[str, bytes]) -> str:
        return self._name(int.from_bytes(at)) if (at := attributes.get("Signature")) else ""

    def _member(self) -> _Member:
        flags, name, descriptor = self._numbers(3)
        attributes = self._attributes()
        rows = struct.iter_unpack(">2H", attributes.get("MethodParameters", b"")[1:])
        names = [self._name(parameter) for parameter, _ in rows if parameter]
        signature = self._signature(attributes) or self._name(descriptor)
        return _Member(flags, self._name(name), signature, names)


class _Signature:
    """Reads the types in a signature one after the other, and writes them as Java does."""

    def __init__(self, text: str) -> None:
        self._text, self._at = text, 0

    @property
    def is_done(self) -> bool:
        return self._at >= len(self._text)

    def takes(self, sign: str) -> bool:
        is_next = self._text.startswith(sign, self._at)
        self._at += is_next
        return is_next

    def type_parameters(self) -> str:
        if not self.takes("<"):
            return ""
        written = []
        while not self.takes(">"):
            name, bounds = self._word(), []
            if not name:
                raise ValueError(f"{self._text} is no signature")
            while self.takes(":"):
                bounds += [] if self._text[self._at] == ":" else [self.type()]
            bound = " & ".join(bound for bound in bounds if bound != "java.lang.Object")
            written.append(f"{name} extends {bound}" if bound else name)
        return f"<{', '.join(written)}>"

    def type(self) -> str:
        sign, self._at = self._text[self._at], self._at + 1
        if sign == "[":
            return f"{self.type()}[]"
        if sign in "+-":
            return f"? {'extends' if sign == '+' else 'super'} {self.type()}"
        if sign not in "LT":
            return "?" if sign == "*" else _PRIMITIVES[sign]
        names: list[str] = []
        arguments: list[str] = []
        while not names or self.takes("."):
            # Only the innermost class's arguments are kept.
            names, arguments = [*names, self._word()], []
            if self.takes("<"):
                while not self.takes(">"):
                    arguments.append(self.type())
        self.takes(";")
        name = re.sub(r"/|\$(?=[A-Za-z])", ".", ".".join(names))
        return f"{name}<{', '.join(arguments)}>" if arguments else name

    def _word(self) -> str:
        found = _NAME.match(self._text, self._at)
        assert found is not None
        self._at = found.end()
        return found[0]


def _class_lines(name: str, inner_flags: int | None, read: Callable[[str], bytes]) -> Iterator[str]:
    file = _ClassFile(read(name))
    flags = file.flags if inner_flags is None else inner_flags
    simple = re.split(r"/" if inner_flags is None else r"\$", name)[-1]
    signature = _Signature(file.signature)
    type_parameters, bases = signature.type_parameters(), []
    while not signature.is_done:
        bases.append(signature.type())
    kind = "interface" if flags & _INTERFACE else "enum" if flags & _ENUM else "class"
    head = f"{_modifiers(flags & ~_FINAL if kind == 'enum' else flags)}{kind} {simple}"
    head += type_parameters
    if kind == "class" and bases and bases[0] not in _IMPLIED_BASES:
        head += f" extends {bases[0]}"
    if bases[1:]:
        head += f" {'extends' if kind == 'interface' else 'implements'} {', '.join(bases[1:])}"
    yield f"{head} {{"
    fields = list(filter(_is_visible, file.fields))
    if kind == "enum":
        yield f"  {', '.join(field.name for field in fields if field.flags & _ENUM)};"
    for field in (field for field in fields if not field.flags & _ENUM):
        yield f"  {_modifiers(field.flags)}{_Signature(field.signature).type()} {field.name};"
    for method in filter(_is_visible, file.methods):
        yield f"  {_method(method, simple, kind)}"
    for outer, inner, own_flags in file.inner_classes:
        is_own = outer == name and inner.startswith(f"{name}$")
        if is_own and not own_flags & (_PRIVATE | _SYNTHETIC):
            yield from (f"  {line}" for line in _class_lines(inner, own_flags, read))
    yield "}"


def _is_visible(member: _Member) -> bool:
    is_named = member.name.isidentifier() or member.name == "<init>"
    return (
        is_named and bool(member.flags & (_PUBLIC | _PROTECTED)) and not member.flags & _SYNTHETIC
    )


def _modifiers(flags: int) -> str:
    return "".join(f"{word} " for flag, word in _MODIFIERS.items() if flags & flag)


def _method(method: _Member, owner: str, owner_kind: str) -> str:
    signature = _Signature(method.signature)
    type_parameters, types = signature.type_parameters(), []
    signature.takes("(")
    while not signature.takes(")"):
        types.append(signature.type())
    if method.flags & _VARARGS and types:
        types[-1] = types[-1].removesuffix("[]") + "..."
    names = method.parameter_names
    names = names if len(names) == len(types) else [f"arg{at}" for at in range(len(types))]
    parameters = ", ".join(map(" ".join, zip(types, names, strict=True)))
    named = owner if method.name == "<init>" else f"{signature.type()} {method.name}"
    head = f"{type_parameters} {named}({parameters})".lstrip()
    if method.flags & _ABSTRACT:
        return f"{_modifiers(method.flags)}abstract {head};"
    is_default = owner_kind == "interface" and not method.flags & _STATIC
    return f"{_modifiers(method.flags)}{'default ' * is_default}{head} {{}}"
