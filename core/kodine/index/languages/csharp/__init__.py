"""C#."""

from kodine.index.syntax.language import Language

CSHARP = Language(
    name="C#",
    suffixes=(".cs",),
    rules_class="kodine.index.languages.csharp.rules:CSharpRules",
    # Namespaces qualify its names, and they are the definitions' containers.
    module_path=lambda path: "",
)
