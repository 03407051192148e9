"""The languages that are indexed. To add one, write its package and list it here."""

from kodine.index.languages.c import CPP, C
from kodine.index.languages.components import COMPONENTS
from kodine.index.languages.csharp import CSHARP
from kodine.index.languages.go import GO
from kodine.index.languages.java import JAVA
from kodine.index.languages.kotlin import KOTLIN
from kodine.index.languages.php import PHP
from kodine.index.languages.python import NOTEBOOK, PYTHON
from kodine.index.languages.rust import RUST
from kodine.index.languages.tags import TAGGED
from kodine.index.languages.typescript import JAVASCRIPT, TYPESCRIPT
from kodine.index.syntax.language import Languages

LANGUAGES = Languages(
    PYTHON,
    JAVA,
    TYPESCRIPT,
    JAVASCRIPT,
    GO,
    RUST,
    CSHARP,
    KOTLIN,
    C,
    CPP,
    PHP,
    *COMPONENTS,
    NOTEBOOK,
    *TAGGED,
)
SUFFIXES = tuple(suffix for language in LANGUAGES for suffix in language.suffixes)
LANGUAGE_NAMES = ", ".join(language.name for language in LANGUAGES)
language_of = LANGUAGES.of
