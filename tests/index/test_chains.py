import pytest

pytestmark = pytest.mark.anyio

FAMILY = """
    class Base:
        def run(self): ...
    class Left(Base):
        def run(self):
            super().run()
    class Right(Base):
        def go(self):
            self.run()
    class Other(Base):
        def run(self):
            super().run()
    class Deep(Left):
        def run(self): ...
    def direct(one):
        Base.run(one)
    def any_one(one: Base):
        one.run()
    def deep_one(one: Deep):
        one.run()
    """


async def test_shared_steps_are_shown_once_and_tests_come_last(code):
    code.write(
        {
            "a.py": """
            def core(): ...
            def middle(): core()
            def first(): middle()
            def second(): middle(), core()
            def later(): schedule(core)
            """,
            "tests/test_a.py": "from a import core\ndef test_core(): core()\n",
        }
    )
    assert (await code.call("trace_call_chains", symbol="core")).text.split("\n")[:7] == [
        "core (a.py:1)",
        "<- middle (a.py:2, call at 2)",
        "  <- first (a.py:3, call at 3)",
        "  <- second (a.py:4, call at 4, repeat)",
        "<- second (a.py:4, call at 4)",
        "<- later (a.py:5, as a value at 5) [possible]",
        "<- test_core (tests/test_a.py:2, call at 2)",
    ]
    nearest = await code.names("trace_call_chains", symbol="core", limit=2)
    assert nearest == ["middle", "first", "second"]


async def test_a_call_leads_only_to_overrides_that_its_receiver_can_have(code):
    async def step(symbol, direction="callers"):
        return set(
            await code.names("trace_call_chains", symbol=symbol, direction=direction, depth=1)
        )

    code.write({"a.py": FAMILY})
    assert await step("Left.run") == {"any_one"}
    assert await step("Right.go", "callees") == {"Base.run"}
    impact = await code.call("change_impact", symbol="Left.run")
    assert [caller["qualified_name"] for caller in impact.data["callers"]] == ["any_one"]

    code.write({"b.py": "from a import *\nclass Joined(Right, Other, Left): ...\n"})
    assert await step("Left.run") == {"any_one", "Right.go", "Other.run"}
    assert await step("Right.go", "callees") == {"Base.run", "Left.run", "Other.run"}


async def test_the_last_step_to_a_target_may_be_a_guess_in_either_direction(code):
    code.write({"a.py": "class A:\n def end(self): ...\ndef b(x): x.end()\ndef start(): b(1)\n"})
    down = await code.call("trace_call_chains", symbol="start", direction="callees", target="end")
    assert down.text.startswith("start -> b (a.py:3) -> A.end (a.py:2) [possible]")
    up = await code.call("trace_call_chains", symbol="end", target="b")
    assert up.text.startswith("end <- b (a.py:3, call at 3) [possible]")


async def test_a_chain_goes_through_a_name_that_many_files_hold(code):
    code.write({f"other{n}.py": "get = 1\n" for n in range(70)})
    code.write({"a.py": "def core(): ...\ndef get(): core()\ndef top(): get()\n"})
    assert await code.names("trace_call_chains", symbol="core") == ["get", "top"]
