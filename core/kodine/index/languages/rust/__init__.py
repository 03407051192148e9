"""Rust."""

import re

from kodine.index.syntax.language import Language


def _module_path(path: str) -> str:
    """`shapes/src/round/mod.rs` is `shapes::round`."""
    bare = re.sub(r"(?:^|/)(?:mod|lib|main)\.rs$|\.rs$", "", path)
    return ".".join(part.replace("-", "_") for part in bare.split("/") if part != "src") or "crate"


RUST = Language(
    name="Rust",
    suffixes=(".rs",),
    support_class="kodine.index.languages.rust.support:RustSupport",
    testing_class="kodine.index.languages.rust.testing:RustTesting",
    library_folders=("/registry/src/", "/vendor/"),
    module_path=_module_path,
)
