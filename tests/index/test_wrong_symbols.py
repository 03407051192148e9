"""Names that look like keywords, overloads with unknown types, and lost default exports."""

import re

import pytest

pytestmark = pytest.mark.anyio

# For each language: words that are keywords only in some places, and a source that uses one as a
# field, a parameter and a loop variable. `Kind.run` is called through each.
SOFT_KEYWORDS = {
    "a.cs": (
        "type field method file from select where value async record init get set alias "
        "when scoped partial global property param required yield on by into group",
        """
        class Kind { public void run() {} }
        class Holder {
          internal Kind WORD;
          void a(Holder h) { h.WORD.run(); } // =f =r
          void b(Kind WORD) { WORD.run(); } // =r
          void c(Kind[] all) { foreach (var WORD in all) WORD.run(); } // =r
          void d() { var WORD = new Kind(); WORD.run(); } // =r
          void e(Kind[] all) { System.Array.Exists(all, WORD => WORD == null); }
          Holder g() { return new Holder { WORD = null }; } // =f
        }
        """,
    ),
    "a.kt": (
        "field file property param value data open get set by where inner actual expect init "
        "operator receiver delegate annotation out lateinit sealed infix internal "
        "private override suspend",
        """
        class Kind {
          fun run() {}
        }
        class Holder(val WORD: Kind) {
          fun a(h: Holder) { h.WORD.run() } // =f =r
          fun b(WORD: Kind) { WORD.run() } // =r
          fun c(all: List<Kind>) { for (WORD in all) WORD.run() } // =r
        }
        """,
    ),
    "a.ts": (
        "type get set async from as module namespace declare readonly any string number "
        "object symbol override abstract using satisfies accessor",
        """
        class Kind { run() {} }
        class Holder {
          WORD: Kind;
          a(h: Holder) { h.WORD.run(); } // =f =r
          b(WORD: Kind) { return WORD.run(); } // =r
          c(all: Kind[]) { for (const WORD of all) WORD.run(); } // =r
        }
        """,
    ),
    "a.py": (
        "type match case print exec",
        """
        class Kind:
            def run(self): ...
        class Holder:
            WORD: Kind
            def a(self, h: "Holder"): h.WORD.run()  # =f =r
            def b(self, WORD: Kind): WORD.run()  # =r
            def c(self, all: list[Kind]):
                for WORD in all: WORD.run()  # =r
        """,
    ),
    "A.java": (
        "record module open with to sealed yield when exports requires permits",
        """
        class Kind { void run() {} }
        class Holder {
          Kind WORD;
          void a(Holder h) { h.WORD.run(); } // =f =r
          void b(Kind WORD) { WORD.run(); } // =r
          void c(Kind[] all) { for (var WORD : all) WORD.run(); } // =r
        }
        """,
    ),
    "a.go": (
        "new make len string any",
        """
        package a
        type Kind struct{}
        func (Kind) run() {}
        type Holder struct{ WORD Kind }
        func a(h Holder) { h.WORD.run() } // =f =r
        func b(WORD Kind) { WORD.run() } // =r
        func c(all []Kind) { for _, WORD := range all { WORD.run() } } // =r
        """,
    ),
    "a.rs": (
        "default union raw gen auto safe str bool",
        """
        struct Kind;
        impl Kind { fn run(&self) {} }
        struct Holder { WORD: Kind }
        fn a(h: Holder) { h.WORD.run(); } // =f =r
        fn b(WORD: Kind) { WORD.run(); } // =r
        fn c(all: Vec<Kind>) { for WORD in all { WORD.run(); } } // =r
        """,
    ),
    "a.cpp": (
        "final override module import",
        """
        struct Kind { void run() {} };
        struct Holder { Kind WORD; };
        void a(Holder h) { h.WORD.run(); } // =f =r
        void b(Kind WORD) { WORD.run(); } // =r
        void c(std::vector<Kind> all) { for (auto WORD : all) WORD.run(); } // =r
        """,
    ),
}


@pytest.mark.parametrize("path", SOFT_KEYWORDS)
async def test_a_contextual_keyword_is_a_name_like_any_other(code, path):
    words, source = SOFT_KEYWORDS[path]
    stem, _, suffix = path.partition(".")
    for word in words.split():
        text = re.sub(r"Kind|Holder|=[fr]\b|(?<=func )[abc]", rf"\g<0>_{word}", source)
        code.write({f"{stem}_{word}.{suffix}": text.replace("WORD", word)})
    for word in words.split():
        await code.check(f"f_{word}", symbol=f"Holder_{word}.{word}")
        await code.check(f"r_{word}", symbol=f"Kind_{word}.run")


async def test_a_field_called_type_is_renamed_and_not_its_class(code):
    source = "class Kind {}\nclass H { internal Kind type; object F(H h) { return h.type; } }"
    code.write({"a.cs": source})
    await code.call("rename_symbol", **code.at("a.cs", "type;"), new_name="sort")
    assert (code.root / "a.cs").read_text() == source.replace("type", "sort")


async def test_an_unknown_type_leaves_every_cpp_overload_possible(code):
    code.write(
        {
            "a.cpp": """
                struct R {
                  void put(const std::string& text);
                  void put(long long number);
                  template <class T> void any(T value);
                  void any(long number);
                  void at(time_t moment);
                  void at(const std::string& name);
                };
                void f(R r, time_t t, pid_t p, std::size_t s, std::int64_t i, std::string text) {
                  r.put(t); // ?s ?n
                  r.put(p); // ?s ?n
                  r.put((off_t) 1); // ?s ?n
                  r.put(s); // =n
                  r.put(i); // =n
                  r.put(text); // =s
                  r.any(t); // ?t ?l
                  r.at(t); // =m
                }
            """
        }
    )
    places = {"s": "put(const", "n": "put(long", "t": "any(T", "l": "any(long", "m": "at(time_t"}
    for label, text in places.items():
        await code.check(label, **code.at("a.cpp", text))


UNKNOWN_ARGUMENTS = {
    "a.cs": """
        class R {
          void put(string text) {}
          void put(object other) {}
          void f(StringValues given) { put(given); } // ?s ?o
          void g() { put("x"); } // =s
        }
    """,
    "a.kt": """
        import lib.Label
        class R {
          fun put(text: String) {}
          fun put(other: Any) {}
          fun f(given: Label) { put(given) } // ?s ?o
          fun g() { put("x") } // =s
        }
    """,
}


@pytest.mark.parametrize("path", UNKNOWN_ARGUMENTS)
async def test_a_library_type_may_be_a_string_after_all(code, path):
    code.write({path: UNKNOWN_ARGUMENTS[path]})
    first = 2 if path == "a.cs" else 3
    await code.check("s", file=path, line=first, symbol="put")
    await code.check("o", file=path, line=first + 1, symbol="put")


async def test_a_lost_default_export_is_reported(code):
    code.write(
        {
            "tool.ts": "export default function main() {}",
            "other.ts": "export default function tool() {}",
            "a.ts": 'import other from "./other";\nimport start from "./tool";\nstart();',
            "b.ts": 'export { default } from "./tool";',
            "c.ts": 'import { default as go } from "./tool";',
        }
    )
    edit = {"symbol": "main", "action": "replace"}
    kept = await code.call("edit_symbol", **edit, content="export default function main(a?) {}")
    assert "is gone" not in kept.text
    lost = await code.call("edit_symbol", **edit, content="function main() {}")
    assert "`export default` is gone but still used at a.ts:2, b.ts:1, c.ts:1." in lost.text


async def test_a_lost_commonjs_export_is_reported(code):
    code.write({"tool.js": "module.exports = () => 1;", "a.js": 'const go = require("./tool");'})
    await code.call("read_file", path="tool.js")
    lost = await code.call("write_file", path="tool.js", content="const go = () => 1;")
    assert "`exports` is gone but still used at a.js:1." in lost.text
