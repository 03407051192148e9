"""Go's installed packages: the standard library, the module cache and an ignored vendor folder."""

import pytest

from support.command import write

pytestmark = pytest.mark.anyio

PAIRS = {
    "pair.go": """package pairs

import "net/serve"

type (
\tPair[A any] struct {
\t\tFirst A
\t\tname  string
\t}
\tServer = serve.Handler
)

func Map[T any, R any](items []T, change func(T) R) []R { return nil }
""",
    "more.go": "package pairs\n\n// Get gives the first.\n"
    "func (p *Pair[A]) Get() A { return p.First }\n",
    "more_test.go": "package pairs\n\nfunc Map() {}\n",
}
APP = """
package shop
import "example.com/Big/go-pairs/v2"
type Item struct{}
func (Item) Ship() {}
func Send(p pairs.Pair[Item], items []Item, server pairs.Server, plain pairs.Pair[error]) {
    p.First.Ship() // =s
    p.Get().Ship() // =s
    pairs.Map(items, func(i Item) Item { return i })[0].Ship() // =s
    server.Ship() // ?s
}
type meta struct{ name string }
type both struct { pairs.Pair[Item]; meta }
func (b both) label() string { return b.name } // =n
"""
MODULE = "example.com/Big/go-pairs/v2"


@pytest.mark.parametrize("place", ["cache", "vendor", "replaced"])
async def test_types_flow_through_installed_packages(code, home, place):
    write(home, {"src/net/serve/serve.go": "package serve\n\ntype Handler interface{ Ship() }\n"})
    go_mod = f"module shop\n\nrequire (\n\t{MODULE} v2.1.0 // indirect\n)\n"
    folders = {
        "cache": home / "example.com/!big/go-pairs/v2@v2.1.0",
        "vendor": code.root / "vendor" / MODULE,
        "replaced": home / "example.com/fork@v0.1.0",
    }
    write(folders[place], PAIRS)
    go_mod += f"replace {MODULE} => example.com/fork v0.1.0\n" * (place == "replaced")
    code.write({"go.mod": go_mod, "shop.go": APP, ".ignore": "vendor/\n"})
    await code.check("s", symbol="Item.Ship")
    await code.check("n", symbol="meta.name")
    for name in (f"{MODULE}.Pair.Get", "Pair.Get", "pairs.Pair.Get"):
        assert "Get gives the first." in (await code.call("find_definition", symbol=name)).text
    assert await code.names("find_definition", symbol="net/serve.Handler") == ["Handler"]
