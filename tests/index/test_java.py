# ruff: noqa: E501
import pytest

pytestmark = pytest.mark.anyio


async def test_overloads(code):
    code.write(
        {
            "p/A.java": """
        package p;
        import java.util.*;
        class A {
            void f(int n) {}
            void f(long n) {}
            void f(Object o) {}
            void f(String... all) {}
            void g(List<String> names, Integer boxed, com.other.Thing thing) {
                f(1);  // =i
                f('c' + 1);  // =i
                f(1 + 2L);  // =l
                f(boxed);  // =o
                f(names.get(0));  // =o
                f("a", "b");  // =v
                f(new String[0]);  // =v
                f(thing.unknown());  // ?i ?l ?o ?v
            }
        }
        """
        }
    )
    for label, line in zip("ilov", range(4, 8), strict=True):
        await code.check(label, file="p/A.java", line=line)
    assert "ambiguous" in await code.refusal("find_references", symbol="A.f")


async def test_packages_generics_lambdas_and_overrides(code):
    code.write(
        {
            "p/Sink.java": "package p;\npublic interface Sink<T> { void put(T item); }\n",
            "p/Item.java": "package p;\npublic record Item(int size) { public static Item of() { return null; } }\n",
            "q/Item.java": "package q;\nclass Item { int size() { return size(); } }\n",
            "r/Use.java": """
            package r;
            import static p.Item.of;
            import java.util.List;
            import p.*;
            class Use implements Sink<Item> {
                public void put(Item item) { item.size(); }  // =s =impl
                public void put(String other) {}
                void f(List<Item> items, Sink<Item> sink) {
                    items.stream().filter(i -> i.size() > 0);  // =s
                    for (var i : items) i.size();  // =s
                    items.stream().map(Item::size);  // =s
                    p.Item.of().size();  // =s
                    items.size();
                    sink.put(of());  // =put
                    put(of());  // ~put
                    put("text");
                    new Sink<String>() {
                        public void put(String s) {}  // =impl
                    };
                }
            }
            """,
        }
    )
    await code.check("s", symbol="p.Item.size")
    await code.check("put", symbol="Sink.put")
    await code.check("impl", "find_implementations", symbol="Sink.put")


async def test_constructors(code):
    code.write(
        {
            "A.java": """
        class A {
            A() { this(1); }  // =a
            A(int n) {}
            static A make() { new A(); return new B(); }
            static A other() { return new A(2); }  // =a
        }
        class B extends A {
            B() { super(3); }  // =a
        }
        """
        }
    )
    await code.check("a", file="A.java", line=3)
    assert await code.names("find_callees", symbol="make") == ["A.A", "B.B"]
