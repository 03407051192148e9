# ruff: noqa: E501
import pytest

pytestmark = pytest.mark.anyio


async def test_imports_aliases_and_reexports(code):
    code.write(
        {
            "src/pkg/__init__.py": "from .things import Thing  # =a\nfrom .things import Thing as Item  # =a\n",
            "src/pkg/things.py": "class Thing: ...\n",
            "tests/use.py": """
            import pkg.things as things
            from pkg import Item  # =a
            from pkg import *
            def f(x: "list[Thing]"):  # =a
                Item()  # =a
                return things.Thing  # =a
            def g(Thing):
                # Thing in a comment
                return Thing, "Thing"
            """,
            "other.py": "class Thing: ...\nThing()\n",
        }
    )
    await code.check("a", symbol="pkg.things.Thing")
    await code.check("a", symbol="pkg.Thing")
    assert "other.py:1" in await code.refusal("find_references", symbol="Thing")


async def test_receivers(code):
    code.write(
        {
            "a.py": """
        from typing import Generic, NamedTuple, Optional, TypeVar
        T = TypeVar("T")
        class Base:
            def run(self): ...
        class Job(Base):
            def run(self):
                super().run()  # ~a
        class Sibling(Base):
            def run(self): ...
        class Box(Generic[T]):
            def get(self) -> T: ...
        class Pair(NamedTuple):
            left: Sibling
            right: Job
        class Holder:
            def __init__(self):
                self.job = Job()
            @property
            def same(self):
                return self.job
        def f(jobs: dict[str, Job], box: Box[Job], one: Optional[Job], pair: Pair, any):
            for name, job in jobs.items():
                job.run()  # =a
            [job.run() for job in sorted(jobs.values())]  # =a
            sorted(jobs.values(), key=lambda j: j.run())  # =a
            box.get().run()  # =a
            one.run()  # =a
            left, right = pair
            left.run()
            right.run()  # =a
            Holder().same.run()  # =a
            any.run()  # ?a
            if isinstance(any, Job):
                any.run()  # =a
            x = Job()
            x = Sibling()
            x.run()
        """
        }
    )
    await code.check("a", symbol="Job.run")
    assert await code.names("find_implementations", symbol="Base.run") == ["Job.run", "Sibling.run"]


async def test_scopes_and_keywords(code):
    code.write(
        {
            "a.py": """
        size = 1
        def grow(size):
            return [size for size in range(size)]  # =p
        class A:
            size = size  # =m
            def f(self):
                global size  # =m
                size = 2  # =m
                return grow(size=3)  # =p
        """
        }
    )
    await code.check("m", file="a.py", line=1)
    await code.check("p", **code.at("a.py", "size):"))


async def test_code_that_refers_to_itself_ends(code):
    code.write(
        {
            "a.py": "from b import x\nclass A(B): ...\nclass B(A):\n    def f(self): ...\ny = y.f()  # ?a\nx.f()  # ?a\nA().f()  # =a\n",
            "b.py": "from a import x\n",
        }
    )
    await code.check("a", symbol="B.f")


async def test_definitions_in_an_installed_library_run_nothing(code):
    site = ".venv/lib/python3.11/site-packages"
    code.write(
        {
            f"{site}/lib.py": 'open("ran", "w")\ndef helper(a, b=1):\n    """Helps.\n\n    More."""\n',
            "a.py": "import lib\nlib.helper(1)\n",
        }
    )
    result = await code.call("find_definition", **code.at("a.py", "helper"))
    assert result.text == f"{site}/lib.py:2 function helper(a, b=1) — Helps."
    assert not (code.root / "ran").exists()


async def test_deep_settles_a_possible_hit(code):
    code.write(
        {"a.py": "class A:\n    def run(self): ...\ndef same(x):\n    return x\nsame(A()).run()\n"}
    )
    for deep, certainty in ((False, "possible"), (True, "exact")):
        (hit,) = (await code.call("find_references", symbol="A.run", deep=deep)).data["locations"]
        assert hit["certainty"] == certainty


async def test_a_type_test_narrows_an_attribute(code):
    code.write(
        {
            "a.py": """
            class Box:
                def open(self): ...
            def f(shelf):
                if isinstance(shelf.top, Box):
                    shelf.top.open()  # =a
                shelf.top.open()  # ?a
            """
        }
    )
    await code.check("a", symbol="Box.open")


async def test_type_variables_and_names_that_typing_has_too(code):
    code.write(
        {
            "a.py": """
            import typing as t
            class Literal:
                def show(self): ...
            class Number(Literal): ...
            class Stream:
                def __next__(self) -> Number: ...
            T = t.TypeVar("T")
            Either = t.TypeVar("Either", Number, Literal)
            def find(kind: t.Type[T]) -> t.Iterator[T]: ...
            def f(stream: Stream, either: Either):
                next(stream).show()  # =a
                either.show()  # =a
                for found in find(Number):
                    found.show()  # =a
            """
        }
    )
    await code.check("a", symbol="Literal.show")
