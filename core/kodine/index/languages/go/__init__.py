"""Go."""

from kodine.index.syntax.language import Language

# A module's own path need not hold a dot, so that alone cannot tell the standard library.
_STANDARD_PACKAGES = frozenset(
    {"archive", "bufio", "bytes", "cmp", "compress", "container", "context", "crypto", "database"}
    | {"debug", "embed", "encoding", "errors", "expvar", "flag", "fmt", "go", "hash", "html"}
    | {"image", "index", "io", "iter", "log", "maps", "math", "mime", "net", "os", "path", "plugin"}
    | {"reflect", "regexp", "runtime", "slices", "sort", "strconv", "strings", "sync", "syscall"}
    | {"testing", "text", "time", "unicode", "unique", "unsafe", "weak"}
)

GO = Language(
    name="Go",
    suffixes=(".go",),
    support_class="kodine.index.languages.go.support:GoSupport",
    testing_class="kodine.index.languages.go.testing:GoTesting",
    module_path=lambda path: path.rpartition("/")[0].replace("/", "."),
    library_folders=("/pkg/mod/", "/vendor/"),
    is_standard_module=lambda name: name.partition("/")[0] in _STANDARD_PACKAGES,
)
