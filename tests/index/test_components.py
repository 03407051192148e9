"""Vue and Svelte components: their scripts, and the uses in their templates."""

import pytest

pytestmark = pytest.mark.anyio

SHOP = """
export class Item { price = 0; label() { return "" } }
export class Other { price = 0; label() { return "" } }
export function useItems(): Item[] { return [] }
"""
USER_CARD = """
<script setup lang="ts">
import type { Item } from "./shop"
const props = withDefaults(defineProps<{ isBusy?: boolean; item: Item }>(), { isBusy: false })
function open() { return props.isBusy }
defineExpose({ open })
</script>
<template><p :class="{ isBusy }">{{ item.price }}</p></template>
"""
PAGE = """
<template>
  <user-card v-for="(item, at) in items" :key="item.price" :is-busy="at > limit" :item />
  <UserCard ref="card" is-busy @click="count++; save()">price</UserCard>
  <p v-for="items in items" v-focus title="limit">{{ items.label() }} é {{ first.price }}</p>
  <List #row="limit" :size="limit">{{ limit }} {{ unknown.price }}</List>
</template>
<script setup lang="ts">
import { computed, ref } from "vue"
import UserCard from "./UserCard.vue"
import { useItems } from "./shop"
const items = ref(useItems())
const first = computed(() => items.value[0])
const card = ref<InstanceType<typeof UserCard>>()
const count = ref(0)
const limit = <number>3
const unused = 1
const vFocus = {}
function save() { card.value.open() }
</script>
<style>.limit { width: v-bind(limit) }</style>
"""
VUE = {"shop.ts": SHOP, "UserCard.vue": USER_CARD, "Page.vue": PAGE}
OPTIONS = """
<template>
  <row-list :rows="rows" :class="{ active }" @click="save(total)">{{ best.price|cash }}</row-list>
</template>
<script lang="ts">
import { defineComponent, ref, PropType } from "vue"
import RowList from "./RowList.vue"
import { Item, useItems } from "./shop"
const active = 1
export default defineComponent({
  components: { RowList },
  props: { rows: { type: Array as PropType<Item[]> } },
  data() { return { active: false } },
  computed: { best() { return this.rows[0] } },
  watch: { active() {} },
  filters: { cash(value) {} },
  methods: { save() { return this.active && this.best.price } },
  setup(props) {
    const total = ref(props.rows[0].price)
    return { total }
  },
})
</script>
"""
ROW_LIST = "<script>export default { props: ['rows'] }</script>\n<template>{{ rows }}</template>\n"
SVELTE = {
    "shop.ts": SHOP,
    "stores.ts": (
        "import { Item } from './shop'\n"
        "export declare const chosen: { subscribe(run: (value: Item) => void): void }\n"
    ),
    "Old.svelte": "<script>\n  export let title\n  $: loud = title + '!'\n</script>\n{loud}\n",
    "New.svelte": """
        <script lang="ts">
          import type { Item } from './shop'
          let { item, title = '' }: { item: Item; title?: string; row: any } = $props()
          const same = $derived(item)
        </script>
        <p class:title title="a {title}">{same.price}</p>
        """,
    "Bare.svelte": "<script>let { title } = $props()</script>\n{title}\n",
    "App.svelte": """
        <script lang="ts">
          import Old from './Old.svelte'
          import New from './New.svelte'
          import Bare from './Bare.svelte'
          import { useItems, Item } from './shop'
          import { chosen } from './stores'
          let title = '}', later: Promise<Item>
        </script>
        <Old {title} /><Old bind:title /><Bare {title} />
        {#each useItems() as item, at (item.price)}
          {@const cost = item.price}
          <New {item} title={`${cost}}`}>{#snippet row(one: Item)}{one.price}{/snippet}</New>
        {:else}price{/each}
        {#await later then title}{title.price}{:catch error}{error.price}{/await}
        {#if /'}/.test(title)}{$chosen.price}{:else if title}{@html title}{/if}
        """,
}


async def hits(code, **target):
    found = (await code.call("find_references", **target)).data["locations"]
    return sorted((hit["path"], hit["line"], hit["certainty"]) for hit in found)


def exact(path, *lines):
    return [(path, line, "exact") for line in lines]


async def changed_lines(code, **arguments):
    """Renames, and gives the lines that are new."""
    await code.call("rename_symbol", **arguments)
    lines = []
    for path in sorted(code.files):
        text = (code.root / path).read_text()
        pairs = zip(code.files[path].splitlines(), text.splitlines(), strict=True)
        lines += [new.strip() for old, new in pairs if old != new]
        code.files[path] = text
    return lines


async def test_types_flow_through_a_vue_template(code):
    code.write(VUE)
    assert await hits(code, symbol="Item.price") == [
        *exact("Page.vue", 2, 4),
        ("Page.vue", 5, "possible"),
        *exact("UserCard.vue", 7),
    ]
    assert await hits(code, symbol="Item.label") == exact("Page.vue", 4)
    assert await hits(code, symbol="limit") == exact("Page.vue", 2, 5, 20)
    card = code.at("Page.vue", "UserCard")
    assert await hits(code, **card) == exact("Page.vue", 2, 3, 3, 9, 13)
    assert await code.names("find_dead_code", file="Page.vue") == ["unused"]
    definition = await code.call("find_definition", **code.at("Page.vue", "open()"))
    assert definition.data["locations"][0]["path"] == "UserCard.vue"
    outline = (await code.call("document_symbols", file="UserCard.vue")).text
    assert "isBusy" in outline and "open" in outline
    assert "Page" in (await code.call("trace_call_chains", symbol="save")).text


async def test_an_attribute_is_no_assignment(code):
    page = """
        <script setup lang="ts">
        import { Item } from "./shop"
        const all = [new Item()]
        </script>
        <template><p v-for="one in all" :all="all" :one="one">{{ one.price }}</p></template>
        """
    code.write({"shop.ts": SHOP, "A.vue": page})
    assert await hits(code, symbol="Item.price") == exact("A.vue", 5)
    assert await hits(code, symbol="Other.price") == []


async def test_a_component_is_found_under_any_spelling(code):
    code.write(VUE)
    assert await code.names("find_symbols", name="user-card") == ["UserCard"]
    assert await hits(code, symbol="UserCard") == exact("Page.vue", 2, 3, 3, 9, 13)
    assert await code.names("find_definition", **code.at("Page.vue", "is-busy")) == ["isBusy"]


async def test_a_function_that_only_a_component_uses_is_not_deleted(code):
    code.write(VUE)
    assert await hits(code, symbol="useItems") == exact("Page.vue", 10, 11)
    assert "Page.vue" in await code.refusal("edit_symbol", symbol="useItems", action="delete")


async def test_renames_keep_the_spelling_of_a_vue_template(code):
    code.write({name: text.replace("\n", "\r\n").lstrip() for name, text in VUE.items()})
    assert await changed_lines(code, symbol="UserCard.isBusy", new_name="hasWork") == [
        '<user-card v-for="(item, at) in items" :key="item.price" :has-work="at > limit" :item />',
        '<UserCard ref="card" has-work @click="count++; save()">price</UserCard>',
        "const props = withDefaults(defineProps<{ hasWork?: boolean; item: Item }>(), "
        "{ hasWork: false })",
        "function open() { return props.hasWork }",
        '<template><p :class="{ isBusy: hasWork }">{{ item.price }}</p></template>',
    ]
    first = (await changed_lines(code, symbol="UserCard.item", new_name="entry"))[0]
    assert first.endswith(' :entry="item" />')
    assert (
        " v-auto-focus " in (await changed_lines(code, symbol="vFocus", new_name="vAutoFocus"))[0]
    )
    assert ' ref="box" ' in (await changed_lines(code, symbol="card", new_name="box"))[0]
    assert "clash" in await code.refusal("rename_symbol", symbol="limit", new_name="at")


async def test_a_dashed_shorthand_keeps_its_other_side(code):
    page = "<script setup>const isBusy = 1</script>\n<template><Other :is-busy /></template>\n"
    code.write({"A.vue": page})
    lines = await changed_lines(code, symbol="isBusy", new_name="waits")
    assert lines[1] == '<template><Other :is-busy="waits" /></template>'


async def test_the_options_of_a_vue_component(code):
    code.write({"shop.ts": SHOP, "Old.vue": OPTIONS, "RowList.vue": ROW_LIST})
    assert await hits(code, symbol="Item.price") == exact("Old.vue", 2, 16, 18)
    assert await hits(code, symbol="Old.rows") == exact("Old.vue", 2, 13, 18)
    assert await hits(code, symbol="RowList.rows") == exact("Old.vue", 2) + exact("RowList.vue", 2)
    assert await hits(code, symbol="cash") == exact("Old.vue", 2)
    assert await hits(code, **code.at("Old.vue", "RowList")) == exact("Old.vue", 2, 2, 6, 10)
    assert await code.names("find_dead_code", file="Old.vue") == ["active"]
    assert (await changed_lines(code, symbol="total", new_name="sum"))[1:] == [
        "const sum = ref(props.rows[0].price)",
        "return { sum }",
    ]
    assert await changed_lines(code, **code.at("Old.vue", "active: false"), new_name="on") == [
        '<row-list :rows="rows" :class="{ active: on }" @click="save(sum)">'
        "{{ best.price|cash }}</row-list>",
        "data() { return { on: false } },",
        "watch: { on() {} },",
        "methods: { save() { return this.on && this.best.price } },",
    ]
    await code.call("edit_symbol", symbol="cash", action="insert_after", content="cut() {}")
    assert "{ cash(value) {}, cut() {} }" in (code.root / "Old.vue").read_text()


async def test_what_is_used_with_no_import(code):
    button = "<script setup>defineProps({ size: Number })</script>\n"
    page = '<template>\n<base-button :size="useTax()" />\n<Loose size="1" />\n</template>\n'
    code.write(
        {
            "nuxt.config.ts": "export default {}\n",
            "components/base/Button.vue": button,
            "widgets/Loose.vue": button,
            "composables/tax.ts": "export function useTax() {}\n",
            "pages/cart.vue": f"{page}<script setup>useTax()</script>\n",
        }
    )
    assert await hits(code, symbol="useTax") == exact("pages/cart.vue", 2, 5)
    assert await hits(code, symbol="base.Button") == exact("pages/cart.vue", 2)
    assert await hits(code, symbol="widgets.Loose") == [("pages/cart.vue", 3, "possible")]
    assert await hits(code, symbol="Loose.size") == [("pages/cart.vue", 3, "possible")]


async def test_a_template_that_is_not_read_is_not_passed_over(code):
    script = "<script setup>\nconst title = 1\nconst note = 2\n</script>\n"
    code.write({"A.vue": f'<template lang="pug">\nh1 {{{{ title }}}}\n</template>\n{script}'})
    code.write({"B.vue": f"<template><p class='note'>note</p></template>\n{script}"})
    assert await hits(code, symbol="A.title") == [("A.vue", 2, "possible")]
    answer = (await code.call("find_references", symbol="B.note")).text
    assert "not read as code" in answer and "2 in B.vue" in answer


async def test_types_flow_through_svelte_markup(code):
    code.write(SVELTE)
    assert await hits(code, symbol="Item.price") == [
        *exact("App.svelte", 10, 11, 12, 14),
        ("App.svelte", 14, "possible"),
        *exact("App.svelte", 15),
        *exact("New.svelte", 6),
    ]
    assert await hits(code, symbol="loud") == exact("Old.svelte", 5)
    assert await code.names("find_dead_code", file=".") == []
    code.write({"main.js": "import Old from './Old.svelte'\nshow(Old, { props: { title: '' } })\n"})
    assert ("main.js", 2, "possible") in await hits(code, symbol="Old.title")


async def test_conditions_of_a_template_narrow_a_union(code):
    script = '<script setup lang="ts">import { pet } from "./pets"</script>\n'
    pets = """
        interface Cat { kind: "cat"; nick: string }
        interface Dog { kind: "dog"; nick: string }
        export declare const pet: Cat | Dog
        """
    vue = """<template><p v-if="pet.kind == 'cat'">{{ pet.nick }}</p>
        <p v-else>{{ pet.nick }}</p></template>"""
    svelte = "{#if pet.kind == 'cat'}{pet.nick}\n{:else}{pet.nick}{/if}"
    code.write({"pets.ts": pets, "A.vue": script + vue, "B.svelte": script + svelte})
    assert await hits(code, symbol="Cat.nick") == exact("A.vue", 2) + exact("B.svelte", 2)
    assert await hits(code, symbol="Dog.nick") == exact("A.vue", 3) + exact("B.svelte", 3)


async def test_renames_spell_out_svelte_shorthands(code):
    code.write(SVELTE)
    assert (await changed_lines(code, symbol="Old.title", new_name="head"))[0] == (
        "<Old head={title} /><Old bind:head={title} /><Bare {title} />"
    )
    assert await changed_lines(code, symbol="Bare.title", new_name="top") == [
        "<Old head={title} /><Old bind:head={title} /><Bare top={title} />",
        "<script>let { top } = $props()</script>",
        "{top}",
    ]
    assert await changed_lines(code, **code.at("New.svelte", "title?"), new_name="name") == [
        "<New {item} name={`${cost}}`}>{#snippet row(one: Item)}{one.price}{/snippet}</New>",
        "let { item, name: title = '' }: { item: Item; name?: string; row: any } = $props()",
    ]
    assert "{$picked.price}" in (await changed_lines(code, symbol="chosen", new_name="picked"))[1]
    row = await changed_lines(code, **code.at("New.svelte", "row"), new_name="line")
    assert "{#snippet line(one: Item)}" in row[0]


async def test_symbols_are_edited_in_scripts_only(code):
    code.write(VUE | SVELTE)
    await code.call("edit_symbol", symbol="unused", action="delete")
    new = "function save() {\n  return `a\nb`\n}"
    await code.call("edit_symbol", symbol="save", action="replace", content=new)
    await code.call("edit_symbol", symbol="save", action="insert_after", content="const last = 1")
    expected = code.files["Page.vue"].replace("const unused = 1\n", "")
    expected = expected.replace("function save() { card.value.open() }", f"{new}\n\nconst last = 1")
    assert (code.root / "Page.vue").read_text() == expected
    assert "template" in await code.refusal("edit_symbol", symbol="App.row", action="delete")


@pytest.mark.parametrize(
    ("path", "content", "fault"),
    [
        ("A.vue", '<template><p v-if="a &amp;&amp; b < c // why">{{ a < b }}<br></template>', ""),
        ("A.vue", "<template><b v-pre>{{ ! }}</b><i #[a.b]='{ c = 1 }: T'/></template>", ""),
        ("A.vue", '\ufeff<script lang="tsx" generic="T">f(<a />)</script><i18n>{{</i18n>', ""),
        ("A.vue", "<template>\n<p>{{ a + }}</p></template>", "`a +` cannot be parsed"),
        ("A.vue", "<template><div></template>", "`<div>` is not closed"),
        ("A.vue", '<template><p a="></p></template>', "check its quotes"),
        ("A.vue", "<script>\nconst a =\n</script><template>{{ a }}</template>", "syntax error"),
        ("A.svelte", "{#each { length: 3 }, at}<a {...b} href=/{at}>it's</a>{/each}", ""),
        ("A.svelte", "{#if a}<p>{b}</p>", "`{#if}` is not closed"),
    ],
)
async def test_the_check_after_a_write(code, path, content, fault):
    answer = (await code.call("write_file", path=path, content=content)).text
    assert fault in answer and ("syntax error" in answer) == bool(fault), answer


async def test_a_name_that_only_an_export_gives(code):
    barrel = """
        export { default as VModal } from "./Modal.vue"
        function a() {}
        export { a as b }
    """
    user = """
        <script setup>import { VModal, b } from "./index"</script>
        <template><v-modal @close="b()" /></template>
    """
    code.write({"Modal.vue": "<template><p /></template>", "index.ts": barrel, "U.vue": user})
    assert await hits(code, symbol="VModal") == exact("U.vue", 1, 2) + exact("index.ts", 1)
    assert await code.names("find_definition", symbol="b") == ["a"]
    assert "another name for `a`" in await code.refusal("edit_symbol", symbol="b", action="delete")


async def test_uses_in_styles_update_events_and_dashed_props(code):
    child = """
        <script setup>
        defineProps({ "user-name": String })
        defineModel("isOpen")
        const gap = 1
        </script>
        <template>{{ userName }}</template>
        <style>a { top: v-bind(max(gap, 1) + ")"); left: v-bind('gap') /* v-bind(gap) */ }</style>
    """
    parent = """
        <script setup>import C from "./C.vue"</script>
        <template><C @update:is-open="log" user-name="a" /></template>
    """
    code.write({"C.vue": child, "P.vue": parent})
    assert await hits(code, symbol="gap") == exact("C.vue", 7, 7)
    assert await changed_lines(code, symbol="isOpen", new_name="isShown") == [
        'defineModel("isShown")',
        '<template><C @update:is-shown="log" user-name="a" /></template>',
    ]
    assert await hits(code, symbol="user-name") == exact("C.vue", 6) + exact("P.vue", 2)


async def test_a_store_in_a_shorthand_and_other_rare_svelte(code):
    component = """
        <script>
        let cart, x
        console.log({ $cart })
        $: ({ x, z } = f())
        </script>
        <Row {$cart} />
        {#each z as item(item.id)}<textarea><b>{x}</textarea>{/each}
    """
    code.write({"A.svelte": component})
    assert "No problems" in (await code.call("diagnostics", path="A.svelte")).text
    assert await hits(code, symbol="z") == exact("A.svelte", 7)
    assert await hits(code, symbol="x") == exact("A.svelte", 4, 7)
    assert await changed_lines(code, symbol="cart", new_name="bag") == [
        "let bag, x",
        "console.log({ $cart: $bag })",
        "<Row $cart={$bag} />",
    ]


async def test_a_component_s_name_option_and_a_dashed_prop_in_a_script(code):
    tree = """
        <script>export default { name: "TreeItem", props: { isOpen: Boolean } }</script>
        <template><tree-item is-open />
        <tr is="vue:tree-item" /></template>
    """
    code.write({"Node.vue": tree, "a.ts": 'mount({ template: "<Node is-open />" })'})
    assert await hits(code, symbol="Node") == exact("Node.vue", 2, 3)
    renamed = await code.call("rename_symbol", symbol="isOpen", new_name="isShown")
    assert "a.ts:1" in renamed.text
    assert "<tree-item is-shown />" in (code.root / "Node.vue").read_text()
