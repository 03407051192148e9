"""Java."""

from kodine.index.languages.base import Language


def _definition_pattern(name: str) -> str:
    """No name that follows a dot is being defined."""
    return rf"(?:^|[^.]|\.\.\.){name}"


JAVA = Language(
    name="Java",
    suffixes=(".java",),
    rules_class="kodine.index.languages.java.rules:JavaRules",
    definition_pattern=_definition_pattern,
    module_path=lambda path: path.rpartition("/")[0].replace("/", "."),
    family="jvm",
)
