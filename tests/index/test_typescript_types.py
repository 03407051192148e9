"""Members reached through types that are worked out from other types."""

import pytest

pytestmark = pytest.mark.anyio


async def test_mapped_types_keep_only_their_keys(code):
    source = """
        export interface W { size: number; hue: string }
        type Simplify<T> = { [K in keyof T]: T[K] } & {};
        type Except<T, K extends keyof T> = { [P in keyof T as P extends K ? never : P]: T[P] };
        type Getters<T> = { [K in keyof T as `get${Capitalize<K & string>}`]: () => T[K] };
        type Swapped = Omit<W, 'size'> & { size: string }; // =s
        interface Less extends Pick<W, 'hue' | 'size'> {} // =s
        type Size = W['size']; // =s
        (o: Swapped) => o.size;
        (o: Pick<W, 'hue'> & { size: string }) => o.size;
        (o: Except<W, "size"> & { size: string }) => 1; // =s
        (o: Except<W, "hue">) => o.size; // =s
        (o: Less) => o.size; // =s
        (o: Simplify<Partial<W>>) => o['size']; // =s
        (o: Getters<{ box: W }>) => o.getBox().size; // =s
        (o: Record<'a' | 'b', W>, k: 'a') => o[k].size; // =s
        <T extends W>(o: Omit<T, 'hue'>) => o.size; // =s
        type Own<A> = Record<string, W> extends A ? {} : A;
        (o: Own<{ box: W }>) => o.box.size; // =s
        const label = 'size';
    """
    code.write({"a.ts": source})
    await code.check("s", symbol="W.size")
    await code.call("rename_symbol", symbol="W.size", new_name="bulk")
    text = (code.root / "a.ts").read_text()
    assert "Omit<W, 'bulk'> & { size: string }" in text
    assert "W['bulk']" in text and "const label = 'size'" in text


async def test_unions_are_narrowed(code):
    source = """
        enum Sort { Cat, Dog }
        interface Cat { kind: 'cat'; sort: Sort.Cat; barks: false; nick: string; purr(): void }
        interface Dog { kind: 'dog'; sort: Sort.Dog; barks: true; nick: string }
        declare function isDog(x: unknown): x is Dog;
        (p: Cat | Dog) => { if (p.kind == 'dog') return p.nick; };
        (p: Cat | Dog) => {
          if (p.kind !== 'cat') return;
          return p.nick; // =n
        };
        (p: Cat | Dog) => p.sort === Sort.Dog && p.nick;
        (p: Cat | Dog) => p.barks ? p.nick : 0;
        (p: Cat | Dog) => 'purr' in p || p.nick;
        (p: Cat | Dog) => !isDog(p) || p.nick;
        (o: { pet: Cat | Dog }) => o.pet.kind === 'dog' && o.pet.nick;
        (p: Cat | Dog, all: Cat[]) => p.barks && all.map((p) => p.nick); // =n
        (p: Cat | Dog, q: Cat) => { if (p.barks) { p = q; p.nick; } }; // =n
        (p: Cat | Dog) => {
          switch (p.kind) {
            case 'dog': return p.nick;
            default: return p.nick; // =n
          }
        };
        (p: Extract<Cat | Dog, { kind: 'dog' }>) => p.nick;
        (kind: string): Cat | Dog => kind === 'dog' && { kind, nick: '' };
        const dog: Cat | Dog = { kind: 'dog', nick: '' };
        const cat: Cat | Dog = { kind: 'cat', nick: '' }; // =n
    """
    code.write({"a.ts": source})
    await code.check("n", symbol="Cat.nick")


async def test_type_parameters_are_inferred(code):
    code.write(
        {
            "boot.ts": "export function boot() {}\nexport class Job { run() {} }",
            "a.tsx": """
                import { Job } from "./boot";
                type Options<T, S> = { load?(): Promise<T>; pick?: (t: T) => S };
                declare function query<T = Job, S = T>(options: Options<T, S>): S;
                declare function Table<T>(props: { rows: T[]; children: (row: T) => string }): null;
                type Last<T> = T extends [...unknown[], infer L] ? L : never;
                type Deep<T> = Deep<[T]>;
                const load = async () => new Job();
                query({}).run(); // =r
                query({ load, pick: (job) => [job] })[0].run(); // =r
                <Table rows={[new Job()]}>{(row) => row.run()}</Table>; // =r
                load().then((job) => job.run()); // =r
                Promise.all([1, load()]).then(([, job]) => job.run()); // =r
                (job: Last<[1, 2, Job]>) => job.run(); // =r
                (job: Awaited<ReturnType<typeof load>>) => job.run(); // =r
                (job: import("./boot").Job[]) => job[0].run(); // =r
                (job: Deep<Job>) => job.run(); // ?r
                (job: Lost extends 1 ? Job : { run(): void }) => job.run(); // ?r
                import("./boot").then((m) => m.boot()); // =b
            """,
        }
    )
    await code.check("r", symbol="Job.run")
    await code.check("b", symbol="boot")


async def test_jsdoc_types(code):
    code.write(
        {
            "box.js": """
                class Box { open() {} }
                /**
                 * @typedef {Object} Shelf
                 * @property {Box} top - The highest.
                 * @property {?Array.<Box>} [rest]
                 */
                module.exports = { Box };
            """,
            "a.js": """
                const { Box } = require("./box");
                /** @param {Box} b */
                function h(b) { b.open(); } // =o
                /** @type {Box[]} */
                const all = make();
                all[0].open(); // =o
                /**
                 * @param {import("./box").Shelf} shelf
                 * @param {{depth: number}} size
                 * @param {object} options
                 * @param {Box} options.spare
                 * @returns {Promise<Box>}
                 */
                async function f(shelf, size, { spare }) {
                  shelf.top.open(); // =o =t
                  shelf.rest.forEach((box) => box.open()); // =o
                  spare.open(size.depth); // =o
                  (await f()).open(); // =o
                  /** @type {Box} */ (size.odd).open(); // =o
                }
                /** @template T @param {T} x @returns {T} */
                const same = (x) => unknown(x);
                same(new Box()).open(); // =o
            """,
        }
    )
    await code.check("o", symbol="Box.open")
    await code.check("t", symbol="Shelf.top")
    found = await code.call("find_definition", **code.at("a.js", "depth)"))
    assert found.data["locations"][0]["line"] == 9
    await code.call("rename_symbol", symbol="Box", new_name="Crate")
    assert "/** @type {Crate[]} */" in (code.root / "a.js").read_text()


async def test_members_and_exports_that_assignments_make(code):
    code.write(
        {
            "b.js": "exports.start = function () {};\nexports.close = function () {};",
            "a.js": """
                var merge = require('merge'), b = require('./b');
                function helper() {}
                var api = module.exports = {
                  store: require('./b'),
                  go: function () { return api.store; }, // =t
                  merge: function (a) { return helper(a); },
                  shutDown: b.close, // =c
                };
                api.store.start(); // =s =t
                var o = {};
                o.tally = [];
                o.tally.push(1);
            """,
            "c.js": "require('./a').shutDown(); // =c",
        }
    )
    await code.check("s", symbol="start")
    await code.check("t", **code.at("a.js", "store"))
    await code.check("c", symbol="close")
    assert await code.names("find_callees", **code.at("a.js", "merge: ")) == ["helper"]
    found = await code.call("find_definition", **code.at("a.js", "tally.push"))
    assert found.data["locations"][0]["line"] == 11


VALID = {
    "text.tsx": '<a href="?a=1&b & c">Terms & conditions {a & b} &amp; &c</a>;',
    "tags.tsx": "styled.a<{ b: 1 }>`\n  c`; styled(D)<E[]>``; `<b>` > `${f}`;",
    "escapes.ts": r"String.raw`a\u00 b \x`;",
    "imports.ts": """
        import type from "a"; import defer * as b from "b";
        export { c } from "c" with { type: "json" }; export type * as d from "d";
        let e: keyof import("e").E<1>[]; f<typeof import("f")>();
    """,
    "ambient.d.ts": """
        declare module "a" {
          global { var b: 1; }
          export default function (c: 1): void;
        }
    """,
    "classes.ts": """
        abstract class A<in out T> { static accessor a = 1; abstract override b(): void; }
        for (await using c of d) {}
    """,
}


async def test_valid_code_is_no_syntax_error(code):
    for path, content in VALID.items():
        assert (
            "syntax error" not in (await code.call("write_file", path=path, content=content)).text
        )
    broken = await code.call("write_file", path="broken.tsx", content="<p>a & b</p>; f(a &);")
    assert "syntax error" in broken.text


async def test_a_union_of_many_types_is_kept_whole(code):
    shapes = [f"interface E{at} {{ kind: {at}; load: string }}\n" for at in range(40)]
    union = " | ".join(f"E{at}" for at in range(40))
    uses = "(e: E) => e.kind === 39 && e.load; // =l\n(e: E) => e.kind === 0 && e.load;"
    code.write({"a.ts": f"{''.join(shapes)}type E = {union};\n{uses}"})
    await code.check("l", symbol="E39.load")


async def test_what_earlier_statements_show_narrows_a_union(code):
    source = """
        type Cat = { kind: 'cat'; nick: string };
        type Dog = { kind: 'dog'; nick: string };
        type Pet = Cat | Dog;
        declare function assertDog(p: Pet): asserts p is Dog;
        (p: Pet) => { assertDog(p); p.nick }; // =d
        (p: Pet) => { invariant(p.kind === 'cat'); p.nick };
        (p: Pet) => { const isCat = p.kind === 'cat'; return isCat && p.nick };
        (p: Pet) => { const { kind } = p; if (kind === 'cat') p.nick };
        (p: Pet) => { let { kind } = p; if (kind === 'cat') p.nick }; // =d
        (p: Pet) => { switch (p.kind) { case 'dog': return } p.nick };
        (p: Pet) => { switch (p.kind) { case 'dog': break } p.nick }; // =d
        (p: Pet) => { if (p.kind === 'cat') {} else { return } p.nick };
        (all: Pet[]) => { while (all[0].kind === 'cat') { const { nick } = all[0] } };
        (all: Pet[]) => all.filter((p) => p.kind === 'cat').map((p) => p.nick);
        (all: Pet[]) => all.filter((p) => p.kind !== 'cat').map((p) => p.nick); // =d
    """
    code.write({"a.ts": source})
    await code.check("d", symbol="Dog.nick")


async def test_values_are_followed_through_spreads_overloads_and_tags(code):
    source = """
        import * as tables from './tables';
        export interface W { size: number }
        interface R { size: string }
        declare const w: W, r: R, some: Partial<R>;
        ({ size: 1, ...w }).size; // =s
        ({ ...w, ...some }).size; // =s
        ({ ...w, ...r }).size;
        declare function pick(a: string): R; declare function pick(a: number): W;
        (n: number) => pick(n * 2).size; // =s
        (unsure) => pick(unsure).size; // ?s
        () => { const all = []; all.push(w); all[0].size }; // =s
        declare function join<S>(parts: { [K in keyof S]: () => S[K] }): S;
        join({ a: () => w, b: () => r }).a.size; // =s
        class Model { static find<T>(this: new () => T): T }
        class Row extends Model { w: W }
        Row.find().w.size; // =s
        declare function open<S>(...all: [] | [string, { schema: S }]): { [K in keyof S]: S[K] };
        open('', { schema: tables }).first.size; // =s
        interface Kind { item: unknown; made: this['item'][] }
        (all: (Kind & { item: W })['made']) => all[0].size; // =s
        declare function tag<P>(texts, ...holes: ((props: P) => void)[]): P;
        tag<W>`a ${(p) => p.size}`; // =s
        tag<{ w: W }>`
          b`.w.size; // =s
    """
    code.write({"a.ts": source, "tables.ts": "export let first: import('./a').W;"})
    await code.check("s", symbol="W.size")


async def test_an_answer_does_not_depend_on_the_types_that_were_worked_out_before(code):
    """Each level is cheap once the one below it is known, but the last ones are too deep."""
    levels = [f"type T{n + 1} = T{n}; (a: T{n + 1}) => a.size{n % 2};" for n in range(70)]
    code.write({"a.ts": "\n".join(["type T0 = { size0: 1; size1: 1 };", *levels])})
    found = await code.call("find_references", **code.at("a.ts", "size1"), limit=100)
    certainties = {hit["line"]: hit["certainty"] for hit in found.data["locations"]}
    assert (len(certainties), certainties[3], certainties[71]) == (35, "exact", "possible")
    alone = await code.call(
        "find_definition", **code.at("a.ts", "size1;") | {"line": 71, "column": 31}
    )
    assert [hit["certainty"] for hit in alone.data["locations"]] == ["possible"]


async def test_renaming_an_exported_function_keeps_every_spelling_of_its_export_working(code):
    code.write(
        {
            "a.js": "function f() {}\nmodule.exports = { f: f, g: f, n: 1 };",
            "b.js": "const a = require('./a');\na.f(); a.g();",
        }
    )
    await code.call("rename_symbol", **code.at("a.js", "f()"), new_name="h")
    assert (code.root / "a.js").read_text().endswith("{ h: h, g: h, n: 1 };")
    assert (code.root / "b.js").read_text().endswith("a.h(); a.g();")
