import pytest

pytestmark = pytest.mark.anyio

LIST = {
    "include/list.h": """
    #ifdef __cplusplus
    extern "C" {
    #endif
    typedef struct node node;
    struct node { int size; node *next; union { int tag; }; };
    typedef struct { int size; } other;
    extern int total;
    LIST_API node *list_new(int size);
    #define SIZE(n) ((n)->size + list_new(0)->tag)  // =new ?size
    #ifdef __cplusplus
    }
    #endif
    """,
    "src/list.c": """
    #include <list.h>
    int total = 0;
    static int helper(void);
    static int unused(int a) { return a && total ? 1 : 0; }  // =total
    node *list_new(int size) {
        static node made = { .size = 1 };  // =size
    #ifdef FAST
        if (size) {
    #else
        if (helper()) {  // =helper
    #endif
            made.next[0].size = helper();  // =size =helper
        }
        return &made;
    }
    static int helper(void) { return 1; }
    """,
    "src/main.c": """
    #include "list.h"
    static int helper(void) { return 2; }
    int main(void) {
        other o;
        struct node *new = list_new(helper());  // =new
        total = o.size + SIZE(new);  // =total =macro
        return (*new).next->size;  // =size
    }
    """,
}


async def test_headers_linkage_structs_and_macros(code):
    code.write(LIST)
    await code.check("new", symbol="list_new")
    await code.check("total", symbol="total")
    await code.check("size", symbol="node.size")
    await code.check("macro", symbol="SIZE")
    await code.check("helper", file="src/list.c", symbol="helper")
    found = await code.call("find_definition", **code.at("src/main.c", "list_new"))
    assert [(hit["path"], hit["line"]) for hit in found.data["locations"]] == [("src/list.c", 5)]
    assert await code.names("find_callees", symbol="main") == ["list_new", "helper", "SIZE"]
    assert "main" in (await code.call("trace_call_chains", symbol="list_new")).text
    assert await code.names("find_dead_code", file=".") == ["unused"]
    line = code.at("src/list.c", "static int unused")["line"]
    measured = await code.call("calculate_complexity", file="src/list.c", line=line)
    assert [f["complexity"] for f in measured.data["functions"]] == [3]


async def test_a_type_is_not_hidden_by_what_it_declares(code):
    code.write(
        {
            "all.h": 'typedef struct { int n; } item;\n#include "part.h"\n',
            "part.h": """
            int insert(item *item);  // =item
            struct slot { item *item; };  // =item
            """,
        }
    )
    await code.check("item", file="all.h", symbol="item")
