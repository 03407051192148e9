"""The languages that are read by name: their definitions are known, and no use is resolved.

To add one, list it here, describe its grammar in `grammars.py`, and write its query in `queries/`.
"""

from kodine.index.syntax.language import ANY_FAMILY, Language


def _language(name: str, suffixes: str, *links: str) -> Language:
    return Language(
        name=name,
        suffixes=tuple(suffixes.split()),
        support_class=f"kodine.index.languages.tags.grammars:{name.title()}",
        testing_class="kodine.index.languages.tags.support:TagsTesting",
        parse_problem="code that could not be parsed",
        is_read_by_name=True,
        links=links,
    )


TAGGED = (
    _language("Ruby", ".rb .rake .gemspec .ru", "c", "jvm"),
    _language("Swift", ".swift", "c"),
    _language("Scala", ".scala .sc .sbt", "jvm"),
    _language("Dart", ".dart", "c"),
    _language("Lua", ".lua", "c", ANY_FAMILY),
    _language("shell", ".sh .bash .zsh", ANY_FAMILY),
)
