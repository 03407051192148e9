"""The packages in node_modules, and the compiler's own library."""

import pytest

from support.command import write
from support.systems import IS_WINDOWS, needs_junctions, skip_by

pytestmark = pytest.mark.anyio

STORE = ".pnpm/@kit+schema@1/node_modules"
PACKAGES = {
    "padder/index.d.ts": "export declare function pad(text: string): string;",
    f"{STORE}/@kit/schema/package.json": (
        '{"exports": {".": {"require": "./none.cjs", "import": "./dist/main.js"}}}'
    ),
    f"{STORE}/@kit/schema/dist/main.d.ts": """
        import type { Flat } from "flat";
        export declare class Schema<Out = any> { _out: Out; parse(data: unknown): this["_out"]; }
        declare function shape<S>(all: S): Schema<Flat<{ [K in keyof S]: S[K]["_out"] }>>;
        type TypeOf<S extends Schema> = S["_out"];
        declare namespace kit { export { shape as object, type TypeOf as infer }; }
        export { kit };
    """,
    f"{STORE}/flat/package.json": '{"typesVersions": {"*": {"*": ["types/*"]}}}',
    f"{STORE}/flat/types/index.d.ts": "export type Flat<T> = { [K in keyof T]: T[K] } & {};",
    "view/index.js": "exports.useBox = function () {};",
    "@types/view/index.d.ts": """
        export = View;
        declare namespace View {
          interface Session {}
          function useBox<T>(first: T): [T, Session];
        }
    """,
    "@types/node/index.d.ts": '/// <reference path="timers.d.ts" />',
    "@types/node/timers.d.ts": """
declare module "timers" {
  export function after<T>(value: T): Promise<T>;
  global {
    function later<T>(value: T): Promise<T>;
  }
}
declare module "node:timers" { export * from "timers"; }
    """,
    "typescript/lib/lib.es5.d.ts": "interface Array<T> { pop(): T; }\ninterface Window { top: 1 }",
    "typescript/lib/lib.es2023.array.d.ts": "interface Array<U> { toReversed(): U[]; }",
    "typescript/lib/lib.dom.d.ts": "declare var window: Window;",
}
USES = {
    "own/job.ts": "export class Job { run() {} }",
    "added.d.ts": """
        import { Job } from "./own/job";
        declare module "view" { interface Session { job: Job } }
        declare global { interface Window { job: Job } }
    """,
    "src/a.ts": """
        import { pad } from "padder";
        import { kit, Schema } from "@kit/schema";
        import View, { useBox } from "view";
        import { after } from "node:timers";
        import { Job } from "linked/job";
        const Order = kit.object({ job: new Schema<Job>() });
        (order: kit.infer<typeof Order>) => order.job.run(); // =r =j
        Order.parse(pad("")).job.run(); // =r =j
        useBox(new Job())[0].run(); // =r
        View.useBox(1)[1].job.run(); // =r
        after(new Job()).then((job) => job.run()); // =r
        later(new Job()).then((job) => job.run()); // =r
        [new Job()].toReversed().pop().run(); // =r
        window.job.run(); // =r
    """,
}


def link_folder(link, target):
    """Links as pnpm does, which on Windows makes junctions."""
    if IS_WINDOWS:
        import _winapi

        skip_by(needs_junctions)
        _winapi.CreateJunction(str(target), str(link))
    else:
        link.symlink_to(target)


@pytest.fixture
def installed(code):
    shelf = code.root / "node_modules"
    write(shelf, PACKAGES)
    code.write(USES)
    (shelf / "@kit").mkdir()
    link_folder(shelf / "@kit/schema", shelf / STORE / "@kit/schema")
    link_folder(shelf / "linked", code.root / "own")
    return code


async def test_types_flow_through_installed_packages(installed):
    await installed.check("r", symbol="Job.run")
    await installed.check("j", **installed.at("src/a.ts", "job: new"))


async def test_library_code_is_found_by_position_and_by_name(installed):
    async def file_of(**target):
        found = (await installed.call("find_definition", **target)).data["locations"]
        return found[0]["path"].rpartition("node_modules/")[2]

    assert await file_of(**installed.at("src/a.ts", 'pad("")')) == "padder/index.d.ts"
    assert await file_of(**installed.at("src/a.ts", "pop")) == "typescript/lib/lib.es5.d.ts"
    assert await file_of(symbol="padder.pad") == "padder/index.d.ts"
    assert await file_of(symbol="@kit/schema.Schema.parse") == "@kit/schema/dist/main.d.ts"
    assert await file_of(symbol="useBox") == "@types/view/index.d.ts"
    assert "pad(text" in (await installed.call("read_file", symbol="padder.pad")).text
    outline = await installed.names("document_symbols", file="node_modules/padder/index.d.ts")
    assert outline == ["pad"]


async def test_installing_a_package_changes_the_answers(code):
    code.write(
        {"a.ts": 'import { id } from "id";\nclass A { go() {} }\nid(new A()).go();'},
    )
    for certainty in ("possible", "exact"):
        hits = (await code.call("find_references", symbol="A.go")).data["locations"]
        assert [hit["certainty"] for hit in hits] == [certainty]
        write(code.root, {"node_modules/id/index.d.ts": "export function id<T>(x: T): T;"})


async def test_a_package_that_its_own_files_add_to(code):
    code.write(
        {
            "node_modules/dash/index.d.ts": """
                export = _;
                declare const _: _.Static;
                declare namespace _ { interface Static {} }
            """,
            "node_modules/dash/a.d.ts": """
                import _ = require("./index");
                declare module "./index" { interface Static { first<T>(all: List<T>): T } }
            """,
            "node_modules/dash/b.d.ts": """
                import _ = require("./index");
                declare module "./index" { type List<T> = T[] }
            """,
            "a.ts": """
                import _, { first } from "dash";
                interface Box { size: number }
                (all: Box[]) => _.first(all).size; // =s
                (all: Box[]) => first(all).size; // =s
            """,
        }
    )
    await code.check("s", symbol="Box.size")


@pytest.mark.parametrize(("padding", "sign"), [(0, "="), (2 << 20, "?")])
async def test_a_generated_client_is_read_unless_it_is_too_large(code, padding, sign):
    client = "export declare class Client { run<T>(a: T): T }\n" + "/" * padding
    code.write(
        {
            ".gitignore": "node_modules\ngenerated",
            "node_modules/@orm/client/index.d.ts": "export * from '.orm/client/default'",
            "node_modules/.orm/client/default.d.ts": client,
            "generated/client.ts": client[:100],
            "a.ts": f"""
                import {{ Client }} from "@orm/client";
                import {{ Client as Ignored }} from "./generated/client";
                interface Box {{ size: number }}
                (box: Box) => new Client().run(box).size; // {sign}s
                (box: Box) => new Ignored().run(box).size; // ?s
                (client: Client) => client.find({{ size: 1 }}); // ?s
            """,
        }
    )
    await code.check("s", symbol="Box.size")
