"""Java."""

import re

from kodine.index.syntax.language import Language


def _definition_pattern(name: str) -> str:
    """No name that follows a dot is being defined."""
    return rf"(?:^|[^.]|\.\.\.){name}"


def _property_names(name: str) -> list[str]:
    """Templates and mappers write `post.title` for `getTitle()`."""
    accessor = re.fullmatch(r"(?:get|set|is)([A-Z])(\w*)", name)
    return [accessor[1].lower() + accessor[2]] if accessor else []


JAVA = Language(
    name="Java",
    suffixes=(".java",),
    support_class="kodine.index.languages.java.support:JavaSupport",
    testing_class="kodine.index.languages.java.testing:JvmTesting",
    definition_pattern=_definition_pattern,
    module_path=lambda path: path.rpartition("/")[0].replace("/", "."),
    family="jvm",
    is_standard_module=lambda name: name.startswith("java."),
    library_folders=("/kodine/unpacked/",),
    template_names=_property_names,
)
