"""Splits a line of cmd.exe or PowerShell into statements, and notes what is not plain in it."""

import re
from dataclasses import dataclass, field

from kodine.permissions.shell.limits import Budget

_PLAIN_SEPARATORS = ("&&", "||", "|", "&", ";", "\n", "\r")
# Older programs get such a character as its nearest ASCII one, which may be a quote or a slash.
_ODD_CHARACTER = re.compile(r"[^\w\t\r\n -~]|[\u02b0-\u02ff\u01c0-\u01c3\uff00-\uffef]")
# PowerShell reads typographic quotes and dashes as the plain ones.
_TYPOGRAPHY = str.maketrans(
    dict.fromkeys("\u2018\u2019\u201a\u201b", "'")
    | dict.fromkeys("\u201c\u201d\u201e", '"')
    | dict.fromkeys("\u2013\u2014\u2015", "-")
)


@dataclass(frozen=True)
class Word:
    value: str
    """Without its quotes and escapes."""
    source: str


@dataclass
class Statement:
    """One command, with its redirections."""

    before: str
    """The separator that it follows, or nothing at the start of the line."""
    words: list[Word] = field(default_factory=list)
    redirects: list[tuple[str, Word]] = field(default_factory=list)
    after: str = ""


class Grammar:
    """The tokens of a dialect. Every line splits into them, whether it is plain or not."""

    tokens: re.Pattern[str]
    """Has the groups `space`, `separator`, `redirect` and `word`."""
    plain_word: re.Pattern[str]

    def unquoted(self, source: str) -> str:
        raise NotImplementedError

    def statements(self, line: str, budget: Budget) -> tuple[list[Statement], str | None]:
        """The statements, and the first piece of the line that is not plain, if any."""
        statements, odd, operator = [Statement("")], _ODD_CHARACTER.findall(line), ""
        for token in self.tokens.finditer(line):
            budget.spend(1)
            text, current = token[0], statements[-1]
            if token["word"]:
                odd += [] if self.plain_word.fullmatch(text) else [text]
                word = Word(self.unquoted(text), text)
                if operator:
                    current.redirects.append((operator, word))
                else:
                    current.words.append(word)
                operator = ""
            elif not token["space"]:
                odd += [operator] if operator else []
                operator = text if token["redirect"] and text[-1] in "<>" else ""
                odd += [] if self._stands_apart(token) else [text]
            if token["separator"]:
                current.after = text
                statements.append(Statement(text))
        odd += [operator] if operator else []
        odd += [
            each.before or each.after or line for each in statements if not self._is_whole(each)
        ]
        return [each for each in statements if each.words or each.redirects], next(iter(odd), None)

    def _stands_apart(self, token: re.Match[str]) -> bool:
        """Whether a separator or a redirection cannot be read as part of the word beside it."""
        if token["separator"]:
            return token[0] in _PLAIN_SEPARATORS
        before, after = token.string[: token.start()][-1:], token.string[token.end() :][:1]
        return not before.isdigit() and (token[0][-1] in "<>" or after in " \t\r\n&|;")

    def _is_whole(self, statement: Statement) -> bool:
        """Whether each `&&`, `||` and `|` has a command on both sides."""
        joined = {statement.before, statement.after} & {"&&", "||", "|"}
        return bool(statement.words) or not (joined or statement.redirects)


class CmdGrammar(Grammar):
    tokens = re.compile(
        r"""(?P<space>[ \t]+)
          | (?P<separator>&&|\|\||[&|()\r\n])
          | (?P<redirect>\d?(?:>>|>|<)(?:&\d)?)
          | (?P<word>(?:\^[\s\S]?|"[^"\r\n]*+"?|[^ \t&|()<>"^\r\n])++)""",
        re.VERBOSE,
    )
    # A program takes `\"` and `""` for a quote inside its argument, where cmd.exe does not.
    plain_word = re.compile(r"""(?!~|@|.*\\")(?:[-\w./\\:=+*?~@#,${}]|"[^"%!^]*+"(?!"))++""")

    def unquoted(self, source: str) -> str:
        return re.sub(r'\^\r?\n|\^(.?)|"([^"]*)"?', lambda p: p[1] or p[2] or "", source)


class PowerShellGrammar(Grammar):
    tokens = re.compile(
        r"""(?P<space>[^\S\r\n]+)
          | (?P<separator><\#[\s\S]*?(?:\#>|\Z)|\#[^\r\n]*|&&|\|\||[$@]?\(|[;|&){}\r\n])
          | (?P<redirect>[1-6*]?>(?:&1|>?[ \t]*\$(?i:null)\b|>?))
          | (?P<word>@'\r?\n[\s\S]*?(?:\n'@|\Z)|@"\r?\n[\s\S]*?(?:\n"@|\Z)
              |(?:`[\s\S]?|'[^']*+'?|"(?:[^"`]|`[\s\S]?)*+"?|\$\{[^}]*+\}|[^\s;|&(){}'"`])++)""",
        re.VERBOSE,
    )
    # After one dash, a dot or a colon starts another argument.
    plain_word = re.compile(
        r"""-(?!-)[-\w=]*+
          | (?!-[^-]|@) [-\w./\\:=+*?~@]++
          | (?:--[\w-]++=)? (?:'(?:[^']|'')*+'|"[^"$`]*+")""",
        re.VERBOSE,
    )

    def statements(self, line: str, budget: Budget) -> tuple[list[Statement], str | None]:
        # A backtick continues the line.
        joined = re.sub(r"`\r?\n", " ", line)
        statements, odd = super().statements(joined.translate(_TYPOGRAPHY), budget)
        # After a command, `&` starts a background job. Before one, it only calls it.
        if any(statement.after == "&" for statement in statements):
            odd = odd or "&"
        # At the start of a command, `>` is taken for its name.
        if re.search(r"(^|[;|&\r\n])\s*[1-6*]?>", re.sub("'[^']*'|\"[^\"]*\"", "x", line)):
            odd = odd or ">"
        return statements, next(iter(_ODD_CHARACTER.findall(line)), odd if joined == line else "`")

    def unquoted(self, source: str) -> str:
        def text_of(piece: re.Match[str]) -> str:
            escaped, single, double = (part or "" for part in piece.groups())
            return escaped + single.replace("''", "'") + double.replace("`", "")

        return re.sub(r"""`(.?)|'((?:[^']|'')*+)'?|"((?:[^"`]|`.)*+)"?""", text_of, source)
