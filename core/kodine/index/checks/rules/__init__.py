"""The conditions under which each language's mistakes are proven."""

from importlib import import_module

from kodine.index.checks.rules.base import Rules
from kodine.index.syntax.language import Language

_RULES = {
    "Python": "python:PythonRules",
    "TypeScript": "typescript:TypeScriptRules",
    "JavaScript": "typescript:JavaScriptRules",
    "Java": "java:JavaRules",
    "Go": "go:GoRules",
    "Kotlin": "others:KotlinRules",
    "C#": "others:CSharpRules",
    "PHP": "others:PhpRules",
    "Rust": "others:RustRules",
    "C": "others:CRules",
    "C++": "others:CppRules",
}


def rules_for(language: Language) -> type[Rules]:
    """A language's rules are imported only when one of its files is checked."""
    if language.name not in _RULES:
        return Rules
    module, _, name = _RULES[language.name].partition(":")
    rules: type[Rules] = getattr(import_module(f"{__name__}.{module}"), name)
    return rules
