"""Reads what a person types at an approval: the letter of an answer, or a reason to refuse."""

import re

_LETTERS = {"yes": "y", "no": "n", "always": "a", "conversation": "c", "read": "r"}
_AGREEMENT = re.compile(r"(y|ye[aps]h?|ok|okay|sure|allow|approve)\b", re.IGNORECASE)


def letter_of(typed: str) -> str:
    """`Y` and `yes` give `y`. Other text is only put in lower case."""
    word = typed.strip().lower()
    return _LETTERS.get(word, word)


def is_reason(typed: str) -> bool:
    """Whether the text refuses the call and says why.

    Text that opens with a yes, such as "yes, but test it", is neither an approval nor a refusal.
    """
    return len(letter_of(typed)) > 1 and not _AGREEMENT.match(typed.strip())
