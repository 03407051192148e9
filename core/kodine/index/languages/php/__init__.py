"""PHP."""

from kodine.index.syntax.language import Language


def _definition_pattern(name: str) -> str:
    """Only a property of `$this` can be defined after an arrow."""
    return rf"(?:^|[^>]|this->){name}"


PHP = Language(
    name="PHP",
    suffixes=(".php", ".phtml"),
    support_class="kodine.index.languages.php.support:PhpSupport",
    testing_class="kodine.index.languages.php.testing:PhpTesting",
    definition_pattern=_definition_pattern,
    library_folders=("/vendor/",),
    sigil="$",
)
