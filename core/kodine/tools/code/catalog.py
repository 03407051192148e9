"""The code tools, in the order that they are listed."""

from kodine.tools.base import AnyTool
from kodine.tools.code.calculate_complexity import CalculateComplexity
from kodine.tools.code.document_symbols import DocumentSymbols
from kodine.tools.code.find_callees import FindCallees
from kodine.tools.code.find_dead_code import FindDeadCode
from kodine.tools.code.find_definition import FindDefinition
from kodine.tools.code.find_implementations import FindImplementations
from kodine.tools.code.find_references import FindReferences
from kodine.tools.code.find_symbols import FindSymbols
from kodine.tools.code.search_code import SearchCode
from kodine.tools.code.trace_call_chains import TraceCallChains

CODE_TOOLS: tuple[AnyTool, ...] = (
    SearchCode(),
    FindSymbols(),
    DocumentSymbols(),
    FindDefinition(),
    FindReferences(),
    FindImplementations(),
    FindCallees(),
    TraceCallChains(),
    CalculateComplexity(),
    FindDeadCode(),
)
