"""Python's method order, answers that meet a cycle, and a project that holds the JDK's classes."""

import pytest

pytestmark = pytest.mark.anyio

RUNNERS = "class A:\n    def run(self): ...\nclass B:\n    def run(self): ...\n"
# Python itself runs each of these, and says which `run` is meant.
HIERARCHIES = {
    "a base shared by two": "class X(A, B): ...\nclass Y(A): ...\nclass Z(X, Y): ...\n",
    "a diamond": "class X(A): ...\nclass Y(A):\n    def run(self): ...\nclass Z(X, Y): ...\n",
    "a later base orders two": "class X(B): ...\nclass Y(A, B): ...\nclass Z(X, Y): ...\n",
    "a base that is listed again": "class X(A, B): ...\nclass Z(X, A): ...\n",
    "library bases in between": (
        "import abc, threading\n"
        "class X(A, abc.ABC, B): ...\n"
        "class Y(A, threading.local): ...\n"
        "class Z(X, Y): ...\n"
    ),
}


@pytest.mark.parametrize("hierarchy", HIERARCHIES)
async def test_a_method_is_the_one_that_python_runs(code, hierarchy):
    source = RUNNERS + HIERARCHIES[hierarchy]
    classes = {}
    exec(source, classes)
    code.write({"m.py": f"{source}Z().run()\nclass W(Z):\n    def go(self): super().run(*[])\n"})
    for call in ("run()", "run(*"):
        found = await code.names("find_definition", **code.at("m.py", call))
        assert found == [classes["Z"].run.__qualname__]


@pytest.mark.parametrize(
    "hierarchy",
    [
        "class X(A, B): ...\nclass Y(B, A): ...\nclass Z(A, X, Y): ...\n",
        "class X(make(), A, B): ...\nclass Y(A, make()): ...\nclass Z(X, Y): ...\n",
    ],
    ids=["no order exists", "unknown bases"],
)
async def test_a_method_is_found_where_the_order_is_not_certain(code, hierarchy):
    code.write({"m.py": f"{RUNNERS}{hierarchy}Z().run()\n"})
    assert await code.names("find_definition", **code.at("m.py", "run()")) in (["A.run"], ["B.run"])


@pytest.mark.parametrize("order", [("shine", "glow"), ("glow", "shine")])
async def test_an_answer_does_not_depend_on_earlier_questions(code, order):
    code.write(
        {
            "m.py": """
        class Leaf:
            def shine(self): ...
            def glow(self): ...
        def ping(n): return pong(n - 1) if n else Leaf()
        def pong(n): return ping(n)
        ping(3).shine()  # =shine
        pong(3).glow()  # =glow
        """
        }
    )
    for name in order:
        await code.check(name, symbol=f"Leaf.{name}")


NESTED_TYPE_ARGUMENTS = {
    "Msg.java": """
        class Base<B> { B builder() { return null; } }
        class Msg extends Base<Msg.Builder> { static class Builder { void done() {} } }
        class User { void f(Msg m) { m.builder().done(); } }  // =done
    """,
    "Msg.cs": """
        class Base<B> { public B builder() { return default; } }
        class Msg : Base<Msg.Builder> { public class Builder { public void done() {} } }
        class User { void F(Msg m) { m.builder().done(); } }  // =done
    """,
    "Msg.kt": """
        abstract class Base<B> {
            abstract fun builder(): B
        }
        abstract class Msg : Base<Msg.Builder>() {
            class Builder {
                fun done() {}
            }
        }
        fun f(m: Msg) { m.builder().done() }  // =done
    """,
    "msg.py": """
        class Base[B]:
            def builder(self) -> B: ...
        class Msg(Base["Msg.Builder"]):
            class Builder:
                def done(self): ...
        Msg().builder().done()  # =done
    """,
}


@pytest.mark.parametrize("path", NESTED_TYPE_ARGUMENTS)
async def test_a_class_passes_its_nested_class_to_its_base(code, path):
    code.write({path: NESTED_TYPE_ARGUMENTS[path]})
    await code.check("done", symbol="Builder.done")


OWN_JDK = {
    "java/lang/Object.java": """
        package java.lang;
        public class Object { public int hashCode() { return 0; } }
    """,
    "java/lang/Runnable.java": "package java.lang;\npublic interface Runnable { void run(); }\n",
    "java/lang/Integer.java": "package java.lang;\npublic class Integer {}\n",
    "java/lang/Math.java": "package java.lang;\npublic class Math { static void abs() {} }\n",
    "java/lang/String.java": "package java.lang;\npublic class String { void trim() {} }\n",
    "java/util/Optional.java": "package java.util;\npublic class Optional<T> { T get() {} }\n",
}


async def test_the_projects_own_java_lang_wins_over_the_stub(code):
    code.write(OWN_JDK)
    code.write(
        {
            "app/Jobs.java": """
        package app;
        import java.io.*;
        import java.util.*;
        class Bare implements Runnable { public void run() {} }  // =runnable
        class Full implements java.lang.Runnable { public void run() {} }  // =runnable
        class Jobs {
            void take(Integer boxed) {}
            void take(String text) {}
            void f(String text, List<String> texts, StringBuilder stubbed, Optional<String> maybe) {
                text.trim();  // =trim
                "literal".trim();  // =trim
                texts.get(0).trim();  // =trim
                maybe.get().trim();  // =trim
                stubbed.hashCode();  // =hash
                hashCode();  // =hash
                Math.abs();  // =abs
                take(1);  // =boxed
            }
        }
        """
        }
    )
    assert set(await code.names("find_implementations", symbol="Runnable")) == {"Bare", "Full"}
    await code.check("runnable", symbol="Runnable")
    await code.check("trim", symbol="String.trim")
    await code.check("hash", symbol="Object.hashCode")
    await code.check("abs", symbol="Math.abs")
    await code.check("boxed", **code.at("app/Jobs.java", "take(Integer"))


async def test_a_class_of_the_stub_leads_back_to_the_projects_own(code):
    code.write(OWN_JDK)
    code.write(
        {
            "app/A.java": """
        package app;
        class A { void f(Class<A> type) { type.getName().trim(); } }  // =trim
        """
        }
    )
    await code.check("trim", symbol="String.trim")


async def test_kotlin_finds_the_projects_own_java_lang(code):
    code.write({**OWN_JDK, "app/A.kt": "package app\nfun f() { Math.abs() }  // =abs\n"})
    await code.check("abs", symbol="Math.abs")
