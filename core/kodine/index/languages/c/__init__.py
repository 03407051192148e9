"""C and C++, which share their rules, since a header may be either."""

from kodine.index.syntax.language import Language

_RULES = "kodine.index.languages.c.support:CSupport"
_TESTING = "kodine.index.languages.c.testing:CTesting"
# With no preprocessor, a mistake cannot be told from what a macro makes valid.
_PROBLEM = "code that could not be parsed"

C = Language(
    name="C",
    suffixes=(".c", ".h"),
    support_class=_RULES,
    testing_class=_TESTING,
    family="c",
    parse_problem=_PROBLEM,
)
CPP = Language(
    name="C++",
    suffixes=(".cc", ".cpp", ".cxx", ".hh", ".hpp", ".hxx", ".inl", ".ipp", ".tpp"),
    support_class=_RULES,
    testing_class=_TESTING,
    family="c",
    parse_problem=_PROBLEM,
)
SUFFIXES = (*C.suffixes, *CPP.suffixes)


def is_header(path: str) -> bool:
    return not path.endswith((".c", ".cc", ".cpp", ".cxx"))
