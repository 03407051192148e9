"""The `describe` and `it` blocks of Jest, Vitest, Mocha, Playwright and Node's own runner."""

import re

from tree_sitter import Node

from kodine.index.languages.typescript.frameworks.base import Title, WebFramework
from kodine.index.syntax.binder import first_part
from kodine.index.syntax.unit import SourceUnit
from kodine.workspace.text import shorten

_BLOCK = re.compile(rb"(?:test\.)?([fx]?(?:describe|it|test)|suite|context|specify|bench)[.(]")
_HOOK = re.compile(rb"(?:test\.)?((?:before|after)(?:Each|All)?)\(")
_MAX_TITLE = 100


class TestBlocks(WebFramework):
    def callback_title(self, unit: SourceUnit, call: Node) -> Title | None:
        data, listed = unit.source.data, call.child_by_field_name("arguments")
        if listed is not None and (hook := _HOOK.match(data, call.start_byte)):
            return (
                Title(f"{hook[1].decode()}()", listed, call)
                if hook.end() > listed.start_byte
                else None
            )
        block, title = _BLOCK.match(data, call.start_byte), first_part(listed)
        if block is None or title is None or "function" in title.type:
            return None
        is_quoted = title.type in ("string", "template_string")
        if block[1] in (b"context", b"suite") and (not is_quoted or block[0].endswith(b".")):
            return None
        # With its call around it, a title is never taken for the symbol that it is a test of.
        text = shorten(" ".join(unit.source.text(title).split()), _MAX_TITLE)
        return Title(f"{block[1].decode()}({text})", title if is_quoted else listed or title, call)
