"""Python, also in Jupyter notebooks."""

import sys
from dataclasses import replace

from kodine.index.syntax.language import Language, any_mention, dotted_path


def _definition_pattern(name: str) -> str:
    outside_a_call = r"(?:^|[)\];:])[^(\n]*"
    gap = r"(?:[\s\\]|#.*\n)*"
    other_targets = r"(?:[\w\s\\,.*()\[\]'\x22:-]|#.*\n)*"
    forms = (
        rf"(?:def|class|type)[\s\\]+{name}",
        rf"{outside_a_call}{name}{gap}(?:,{other_targets})?=[^=]",
        rf"{name}{gap}(?:,{other_targets})?[)\]]{gap}(?:,{other_targets})?=[^=]",
        rf"{name}[ \t)]*:[ \t]*[^\s#]",
    )
    return "|".join(forms)


def _module_path(path: str) -> str:
    return dotted_path(path).removesuffix(".__init__")


PYTHON = Language(
    name="Python",
    suffixes=(".py", ".pyi", ".pyw"),
    support_class="kodine.index.languages.python.support:PythonSupport",
    testing_class="kodine.index.languages.python.testing:PythonTesting",
    definition_pattern=_definition_pattern,
    module_path=_module_path,
    library_folders=("/site-packages/", "/dist-packages/", "/third_party/typeshed/"),
    package_of=lambda name: name.partition(".")[0],
    is_standard_module=lambda name: name.partition(".")[0] in sys.stdlib_module_names,
)
NOTEBOOK = replace(
    PYTHON,
    name="Jupyter",
    suffixes=(".ipynb",),
    support_class="kodine.index.languages.python.notebooks:NotebookSupport",
    definition_pattern=any_mention,
    family=PYTHON.name,
)
