# ruff: noqa: E501
"""C whose meaning depends on the build, and uses that do not spell a symbol's name."""

import pytest

from kodine.index.languages.c.parsing.conditions import holds

pytestmark = pytest.mark.anyio


async def places_of(code, path, text):
    found = (await code.call("find_definition", **code.at(path, text))).data["locations"]
    return [(hit["path"], hit["line"]) for hit in found]


def test_conditions():
    defined = {b"LEVEL": b" (1 + 1)", b"LOOP": b" LOOP", b"HAVE_GONE": None}
    held = (
        b"LEVEL * 2 == 4; HAVE_POLL && !defined(_WIN32); __GNUC__ >= 4; LIB_VERSION > 0x10L; (1 +"
    )
    failed = b"LEVEL > 2; defined HAVE_GONE; DEBUG || ENABLE_DEBUG_LOG; !__has_include(<a.h>); 0"
    assert all(holds(b"if", condition, defined) for condition in held.split(b";"))
    assert not any(holds(b"elif", condition, defined) for condition in failed.split(b";"))
    assert holds(b"ifndef", b"OTHER", defined) and holds(b"if", b"LOOP", defined)


async def test_each_build_takes_one_definition(code):
    code.write(
        {
            "os.h": """
                int os_start(void);
                #ifdef TRACING
                void trace(int level);
                #define DEPTH 9
                #else
                #define trace(level)
                #define DEPTH(unused) 1
                #endif
            """,
            "darwin/os.c": '#include "../os.h"\nint os_start(void) { return 1; }',
            "linux/os.c": '#include "../os.h"\nint os_start(void) { return 2; }',
            "trace.c": '#include "os.h"\n#ifdef TRACING\nvoid trace(int level) {}\n#endif',
            "tool.c": "int usage(void) { return 1; }\nint main(void) { return usage(); }",
            "main.c": """
                #include "os.h"
                int usage(void) { return 2; }
                int main(void) { trace(DEPTH(0)); return os_start() + usage(); } // =start =trace =usage
            """,
        }
    )
    assert await places_of(code, "main.c", "os_start") == [("linux/os.c", 2), ("darwin/os.c", 2)]
    assert await places_of(code, "main.c", "trace") == [("os.h", 6), ("trace.c", 3)]
    assert await places_of(code, "main.c", "DEPTH") == [("os.h", 7)]
    depth = await code.call("find_definition", **code.at("main.c", "DEPTH"))
    assert depth.data["notes"] == ["A build may take another definition, at os.h:4."]
    assert not (await code.call("find_definition", **code.at("main.c", "usage"))).data["notes"]
    await code.check("start", **code.at("darwin/os.c", "os_start"))
    await code.check("start", **code.at("os.h", "os_start"))
    await code.check("trace", **code.at("trace.c", "trace("))
    await code.check("usage", **code.at("main.c", "usage"))
    await code.call("rename_symbol", **code.at("linux/os.c", "os_start"), new_name="os_begin")
    await code.call("rename_symbol", **code.at("trace.c", "trace("), new_name="note")
    await code.call("rename_symbol", **code.at("tool.c", "usage"), new_name="help")
    for path, text in code.files.items():
        text = text.replace("os_start", "os_begin").replace("trace(", "note(")
        expected = text.replace("usage", "help") if path == "tool.c" else text
        assert (code.root / path).read_text() == expected


async def test_uses_through_an_alias_or_a_pasted_name(code):
    code.write(
        {
            "lib.h": """
                struct file { int size; };
                struct file *lib_open(void);
                #define open lib_open // =open
                #define JOIN(a, b) a##b
                #define HOOK(name) JOIN(hook_, name)()
                #define RUN(name) do_##name()
                #define STEPS(X) X(first) // ?first
            """,
            "a.c": """
                #include "lib.h"
                static int do_stop(void) { return 0; }
                static int do_first(void) { return 0; }
                static int hook_idle(void) { return 0; }
                static int do_nothing(void) { return 0; }
                int main(int stop) {
                    STEPS(RUN);
                    RUN(stop); // ?stop
                    HOOK(idle); // ?idle
                    return open()->size + stop; // ?open =size
                }
            """,
        }
    )
    for label, symbol in (("open", "lib_open"), ("size", "file.size"), ("stop", "do_stop")):
        await code.check(label, symbol=symbol)
    await code.check("first", symbol="do_first")
    await code.check("idle", symbol="hook_idle")
    assert await code.names("find_dead_code", file=".") == ["do_nothing"]
    assert (
        "INCOMPLETE"
        not in (await code.call("rename_symbol", symbol="lib_open", new_name="get")).text
    )
    assert "RUN(stop)" in (await code.call("rename_symbol", symbol="do_stop", new_name="end")).text


async def test_idioms_that_the_grammars_lack(code):
    code.write(
        {
            "job.h": """
                typedef struct JOB_DATA Job;
                struct JOB_DATA { int code, operator; TAILQ_ENTRY(JOB_DATA) link; }; struct other { int code, link; };
                static inline int code_of(Job *this) { return this->code + this->operator; } // =code
                #define LOG(format, rest...) printf(format, ##rest)
                #define holder(p, type) ({ const typeof(((type *)0)->link) *at = (p); (type *)at; })
                #define each_job(job) for (Job *job = 0; job; job = 0)
                #define MORE_STATES IDLE = 4, BUSY = 5,
                enum state { NEW, MORE_STATES LAST };
            """,
            "a.c": """
                #include "job.h"
                int f(Job *job) {
                    typeof(*job) copy;
                    copy.code = BUSY; // =code =busy
                    each_job(next) { next->code = 1; } // =code
                    TAILQ_REMOVE(&all, job, link); // =link
                    return holder(0, Job)->code; // =code
                }
            """,
        }
    )
    assert "pars" not in (await code.call("document_symbols", file="job.h")).text
    await code.check("code", **code.at("job.h", "code,"))
    await code.check("busy", symbol="BUSY")
    assert await places_of(code, "a.c", "link") == [("job.h", 2)]


async def test_macros_that_explode_are_given_up(code):
    doubled = [f"#define M{n}(x) M{n + 1}(x) M{n + 1}(x)" for n in range(30)]
    nested = "TWICE(" * 38 + "n" + ")" * 38
    lines = ["#define JOIN(a, b) a##b", "#define TWICE(a) JOIN(a, a)", "int n;", "void f(void) {"]
    code.write({"a.c": "\n".join([*doubled, *lines, "M0(n); // =n", f"{nested}; // ?n", "}"])})
    await code.check("n", symbol="n")


async def test_a_macro_of_a_header_names_the_locals_around_its_use(code):
    code.write(
        {
            "util.h": """
                #define FAIL() do { rc = -1; goto out; } while (0) // ?rc
                #define CHECK(x) if (!(x)) FAIL()
                #define SWAP(a, b) do { int tmp = a; a = b; b = tmp; } while (0)
                #define MAX(a, b) ((a) > (b) ? (a) : (b))
            """,
            "a.c": """
                #include "util.h"
                int run(int first, int second) {
                    int rc = 0;
                    SWAP(first, second);
                    CHECK(first);
                out:
                    return rc; // =rc
                }
                int idle(void) { int rc = 1; return rc; } // =idle
            """,
        }
    )
    await code.check("rc", **code.at("a.c", "rc = 0"))
    await code.check("idle", **code.at("a.c", "rc = 1"))
    first = code.at("a.c", "first")
    assert "body of a macro" in await code.refusal("rename_symbol", **first, new_name="tmp")
    assert "is a macro" in await code.refusal("rename_symbol", symbol="idle", new_name="MAX")
    assert "INCOMPLETE" not in (await code.call("rename_symbol", **first, new_name="a")).text
    renamed = await code.call("rename_symbol", **code.at("a.c", "rc = 0"), new_name="status")
    assert "INCOMPLETE" in renamed.text and "util.h:1" in renamed.text
