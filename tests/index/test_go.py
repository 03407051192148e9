import pytest

pytestmark = pytest.mark.anyio

SHOP = {
    "go.mod": "module example.com/shop\n",
    "stock/item.go": """
    package stock

    // Item is one thing on a shelf.
    type Item struct {
        Name string
        Price int
    }

    type Other struct{ Name string }

    type Box[T any] struct{ items []T }

    type Option func() *Item

    func (b *Box[U]) First() (U, bool) { return b.items[0], true }

    func Wrap[T any](item T) *Box[T] { return nil }
    """,
    "stock/cost.go": """
    package stock

    func (i *Item) Cost() int { return i.Price }

    func (o Other) Cost() int { return 0 }

    func (o Other) Item() {}
    """,
    "go-naming/n.go": "package words\n\nfunc Plural() {}\n",
    "main.go": """
    package main

    import (
        "example.com/shop/go-naming"
        st "example.com/shop/stock"
        "other.org/lib"
    )

    type gift struct{ *st.Item }
    type shelf []st.Item
    type copied st.Item

    func (c copied) Cost() int { return 1 }

    func main() {
        words.Plural()  // =plural
        item := &st.Item{Name: "a"}  // =name
        _ = st.Other{Name: "b"}
        _ = shelf{{Name: "c"}}  // =name
        Name := "key"
        _ = map[string]int{Name: 1}
        item.Cost()  // =cost
        gift{}.Cost()  // =cost
        copied{}.Cost()
        _ = copied{}.Name  // =name
        first, _ := st.Wrap(item).First()
        first.Cost()  // =cost
        for _, each := range (shelf{}) {
            each.Cost()  // =cost
        }
        var make_ st.Option
        make_().Cost()  // =cost
        switch v := lib.Load().(type) {
        case *st.Item:
            v.Cost()  // =cost
        case st.Other:
            v.Cost()
        }
        if item := (st.Other{}); true {
            item.Cost()
        }
        lib.Load().Cost()  // ?cost
    }
    """,
}


async def test_packages_receivers_embedding_and_generics(code):
    code.write(SHOP)
    await code.check("cost", symbol="stock.Item.Cost")
    await code.check("name", symbol="Item.Name")
    await code.check("plural", symbol="Plural")
    assert await code.names("find_definition", **code.at("main.go", "Item{Name")) == ["Item"]
    assert await code.names("find_references", symbol="Other.Item") == []
    assert "one thing on a shelf" in (await code.call("find_definition", symbol="stock.Item")).text
    assert {"Wrap", "Box.First", "Item.Cost"} <= set(
        await code.names("find_callees", symbol="main")
    )


async def test_interfaces_match_by_shape(code):
    code.write(
        {
            "go.mod": "module m\n",
            "a/a.go": """
            package a

            import "io"

            type Store interface {
                io.Closer
                Get(key string) (int, error)
            }

            func Use(s Store) { s.Get("a") }  // =get
            """,
            "b/b.go": """
            package b

            type base struct{}
            func (base) Get(k string) (n int, err error) { return load() }  // =method
            type Disk struct{ base }  // =type
            func (*Disk) Close() error { return nil }

            type NoClose struct{}
            func (NoClose) Get(string) (int, error) { return 0, nil }
            type WrongKey struct{}
            func (WrongKey) Get(int) (int, error) { return 0, nil }
            func (WrongKey) Close() error { return nil }

            func load() (int, error) {
                NoClose{}.Get("a")
                return Disk{}.Get("a")  // ~get
            }
            """,
        }
    )
    await code.check("type", "find_implementations", symbol="Store")
    await code.check("method", "find_implementations", symbol="Store.Get")
    await code.check("get", symbol="Store.Get")
    chains = await code.call("trace_call_chains", symbol="Use", direction="callees", target="load")
    assert "base.Get" in chains.text


async def test_each_platform_s_declaration_is_used(code):
    code.write(
        {
            "p_linux.go": "package p\n\nfunc open() {}\n",
            "p_windows.go": "package p\n\nfunc open() {}\n",
            "p.go": "package p\n\nfunc Run() { open() }  // =open\n",
            "p_test.go": "package p_test\n\nfunc open() {}\nfunc Test() { open() }\n",
        }
    )
    await code.check("open", file="p_linux.go", line=3)
    await code.check("open", file="p_windows.go", line=3)


async def test_complexity_and_dead_code(code):
    code.write(
        {
            "m.go": """
            package main

            const (
                first = iota
                second
            )

            type shape interface{ area() int }
            type square struct {
                side int `json:"side"`
                spare int
            }

            func (square) area() int { return 0 }
            func (square) forgotten() {}
            func Exported(s shape) {}
            func init() {}

            //export called
            func called() {}
            func lost() { lost() }

            func main() {
                for a, b := true, false; a && b || a; {
                    switch {
                    case a, b:
                    case b:
                    default:
                    }
                    go func() { if a { _ = square{} } }()
                }
            }
            """
        }
    )
    assert await code.names("find_dead_code", file="m.go") == [
        *("square.spare", "square.forgotten", "lost")
    ]
    measured = (await code.call("calculate_complexity", file="m.go")).data["functions"]
    scores = {function["name"]: function["complexity"] for function in measured}
    assert (scores["main"], scores["(anonymous)"], scores["area"]) == (6, 2, 1)


async def test_an_outline_names_the_type_of_a_method_that_stands_apart(code):
    code.write({"a.go": "package a\ntype T int\nfunc (T) A() {}\nfunc F() {}\nfunc (T) B() {}\n"})
    lines = (await code.call("document_symbols", file="a.go")).text.splitlines()
    assert lines[1:] == ["  3 method A()", "4 function F()", "5 method T.B()"]
