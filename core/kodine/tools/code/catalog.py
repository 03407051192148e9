"""The code tools, in the order that they are listed."""

from kodine.tools.base import AnyTool
from kodine.tools.code.document_symbols import DocumentSymbols
from kodine.tools.code.find_symbols import FindSymbols

CODE_TOOLS: tuple[AnyTool, ...] = (FindSymbols(), DocumentSymbols())
