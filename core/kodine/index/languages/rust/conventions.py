"""Rust's keywords, and the members whose name a trait fixes."""

from kodine.index.languages.rust.impls import is_impl
from kodine.index.resolver.conventions import Conventions
from kodine.index.syntax.declarations import Declaration


class RustConventions(Conventions):
    contextual_words = frozenset(
        {"block", "default", "expr", "ident", "item", "lifetime", "literal", "meta", "pat", "path"}
        | {"raw", "stmt", "tt", "ty", "union", "vis"}
    )
    unlisted_keywords = frozenset(
        {"Self", "abstract", "become", "box", "crate", "do", "final", "macro", "mut", "override"}
        | {"priv", "typeof", "unsized", "virtual"}
    )

    def must_override(self, member: Declaration) -> bool:
        block = member.owner
        return block is not None and is_impl(block) and block.value is not None
