"""Kotlin."""

from kodine.index.syntax.language import Language

KOTLIN = Language(
    name="Kotlin",
    suffixes=(".kt", ".kts"),
    support_class="kodine.index.languages.kotlin.support:KotlinSupport",
    testing_class="kodine.index.languages.java.testing:JvmTesting",
    module_path=lambda path: path.rpartition("/")[0].replace("/", "."),
    sigil="$",
    family="jvm",
)
