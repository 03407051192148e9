import pytest

pytestmark = pytest.mark.anyio


async def test_exports_paths_and_packages(code):
    code.write(
        {
            "base.json": '{"compilerOptions": {"paths": {"@/*": ["src/*"],}}} // comment',
            "tsconfig.json": '{"extends": "./base"}',
            "src/make.ts": "export default function make() {}\n",
            "src/index.ts": "export { default as build } from './make.js';  // =a\n",
            "lib/package.json": '{"name": "@our/lib", "main": "dist/main.js"}',
            "lib/src/main.ts": "export * from '../../src';\n",
            "src/use.tsx": """
            import Renamed from '@/make';  // =a
            import * as all from '.';
            import { build } from '@our/lib';  // =a
            all.build();  // =a
            const view = <Renamed />;  // =a
            const held = { build };  // =a
            function f(build: number) { return build; }
            """,
        }
    )
    await code.check("a", symbol="make")


async def test_receivers(code):
    code.write(
        {
            "a.ts": """
        export class Job { run() {} static run() {} }
        class Other { run() {} }
        class Holder { constructor(public job: Job) {} }
        type Options = { jobs: Job[] };
        declare function isJob(x: unknown): x is Job;
        declare function each<T>(items: T[], f: (this: Job, item: T) => void): void;
        async function f({ jobs }: Options, later: Promise<Job>, map: Map<string, Job>, x: any) {
          jobs.forEach((job) => job.run());  // =a
          (await later).run();  // =a
          for (const [, job] of map) job.run();  // =a
          new Holder(x).job?.run();  // =a
          each([new Other()], function (other) {
            other.run();
            this.run();  // =a
          });
          Job.run();
          x.run();  // ?a
          if (isJob(x)) x.run();  // =a
          let t: typeof Job.prototype.run;  // =a
        }
        """
        }
    )
    await code.check("a", **code.at("a.ts", "run"))


async def test_commonjs_and_prototypes(code):
    code.write(
        {
            "queue.js": """
            function Queue() { this.items = []; }
            Queue.prototype.add = function (x) { this.items.push(x); };
            Queue.prototype.twice = function (x) { this.add(x); };  // =a
            module.exports = Queue;
            """,
            "tools.js": "function help() {}\nmodule.exports = { help };  // =h\n",
            "use.js": """
            const Line = require('./queue');
            const { help: aid } = require('./tools');  // =h
            new Line().add(1);  // =a
            aid();  // =h
            class Own { constructor() { this.line = new Line(); } f() { this.line.add(2); } }  // =a
            """,
        }
    )
    await code.check("a", symbol="Queue.add")
    await code.check("h", symbol="help")


async def test_type_guards_and_computed_keys(code):
    code.write(
        {
            "a.ts": """
            export interface Maker<in out T> {
                <A>(a: A): A // no semicolon follows
                <A>(a: A, b: (any) => void): A
            }
            export class Box { open() {}; isBox(): this is Box { return true } }
            class Tin { open() {} }
            declare function guard<T>(made: new () => T): (x: any) => x is T
            const isBox = guard(Box), isTin = guard(Tin), key = Symbol()
            class Shelf { [key]: Box; [Symbol.iterator](): Iterator<Box> {} }
            function f(x: any, shelf: Shelf) {
                if (isBox(x)) x.open()  // =a
                if (isTin(x)) x.open()
                if (isTin(x) || isBox(x)) x.open()  // =a
                if (x.odd || isBox(x)) x.open()  // ?a
                const opened = x.lid instanceof Box && x.lid.open()  // =a
                shelf[key].open()  // =a
                for (const box of shelf) box.open()  // =a
            }
            """
        }
    )
    await code.check("a", symbol="Box.open")
    assert "syntax errors" not in (await code.call("find_symbols", name="Maker")).text


async def test_names_inside_types(code):
    code.write(
        {
            "a.ts": """
            export enum Shape { Round, Flat }
            type Ball = { shape: Shape.Round }  // =a
            type First<F> = F extends (first: infer Given) => void
                ? Given  // =b
                : never
            """
        }
    )
    await code.check("a", symbol="Shape.Round")
    await code.check("b", **code.at("a.ts", "Given"))
