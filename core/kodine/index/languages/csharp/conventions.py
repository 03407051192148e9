"""C#'s keywords."""

from kodine.index.resolver.conventions import Conventions


class CSharpConventions(Conventions):
    contextual_words = frozenset(
        {"add", "alias", "annotations", "assembly", "by", "checksum", "closed", "define", "disable"}
        | {"enable", "equals", "error", "file", "from", "get", "group", "hidden", "init", "into"}
        | {"join", "line", "method", "module", "on", "param", "property", "region", "remove"}
        | {"restore", "safe", "select", "set", "type", "union", "warning", "warnings", "where"}
    )
    unlisted_keywords = frozenset(
        {"bool", "byte", "char", "decimal", "double", "float", "int", "long", "object", "sbyte"}
        | {"short", "string", "uint", "ulong", "ushort"}
    )
