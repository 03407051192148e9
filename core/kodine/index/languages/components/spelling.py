"""The ways in which a Vue template may spell one name."""

import re


def camel_case(name: str) -> str:
    """`userCard` for `user-card`."""
    return re.sub(r"-(\w)", lambda found: found[1].upper(), name)


def pascal_case(name: str) -> str:
    """`UserCard` for `user-card`."""
    joined = camel_case(name)
    return joined[:1].upper() + joined[1:]


def kebab_case(name: str) -> str:
    """`user-card` for `UserCard`. Each capital starts a word, so `camel_case` undoes it."""
    return re.sub(r"\B([A-Z])", r"-\1", name).lower()


def lower_first(name: str) -> str:
    return name[:1].lower() + name[1:]
