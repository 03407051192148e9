# ruff: noqa: E501
import pytest

pytestmark = pytest.mark.anyio


async def outline(code, path):
    found = await code.call("document_symbols", file=path)
    assert "pars" not in found.text and "syntax" not in found.text
    return [hit["qualified_name"] for hit in found.data["locations"]]


async def place_of(code, path, text):
    found = (await code.call("find_definition", **code.at(path, text))).data["locations"]
    return [(hit["path"], hit["line"]) for hit in found]


async def test_macros_in_the_heads_of_declarations(code):
    code.write(
        {
            "a.c": """
                #define FMT(a, b) __attribute__((format(printf, a, b)))
                static void FMT(1, 2) say(const char *s, ...) { va_list v; va_start(v, s); }
                static void printflike(2, 3) warn(__unused int at, const char *s UNUSED, ...) { say(s); } // =say
                API(struct job *) CALL make(int UNUSED(size)) NOTHROW MALLOC(1);
                int old PROTO((int a));
                struct PACKED job { int code ALIGNED(8); void (CALLBACK *done)(int); } __packed;
                #define LAST 1
                int run(struct job *j) { FOREACH(j, all) say("" PRI(x) "", va_arg(j, char *)); return j->code; } // =say =code
            """
        }
    )
    names = ["FMT", "say", "warn", "make", "old", "job", "job.code", "job.done", "LAST", "run"]
    assert await outline(code, "a.c") == names
    await code.check("say", symbol="say")
    await code.check("code", symbol="job.code")


MEMBERS = {
    "base.h": """
        struct owner { int id; };
        #define COUNTED int refs;
        #define HEAD COUNTED struct owner *owner;
        #define FIELD(type, name) type name
        #define LINK(type) struct { struct type *next; }
        #define NEXT(item, link) ((item)->link.next) // =next
        #define HOLDER(p, type, member) ((type *)((char *)(p) - offsetof(type, member)))
        #define MEMBER pump_t *pump;
        struct pump { int x; };
    """,
    "job.h": """
        #include "base.h"
        struct job { HEAD FIELD(int, code); LINK(job) link; };
        struct other { int refs, code, link, id; struct pump *p; }; // =pump
    """,
    "a.c": """
        #include "job.h"
        int f(struct job *j, struct other *o) {
            j->refs++; // =refs
            pump(0); // ?pump
            o->refs = o->code + o->link + o->id;
            j->link.next->code = 1; // =code =link =next
            HOLDER(o, struct job, link)->refs--; // =link =refs
            list_entry(o, struct job, link); // ?link
            return NEXT(j, link)->owner->id; // =link =id
        }
    """,
}


async def test_members_that_the_macros_of_another_header_declare(code):
    code.write(MEMBERS)
    await code.check("refs", symbol="COUNTED.refs")
    await code.check("link", symbol="job.link")
    await code.check("id", symbol="owner.id")
    await code.check("next", **code.at("a.c", "next"))
    await code.check("pump", **code.at("base.h", "pump {"))
    assert await place_of(code, "a.c", "refs++") == [("base.h", 2)]
    assert await place_of(code, "a.c", "code = 1") == [("job.h", 2)]
    await code.call("rename_symbol", symbol="job.code", new_name="status")
    await code.call("rename_symbol", symbol="job.refs", new_name="users")
    for path, old, new in (
        ("base.h", "int refs;", "int users;"),
        ("job.h", "FIELD(int, code)", "FIELD(int, status)"),
        ("a.c", "next->code", "next->status"),
    ):
        expected = (
            code.files[path]
            .replace(old, new)
            .replace("j->refs", "j->users")
            .replace(")->refs", ")->users")
        )
        assert (code.root / path).read_text() == expected


LISTS = {
    "list.h": """
        #define COLORS(X) X(RED) X(BLUE)
        #define OPTIONS(X) \\
            X(width, int) \\
            X(theme, struct theme *) // ?theme
        #define COUNTER(name) static int name; static int next_##name(void) { return ++name; }
        #define HANDLER(name) void name(struct theme *given)
        struct theme { int dark; };
    """,
    "ops.h": "OP(push)\nOP(pop)\n",
    "own.h": """
        #include "list.h"
        #define SHAPES(X) X(ROUND) X(FLAT)
        #define X(name) SHAPE_##name,
        enum shape { SHAPES(X) SHAPE_COUNT };
        #undef X
        #define X(name) name,
        enum color { COLORS(X) };
        #undef X
        #define X(name, type) extern type opt_##name;
        OPTIONS(X)
        enum op {
        #define OP(name) name,
        #include "ops.h"
        };
    """,
    "a.c": """
        #include "own.h"
        COUNTER(hits)
        HANDLER(draw) { given->dark = SHAPE_FLAT + RED + pop; } // =dark =flat
        int main(void) {
            draw(opt_theme); // =theme
            return opt_theme->dark + hits + next_hits() + opt_width; // =dark =theme =next
        }
    """,
}


async def test_functions_variables_and_constants_that_macros_declare(code):
    code.write(LISTS)
    assert "SHAPE_FLAT" in await outline(code, "own.h")
    await code.check("flat", symbol="SHAPE_FLAT")
    await code.check("dark", symbol="dark")
    await code.check("theme", **code.at("a.c", "opt_theme"))
    await code.check("next", **code.at("a.c", "next_hits"))
    places = {"RED": ("list.h", 1), "pop": ("ops.h", 2), "hits +": ("a.c", 2), "draw(o": ("a.c", 3)}
    for text, place in places.items():
        assert await place_of(code, "a.c", text) == [place]
    assert "##" in await code.refusal("rename_symbol", symbol="SHAPE_FLAT", new_name="SHAPE_LOW")
    await code.call("rename_symbol", **code.at("list.h", "RED"), new_name="PINK")
    for path in ("list.h", "a.c"):
        assert (code.root / path).read_text() == code.files[path].replace("RED", "PINK")


async def test_a_declaration_that_a_macro_makes_follows_edits(code):
    code.write(LISTS)
    await code.check("next", **code.at("a.c", "next_hits"))
    moved = {"old_string": "#define COLORS", "new_string": "\n\n#define COLORS"}
    assert await place_of(code, "a.c", "RED") == [("list.h", 1)]
    await code.call("edit_file", path="list.h", **moved)
    hits = (await code.call("find_references", **code.at("a.c", "RED"))).data["locations"]
    assert ("a.c", 3, "exact") in {(hit["path"], hit["line"], hit["certainty"]) for hit in hits}


VALID = """
BEGIN_DECLS
EXPORT_SYMBOL(f)
static DEFINE_LOCK(lock);
int unused_one noinit;
TEST(suite, name) { CHECK(a, <, b); list_for_each(p, &all) { f(container_of(p, struct job, link)); } }
static const int table[] = {
#include "table.inc"
    ROWS(AS_VALUE) MORE_ROWS
};
int g(int a) { switch (a) { case 1 ... 3: FALLTHROUGH
    default: return a COMPARE 2; } }
END_DECLS
"""


@pytest.mark.parametrize("path", ["a.c", "a.cpp"])
async def test_only_what_no_macro_accounts_for_is_a_syntax_error(code, path):
    assert "syntax" not in (await code.call("write_file", path=path, content=VALID)).text
    assert "syntax" not in (await code.call("find_symbols", name="g")).text
    for number, broken in enumerate(
        (
            "int f(void) {\n  g(MAX_SIZE, 1)\n  return 1;\n}\n",
            "struct a {\n  int x\n  int y;\n};\n",
            "int f(void) {\n  if (a) {\n}\n",
            "int f(void)\nint g(void);\nint a = ;\n",
        )
    ):
        written = await code.call("write_file", path=f"{number}{path}", content=broken)
        assert "New syntax error" in written.text, broken
