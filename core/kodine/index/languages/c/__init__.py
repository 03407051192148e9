"""C and C++, which share their rules, since a header may be either."""

from kodine.index.syntax.language import Language

_RULES = "kodine.index.languages.c.support:CSupport"
_TESTING = "kodine.index.languages.c.testing:CTesting"

C = Language(
    name="C", suffixes=(".c", ".h"), support_class=_RULES, testing_class=_TESTING, family="c"
)
CPP = Language(
    name="C++",
    suffixes=(".cc", ".cpp", ".cxx", ".hh", ".hpp", ".hxx", ".inl", ".ipp", ".tpp"),
    support_class=_RULES,
    testing_class=_TESTING,
    family="c",
)
SUFFIXES = (*C.suffixes, *CPP.suffixes)


def is_header(path: str) -> bool:
    return not path.endswith((".c", ".cc", ".cpp", ".cxx"))
