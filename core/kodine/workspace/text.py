"""Bytes to text and back without loss, and text made safe to show."""

import codecs
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from kodine.errors import ToolError
from kodine.workspace.recipient import mention

SNIFF_BYTES = 8192

# UTF-32 comes first, because its little-endian mark starts with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
# How a file declares its encoding, by the suffixes of the files in which that form is binding.
_DECLARATIONS = {
    (".py", ".pyi", ".rb"): rb"\A(?:.*\n)?[ \t]*(?:#|//|/\*|--|;|%).*?coding[:=]",
    (".xml", ".xsd", ".xsl"): rb"\A<\?xml[^>]*encoding=",
    (".html", ".htm"): rb"<meta[^>]*charset=",
    (".css",): rb"\A@charset",
}
_DECLARATION_BYTES = 1024
_SURROGATE = re.compile("[\ud800-\udfff]")
_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_INVISIBLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


@dataclass(frozen=True)
class Encoding:
    """UTF-8 that round-trips any other bytes, or the encoding that a file itself names."""

    name: str = "utf-8"
    mark: bytes = b""

    @classmethod
    def of(cls, data: bytes) -> "Encoding":
        return next((cls(name, mark) for mark, name in _MARKS if data.startswith(mark)), cls())

    @classmethod
    def declared_in(cls, data: bytes) -> "Encoding":
        """As `of`, but a whole file that is not UTF-8 may also name its encoding in words.

        That name is believed only if every byte survives the way to text and back.
        """
        marked = cls.of(data)
        if marked.mark or is_utf8(data) or (name := declared_name(data)) is None:
            return marked
        with suppress(ValueError):
            if data.decode(name).encode(name) == data:
                return cls(name)
        return marked

    @property
    def errors(self) -> str:
        return "surrogateescape" if self.name == "utf-8" else "surrogatepass"

    def decode(self, data: bytes) -> str:
        try:
            return data[len(self.mark) :].decode(self.name, self.errors)
        except UnicodeDecodeError as error:
            raise ToolError(
                f"The file starts like {self.name} but is damaged at byte {error.start}. "
                f"Use {mention('run_command')} to work on it."
            ) from error

    def encode(self, text: str) -> bytes:
        try:
            return self.mark + text.encode(self.name, self.errors)
        except UnicodeEncodeError as error:
            raise ToolError(
                f"The file is saved as {self.name}, which has no {text[error.start]!r}. "
                f"Write it as an escape, or convert the file with {mention('run_command')}."
            ) from error


def decode(data: bytes) -> str:
    return Encoding.declared_in(data).decode(data)


def declared_name(data: bytes, suffix: str | None = None) -> str | None:
    """Python's name for the encoding that the start of a file declares, if that extends ASCII.

    With a `suffix`, only the form that is binding in such a file counts.
    """
    forms = [form for own, form in _DECLARATIONS.items() if suffix is None or suffix in own]
    pattern = rb"""(?i)(?:%b)[ \t"']*([-\w.]+)""" % b"|".join(forms)
    if forms and (declaration := re.search(pattern, data[:_DECLARATION_BYTES])):
        with suppress(LookupError, ValueError):
            name = codecs.lookup(declaration[1].decode()).name
            return name if "a\n".encode(name) == b"a\n" else None
    return None


def is_utf8(data: bytes) -> bool:
    return data.isascii() or not has_raw_bytes(data.decode(errors="surrogateescape"))


def is_binary(data: bytes) -> bool:
    return Encoding.of(data).name == "utf-8" and b"\0" in data[:SNIFF_BYTES]


def split_lines(text: str) -> list[str]:
    """Lines with their endings. Only a line feed ends a line, as in editors and ripgrep."""
    return _LINE.findall(text)


def has_raw_bytes(text: str) -> bool:
    try:
        text.encode()
    except UnicodeEncodeError:
        return True
    return False


def scrub(text: str) -> str:
    """Valid Unicode: bytes that were not UTF-8 become U+FFFD."""
    return _SURROGATE.sub("\ufffd", text) if not text.isascii() and has_raw_bytes(text) else text


def printable(text: str) -> str:
    """Control characters spelled out, so that they cannot steer a terminal or disguise text."""
    return _INVISIBLE.sub(lambda match: ascii(match[0])[1:-1], scrub(text))


def one_line(text: str) -> str:
    return printable(text).replace("\n", "\\n")


def some(names: Sequence[str], most: int = 5) -> str:
    """The first few names, and how many more there are."""
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def fenced(text: str, language: str = "") -> str:
    """A markdown code block that nothing in `text` can end early."""
    fence = "```"
    while fence in text:
        fence *= 2
    return "\n".join([fence + language, printable(text.replace("\r\n", "\n")), fence])


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"
