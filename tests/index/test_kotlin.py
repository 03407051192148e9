import pytest

pytestmark = pytest.mark.anyio

SHOP = {
    "model/Model.kt": """
    package shop
    interface Priced { fun cost(): Int }
    data class Item
    internal constructor(val price: Int, val next: Item? = null) : Priced {
      override fun cost() = price  // =price =impl
      companion object {
        fun free() = Item(price = 0)  // =price
      }
    }
    object Store {
      val items = mutableListOf<Item>()
    }
    fun Item.twice(): Item = copy(price = 2)  // =price
    fun String.twice() = this
    fun <T> load(name: String): T = TODO()
    private fun unused(n: Int) = when (n) {
      1, 2 -> n > 0 && n < 2
      else -> false
    }
    """,
    "Use.kt": """
    package app
    import shop.*
    import shop.twice as doubled
    class Other(val price: Int)
    fun run(any: Any, other: Other) {
      Store.items.filter { it.price > 0 }.forEach { item -> item.cost() }  // =price ~cost
      Item.free().doubled().apply { println("$price") }  // =free =price =twice
      load<Item>("a").price  // =price
      if (any is Item && !any.price.equals(1)) any.twice()  // =price =twice
      with(other) { price }
      "text".twice()
      unknown().price  // ?price
    }
    class Step(val apply: (Int) -> Int)
    fun Step.apply(times: Int, block: () -> Unit) {}
    fun Step.both() {
      apply(1)  // =held
      apply(times = 2) {}
    }
    """,
}


async def test_references_and_the_other_tools(code):
    code.write(SHOP)
    await code.check("price", symbol="Item.price")
    await code.check("held", symbol="Step.apply")
    await code.check("free", symbol="Item.free")
    await code.check("cost", symbol="Priced.cost")
    await code.check("impl", "find_implementations", symbol="Priced.cost")
    twice = await code.call("find_references", **code.at("model/Model.kt", "twice(): Item"))
    calls = [
        (hit["line"], hit["certainty"]) for hit in twice.data["locations"] if hit["kind"] == "call"
    ]
    assert calls == [(7, "exact"), (9, "exact")]
    assert {"Item.free", "load"} < set(await code.names("find_callees", symbol="run"))
    assert "run" in (await code.call("trace_call_chains", symbol="free")).text
    assert await code.names("find_dead_code", file="model/Model.kt") == ["unused"]
    line = code.at("model/Model.kt", "private fun unused")["line"]
    measured = await code.call("calculate_complexity", file="model/Model.kt", line=line)
    assert [f["complexity"] for f in measured.data["functions"]] == [3]


async def test_kotlin_and_java_see_each_other(code):
    code.write(
        {
            "k/Model.kt": """
            package k
            import j.Bean
            open class Model(var title: String) {
              open fun size(extra: Int): Int = 1
            }
            fun helper(bean: Bean) {
              bean.run(1)  // =run
              bean.name  // ?name
            }
            """,
            "j/Bean.java": """
            package j;
            import k.Model;
            public class Bean extends Model {
                private String name;
                public String getName() { return name; }
                public int size(int extra) { return 2; }  // =impl
                public void run(int n) {
                    Model model = new Model("a");
                    model.size(n);  // =size
                    model.getTitle();  // ?title
                    k.ModelKt.helper(this);  // ?helper
                }
            }
            """,
        }
    )
    await code.check("run", symbol="Bean.run")
    await code.check("name", symbol="Bean.getName")
    await code.check("size", symbol="Model.size")
    await code.check("title", symbol="Model.title")
    await code.check("helper", symbol="helper")
    await code.check("impl", "find_implementations", symbol="Model.size")


async def test_a_named_argument_goes_to_the_constructor_that_takes_the_call(code):
    source = """
    class Pad private constructor(val rows: Int = 0, val cols: Int = 0, val seq: Int) {
        constructor(rows: Int = 0, cols: Int = 0) : this(rows = rows, cols = cols, seq = 0) // =r
        fun next() = Pad(rows = 1, cols = cols, seq = seq + 1) // =r
    }
    val plain = Pad(rows = 2)
    """
    code.write({"Pad.kt": source})
    await code.check("r", symbol="Pad.rows")


async def test_templates_defaults_and_lambdas_of_unknown_receivers(code):
    source = """
    class Tag(val text: String)
    fun check(command: String, code: Int = 0, out: String, err: Tag) {} // =t
    fun check(command: String, code: Int = 0, out: String = "", err: String = "") {}
    fun run(name: String) {
        check("a $name", 0, "b") // =c
        unknown().apply { Tag("a") } // =t
    }
    """
    code.write({"A.kt": source})
    await code.check("c", file="A.kt", line=3, symbol="check")
    await code.check("t", symbol="Tag")
    assert await code.names("find_definition", **code.at("A.kt", 'name", 0')) == ["run.name"]


async def test_a_value_keeps_its_type_through_the_functions_of_strings(code):
    code.write(
        {
            "A.kt": """
            class Tag(val label: String)
            fun show(text: String) {}
            fun show(tag: Tag) {}
            fun use(line: String) {
                show(line.removePrefix("#").substringBefore(" "))  // =text
                line.lines().map { Tag(it) }.distinct().first().label  // =label
            }
            """
        }
    )
    await code.check("text", symbol="show(String)")
    await code.check("label", symbol="Tag.label")
