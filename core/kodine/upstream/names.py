"""Tool names that every client and provider accepts."""

import hashlib
import re
from collections.abc import Sequence

# Clients put their own prefix in front, and the whole must fit in 64 characters.
LONGEST_NAME = 64 - len("mcp__kodine__")


def plain(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)


def tool_names(server: str, tools: Sequence[str]) -> dict[str, str]:
    """Our name for each of a server's own. A digest keeps cut or respelt names apart."""
    spellings = [plain(tool) for tool in tools]
    names = {}
    for tool, spelling in zip(tools, spellings, strict=True):
        name = f"{plain(server)}_{spelling}"
        if len(name) > LONGEST_NAME or (spelling != tool and spellings.count(spelling) > 1):
            digest = hashlib.sha256(ascii((server, tool)).encode()).hexdigest()[:6]
            name = f"{name[: LONGEST_NAME - 7]}_{digest}"
        names[tool] = name
    return names
