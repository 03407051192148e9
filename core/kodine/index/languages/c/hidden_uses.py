"""Lets a name be sure of its declaration, and still be a possible use of other symbols."""

from collections.abc import Sequence

from kodine.index.resolver.types import Types
from kodine.index.resolver.values import External, Resolution, Value, union

_BY_MACRO = External("<by a macro>")


def with_hidden_use(resolution: Resolution) -> Resolution:
    """For a word through which a macro uses another symbol. Its type stays known."""
    if not resolution.found:
        return resolution._replace(is_incomplete=True)
    return resolution._replace(values=(*resolution.values, _BY_MACRO))


class CTypes(Types):
    def merged(self, values: Sequence[Value]) -> Value:
        if _BY_MACRO not in values:
            return union(values)
        return union([value for value in values if value not in (_BY_MACRO, None)])
