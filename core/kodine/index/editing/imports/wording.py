"""Words the import statement by which one file would import a declaration of another."""

import posixpath

from kodine.index.editing.imports.go import GoImports, import_path
from kodine.index.editing.imports.jvm import JvmImports
from kodine.index.editing.imports.python import PythonImports, base_of, split_module
from kodine.index.editing.imports.specifiers import examples_of, specifier_like
from kodine.index.editing.imports.statements import Form, Imported
from kodine.index.editing.imports.web import WebImports
from kodine.index.resolver.layout import Layout
from kodine.index.syntax.declarations import CLASS_KINDS, PRIVATE, STATIC, Declaration
from kodine.index.syntax.unit import SourceUnit


def import_statement(user: SourceUnit, declaration: Declaration, layout: Layout) -> str | None:
    """The statement by which the file `user` would import a declaration of another file.

    `user` must be parsed, as by `navigator.files.parse(path)`, since the statement follows the
    style of its other imports: relative or absolute, aliases, suffixes, quotes and semicolons.
    `declaration` may be from a summary, and may be a whole module (`unit.module`) in Python and
    Go. `layout` is `navigator.files.layout`.

        from shop.prices import total
        import { total } from "@/shop/prices";
        import static shop.Prices.total;
        import "example.com/app/shop"

    In Go the statement binds the package, so the name must still be qualified.

    The answer is None if no import would do: the language is not Python, TypeScript, JavaScript,
    Java, Kotlin or Go; the declaration is a library's, a member of an object, or not exported;
    or it is in scope with no import.
    """
    home, language = declaration.unit, user.syntax.language
    if home.is_library or home.path == user.path or not language.can_use(home.syntax.language):
        return None
    if language.family == "web":
        return _for_web(user, declaration, layout)
    if user.path.endswith((".java", ".kt", ".kts")):
        return _for_jvm(user, declaration)
    if declaration.container:
        return None
    if user.path.endswith(".go"):
        return _for_go(user, declaration, layout)
    return _for_python(user, declaration, layout) if home.path.endswith((".py", ".pyi")) else None


def _for_python(user: SourceUnit, declaration: Declaration, layout: Layout) -> str | None:
    imports = PythonImports(user)
    if (module := imports.module_name(base_of(declaration.unit.path), layout)) is None:
        return None
    if declaration.kind != "module":
        return imports.word([Imported(module, declaration.name)])
    package, name = split_module(module)
    return imports.word([Imported(package, name) if package else Imported(name)]) if name else None


def _for_web(user: SourceUnit, declaration: Declaration, layout: Layout) -> str | None:
    home, name = declaration.unit, declaration.name
    if home.exports is home.scope or declaration.container:
        return None
    imports, folder = WebImports(user), posixpath.dirname(user.path)
    examples = examples_of((entry.imported.module for entry in imports.entries), folder, layout)
    form: Form = "require" if imports.is_common_js else "import"
    head = Imported(specifier_like(home.path, folder, layout, examples), form=form)
    if declaration.kind in ("interface", "type"):
        head = head._replace(is_type=any(entry.imported.is_type for entry in imports.entries))
    if name in home.exports.names:
        return imports.word([head._replace(name=name)])
    defaults = home.exports.names.get("default", ())
    if any(name in (export.original, export.name) or export is declaration for export in defaults):
        return imports.word([head._replace(name="default", alias=name)])
    return None


def _for_jvm(user: SourceUnit, declaration: Declaration) -> str | None:
    imports, package = JvmImports(user), declaration.unit.package
    is_class = declaration.kind in CLASS_KINDS
    if not package or declaration.traits & PRIVATE or declaration.kind == "module":
        return None
    if declaration.owner is None:
        if package == user.package or (imports.is_java and not is_class):
            return None
        return imports.word([Imported(package, declaration.name)])
    if not (is_class or declaration.traits & STATIC):
        return None
    module = f"{package}.{declaration.container}"
    return imports.word(
        [Imported(module, declaration.name, form="import" if is_class else "static")]
    )


def _for_go(user: SourceUnit, declaration: Declaration, layout: Layout) -> str | None:
    home = declaration.unit
    is_exported = declaration.kind == "module" or declaration.name[:1].isupper()
    if not is_exported or home.package == "main" or home.path.endswith("_test.go"):
        return None
    folder = posixpath.dirname(home.path)
    if folder == posixpath.dirname(user.path) and home.package == user.package:
        return None
    path = import_path(folder, layout)
    return GoImports(user).word([Imported(path)]) if path else None
