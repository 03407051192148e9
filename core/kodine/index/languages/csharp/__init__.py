"""C#."""

from kodine.index.syntax.language import Language

CSHARP = Language(
    name="C#",
    suffixes=(".cs",),
    support_class="kodine.index.languages.csharp.support:CSharpSupport",
    testing_class="kodine.index.languages.csharp.testing:CSharpTesting",
    # Namespaces qualify its names, and they are the definitions' containers.
    module_path=lambda path: "",
)
