# ruff: noqa: E501
import pytest

pytestmark = pytest.mark.anyio

SHOP = {
    "Item.cs": """
    namespace Shop.Model;
    public interface ISink<T> { void Put(T item); }
    public partial class Item {
        /// <summary>The price in <c>cents</c>.</summary>
        public int Price { get; set; }
        public Item(int price) { Price = price; }  // =price
        public virtual string Label() => Hidden();  // =hidden
        public void Log(int n) {}
        public void Log(string text) {}
    }
    """,
    "Item.More.cs": """
    namespace Shop.Model {
        partial class Item {
            string Hidden() => Price > 0 && Price < 9 ? "a" : "b";  // =price
            void Unused() {}
            [Hook] void Hooked() {}
        }
        public static class Extras { public static Item Twice(this Item item) => item; }
        class HookAttribute : System.Attribute {}
    }
    """,
    "Other.cs": "namespace Other { class Item { int Price; int F() => Price; } }\n",
    "Usings.cs": "global using Shop.Model;\n",
    "Use.cs": """
    using Alias = Shop.Model.Item;
    namespace App;
    class Book() : Item(1), ISink<Item> {  // =made
        public override string Label() => base.Label();  // =label =overrides
        public void Put(Item item) {}  // =put
        public void Put(string other) {}
        async Task Run(List<Item> items, Dictionary<string, Alias> byName, Task<Item> later, dynamic any) {
            var first = items.Where(i => i.Price > 0).First();  // =price
            foreach (var pair in byName) Use(pair.Value.Price);  // =price
            if (byName.TryGetValue("a", out var found)) found?.Log(found.Price);  // =price =int
            (await later).Twice().Log($"{first}");  // =twice =text
            Extras.Twice(new Item(2) { Price = 3 });  // =twice =price =made
            Item bare = new(4);  // =made
            Label();  // ~label
            any.Twice().Log(any.Price);  // ?twice ?price ?int ?text
        }
    }
    class Hider : Item { public new string Label() => ""; }
    """,
}


async def test_references(code):
    code.write(SHOP)
    await code.check("price", symbol="Model.Item.Price")
    await code.check("hidden", symbol="Hidden")
    await code.check("twice", symbol="Twice")
    await code.check("label", symbol="Item.Label")
    await code.check("made", **code.at("Item.cs", "Item(int"))
    await code.check("int", **code.at("Item.cs", "Log(int"))
    await code.check("text", **code.at("Item.cs", "Log(string"))
    hooks = (await code.call("find_references", symbol="HookAttribute")).data["locations"]
    assert [(hit["name"], hit["certainty"]) for hit in hooks] == [("Hook", "exact")]


async def test_the_other_tools(code):
    code.write(SHOP)
    await code.check("overrides", "find_implementations", symbol="Item.Label")
    await code.check("put", "find_implementations", symbol="ISink.Put")
    heirs = await code.names("find_implementations", symbol="Model.Item")
    assert heirs == ["App.Book", "App.Hider"]
    assert (
        "The price in cents."
        in (await code.call("find_definition", symbol="Model.Item.Price")).text
    )
    assert await code.names("find_callees", symbol="Item.Label") == ["Shop.Model.Item.Hidden"]
    assert "Book.Run" in (await code.call("trace_call_chains", symbol="Hidden")).text
    assert await code.names("find_dead_code", file="Item.More.cs") == ["Shop.Model.Item.Unused"]
    line = code.at("Item.More.cs", "string Hidden")["line"]
    measured = await code.call("calculate_complexity", file="Item.More.cs", line=line)
    assert [f["complexity"] for f in measured.data["functions"]] == [3]


async def test_every_branch_of_a_conditional_is_read(code):
    code.write(
        {
            "A.cs": """
            class A {
            #if OLD
                int Size(int n) => 1;
            #else
                int Size(int count) => Other();  // =other
                int Other() => 2;
            #endif
            #if OLD
                int Run()
            #else
                int Run(int n = Other())  // ?other
            #endif
                { return Size(1); }  // =size
            }
            """
        }
    )
    await code.check("other", symbol="Other")
    await code.check("size", symbol="Size")
    await code.call("rename_symbol", symbol="Size", new_name="Length")
    assert "Size" not in (code.root / "A.cs").read_text()


async def test_a_method_wins_over_an_extension_only_if_it_is_known_to_fit(code):
    code.write(
        {
            "A.cs": """
            class Browser { public void Open(Uri uri) {} }
            static class Extras {
                public static void Open(this Browser browser, string url) {}
                public static void Send(this Client client, Verb verb) {}
                static void Use(Browser browser, Uri uri, Client client, Verb verb, Request request) {
                    browser.Open(uri);  // =own
                    browser.Open(uri.Host);  // =added
                    browser.Open(request.Target);  // ?own ?added
                    client.Send(verb);  // =send
                    client.Send(request);  // ?send
                }
            }
            """
        }
    )
    await code.check("own", symbol="Browser.Open")
    await code.check("added", symbol="Extras.Open")
    await code.check("send", symbol="Send")
