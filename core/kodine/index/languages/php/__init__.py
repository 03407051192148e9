"""PHP."""

from kodine.index.syntax.language import Language

_BEFORE_A_DEFINITION = "|".join(
    (
        r"(?i:function|class|interface|trait|enum|case|as|public|protected|private)[\s&]+",
        r"(?i:const)\s[^;]*",
        r"""(?i:define)\s*\(\s*['"]""",
        r"[@-]method\s.*",
        r"\$(?:this->)?",
        r"\*/\s*",
    )
)


def _definition_pattern(name: str) -> str:
    return f"(?:{_BEFORE_A_DEFINITION}){name}"


PHP = Language(
    name="PHP",
    suffixes=(".php", ".phtml"),
    support_class="kodine.index.languages.php.support:PhpSupport",
    testing_class="kodine.index.languages.php.testing:PhpTesting",
    definition_pattern=_definition_pattern,
    library_folders=("/vendor/",),
    sigil="$",
)
