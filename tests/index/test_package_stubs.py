"""Members reached through the types of React, Vue, SQLAlchemy and Django."""

import pytest

pytestmark = pytest.mark.anyio

PROPS = "export type P = { tone: string; other?: number };\n"
WORDS = (
    "FC PropsWithChildren ComponentProps RefObject Component PureComponent forwardRef memo "
    "createElement createContext useContext useState useReducer useRef useMemo useCallback"
)
NAMES = WORDS.split()
IMPORTS = {
    "default": ('import React from "react";', "React."),
    "namespace": ('import * as R from "react";', "R."),
    "named": (f'import {{ {", ".join(NAMES)} }} from "react";', ""),
    "renamed": (f'import {{ {", ".join(f"{n} as My{n}" for n in NAMES)} }} from "react";', "My"),
    "required": ('import R = require("react");', "R."),
    "global": ("", "React."),
}
COMPONENTS = """
import { P } from "./props";
const A: @FC<P> = ({ tone }) => null; // =t
const B = (p: @PropsWithChildren<P>) => p.tone; // =t
const C = @forwardRef<HTMLElement, P>(({ tone = "x", ...rest }, ref) => null); // =t
const D = @forwardRef(function Inner(p: P, ref) { return null; });
const E = @memo(A, (before, after) => before.tone === "x"); // =t
const F = @memo(@forwardRef((p: P, ref) => null));
const G = @memo<P>(({ tone: shade }) => null); // =t
class H extends @Component<P> { render() { return this.props.tone; } } // =t
class I extends @PureComponent<{}, P> {
  go() { this.setState({ tone: "x" }); } // =t
  show() { return this.state.tone; } // =t
}
const J = @memo(H);
const K = (p: @ComponentProps<typeof C>) => p.tone; // =t
const L = (p: Parameters<typeof B>[0]) => p.tone; // =t
const Other: @FC<{ tone: number }> = ({ tone }) => <Other tone={tone} />;
function List<T>(p: { show: (item: T) => string }) { return null; }
export const all = [
  <List<P> show={(item) => item.tone} />, // =t
  <A tone="x" />, // =t
  <B tone="x">text</B>, // =t
  <C tone="x" />, // =t
  <D tone="x" />, // =t
  <E tone="x" />, // =t
  <F tone="x" />, // =t
  <G tone="x" />, // =t
  <H tone="x" />, // =t
  <J tone="x" />, // =t
  <K tone="x" />, // =t
  @createElement(A, { tone: "x" }), // =t
];
"""
HOOKS = """
import { P } from "./props";
const Theme = @createContext<P | null>(null);
declare function load(): P;
export function useAll(given: @RefObject<P>) {
  given.current.tone; // =t
  const [one, setOne] = @useState<P | undefined>();
  one?.tone; // =t
  setOne({ tone: "x" }); // =t
  setOne((before) => ({
    other: before.tone.length, // =t
    tone: "x", // =t
  }));
  const [many] = @useState<P[]>([]);
  many.map((each) => each.tone); // =t
  @useState(load)[0].tone; // =t
  @useState(() => load())[0].tone; // =t
  @useReducer((state: P, step: number) => state, load())[0].tone; // =t
  @useRef<P>(null).current!.tone; // =t
  @useRef(load()).current.tone; // =t
  const { tone } = @useContext(Theme)!; // =t
  @useMemo(() => load(), []).tone; // =t
  @useMemo<P>(() => ({ tone: "x" }), []); // =t
  @useCallback(() => load(), [])().tone; // =t
  @useCallback((p: P) => 1, [])({ tone: "x" }); // =t
  return <Theme.Provider value={{ tone: "x" }} />; // =t
}
"""


@pytest.mark.parametrize("style", IMPORTS)
async def test_props_and_hooks_are_exact_however_react_is_imported(code, style):
    line, prefix = IMPORTS[style]
    sources = {"components.tsx": COMPONENTS, "hooks.tsx": HOOKS}
    code.write({name: line + text.replace("@", prefix) for name, text in sources.items()})
    code.write({"props.ts": PROPS})
    await code.check("t", symbol="P.tone")


async def test_a_rename_changes_destructured_props_and_attributes(code):
    code.write(
        {
            "button.tsx": """
                import React from "react";
                interface BP extends React.ButtonHTMLAttributes<Element> { busy?: boolean }
                export const B = React.forwardRef<Element, BP>(({ busy }, ref) => busy);
                export const used = <B busy />;
            """
        }
    )
    await code.call("rename_symbol", symbol="BP.busy", new_name="waiting")
    text = (code.root / "button.tsx").read_text()
    assert "({ waiting: busy }, ref) => busy" in text
    assert "<B waiting />" in text


async def test_a_lifecycle_method_keeps_its_name(code):
    source = 'import { Component } from "react";\nclass A extends Component { render() {} }'
    code.write({"a.tsx": source})
    assert "is fixed" in await code.refusal("rename_symbol", symbol="A.render", new_name="draw")


async def test_a_module_of_the_project_comes_before_a_stub(code):
    code.write(
        {
            "tsconfig.json": '{"compilerOptions": {"paths": {"react": ["./own.ts"]}}}',
            "own.ts": "export function useRef() {}",
            "a.ts": 'import * as React from "react";\nReact.useRef(); // =r',
        }
    )
    await code.check("r", symbol="useRef")


async def test_type_arguments_reach_into_object_types_and_conditional_types(code):
    code.write(
        {
            "a.ts": """
                class Parcel { ship() {} }
                type Box<T> = { inner: { item: T } };
                type ItemOf<L> = L extends Array<infer I> ? I : never;
                function wrap<T>(item: T) { return { item }; }
                function f(box: Box<Parcel>, all: Record<string, Parcel>, one: ItemOf<Parcel[]>) {
                  box.inner.item.ship(); // =s
                  all["a"].ship(); // =s
                  one.ship(); // =s
                  wrap(new Parcel()).item.ship(); // =s
                }
            """
        }
    )
    await code.check("s", symbol="Parcel.ship")


async def test_vue_refs_hold_their_values(code):
    code.write(
        {
            "a.ts": """
                import { computed, reactive, ref, unref, watch, type Ref } from "vue";
                export class Parcel { ship() {} }
                class Boat { ship() {} }
                export function f(given: Ref<Parcel>, boat: Ref<Boat>) {
                  given.value.ship(); // =s
                  boat.value.ship();
                  ref(new Parcel()).value.ship(); // =s
                  ref(given).value.ship(); // =s
                  ref<Parcel[]>([]).value[0].ship(); // =s
                  computed(() => given.value).value.ship(); // =s
                  unref(given).ship(); // =s
                  watch(given, (parcel) => parcel.ship()); // =s
                  reactive({ given }).given.ship(); // ?s
                }
            """
        }
    )
    await code.check("s", symbol="Parcel.ship")


async def test_mapped_attributes_have_their_declared_types(code):
    code.write(
        {
            "shelf.py": "class Shelf:\n    def label(self): ...",
            "book.py": """
                from typing import TYPE_CHECKING, List, Optional
                import sqlalchemy as sa
                from sqlalchemy import orm
                from sqlalchemy.orm import Mapped, relationship
                if TYPE_CHECKING:
                    from shelf import Shelf

                class Book:
                    shelf: Mapped["Shelf"] = relationship()
                    past: Mapped[list["Shelf"]] = relationship()
                    older: orm.Mapped[List["Shelf"]] = relationship()
                    spare: sa.orm.Mapped[Optional["Shelf"]] = relationship()
                    next: Mapped["Shelf | None"]

                    def move(self, to):
                        self.shelf = to
                        self.shelf.label()  # =l

                def f(book: Book):
                    book.shelf.label()  # =l
                    [shelf.label() for shelf in book.past]  # =l
                    book.older[0].label()  # =l
                    book.spare.label()  # =l
                    book.next.label()  # =l
                    Book.shelf.label("a column's own method")  # ?l
            """,
        }
    )
    await code.check("l", symbol="Shelf.label")


async def test_relations_and_other_descriptors_give_what_they_manage(code):
    code.write(
        {
            "cars.py": """
                import django.db.models
                from django.db import models
                from django.db.models import OneToOneField

                class Engine(models.Model):
                    def rev(self): ...

                class Spare:
                    def __get__(self, instance, owner) -> Engine: ...
                    def rev(self): ...

                class Car(models.Model):
                    engine = models.ForeignKey(Engine, on_delete=models.CASCADE)
                    first = OneToOneField(to=Engine, on_delete=models.CASCADE)
                    last = django.db.models.ForeignKey(Engine, models.CASCADE)
                    far = models.ForeignKey("garage.Engine", models.CASCADE)
                    spare = Spare()
                    quoted = models.ForeignKey("Engine", models.CASCADE)
                    towed = models.ForeignKey("self", models.CASCADE)

                    def start(self):
                        self.engine.rev()  # =r
                        self.first.rev()  # =r
                        self.last.rev()  # =r
                        self.far.rev()  # ?r
                        self.spare.rev()  # =r
                        self.towed.quoted.rev()  # =r
                        self.held = Spare()
                        self.held.rev()
            """
        }
    )
    await code.check("r", symbol="Engine.rev")


async def test_a_mapped_type_has_the_members_of_its_source(code):
    code.write(
        {
            "a.ts": """
                type P = { tone: string };
                type Plain<T> = { readonly [K in keyof T]?: T[K] } & { id: string };
                type Flags<T> = { [K in keyof T]: boolean };
                const f = (p: Plain<P>) => p.tone; // =t
                const g = (p: Flags<P>) => p.tone; // =t
            """
        }
    )
    await code.check("t", symbol="P.tone")


async def test_the_prop_that_takes_a_components_content_keeps_its_name(code):
    code.write(
        {
            "a.tsx": """
                type Boxed = { children: React.ReactNode };
                type RowProps = { children: (row: number) => string };
                const Cell = (p: { children: string }) => null;
                type Tree = { children: Tree[] };
            """
        }
    )
    for line in (1, 2, 3):
        target = {"file": "a.tsx", "line": line, "symbol": "children"}
        assert "by that name" in await code.refusal("rename_symbol", **target, new_name="inner")
    await code.call("rename_symbol", symbol="Tree.children", new_name="branches")


async def test_renaming_a_key_that_a_library_may_read_warns(code):
    code.write(
        {
            "a.ts": """
                import { send } from "library";
                declare function own(options: { onOwn(): void }): void;
                send({ options: { onDone() {} } });
                own({ onOwn() {} });
                const kept = { onKept() {} };
            """
        }
    )
    for line, name in ((3, "onDone"), (4, "onOwn"), (5, "onKept")):
        target = {"file": "a.ts", "line": line, "symbol": name}
        result = await code.call("rename_symbol", **target, new_name="other", dry_run=True)
        assert (f"The object at a.ts:{line}" in result.text) == (name == "onDone")


async def test_the_wanted_type_reaches_the_items_of_a_filtered_array(code):
    code.write(
        {
            "a.ts": """
                type P = { tone: string };
                const a = [on && { tone: "x" }].filter(Boolean) as P[]; // =t
                const b: P[] = [{ tone: "x" }].slice(1); // =t
            """
        }
    )
    await code.check("t", symbol="P.tone")
