"""C#."""

from kodine.index.languages.base import Language

CSHARP = Language(
    name="C#",
    suffixes=(".cs",),
    rules_class="kodine.index.languages.csharp.rules:CSharpRules",
    # Namespaces qualify its names, and they are the definitions' containers.
    module_path=lambda path: "",
)
