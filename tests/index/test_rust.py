# ruff: noqa: E501
import pytest

pytestmark = pytest.mark.anyio


async def test_modules_imports_and_workspaces(code):
    code.write(
        {
            "Cargo.toml": '[workspace]\nmembers = ["app", "geo"]\n',
            "geo/Cargo.toml": '[package]\nname = "geo-kit"\n',
            "geo/src/lib.rs": """
            mod shapes;
            #[path = "odd/place.rs"]
            mod moved;
            pub use shapes::round::area as size;  // =area
            pub use shapes::*;
            fn area() {}
            """,
            "geo/src/shapes.rs": "pub mod round;\npub use self::round::*;\n",
            "geo/src/shapes/round.rs": """
            /// How much it covers.
            #[inline]
            pub fn area() {}
            mod tests {
                use super::*;
                fn t() { area(); }  // =area
                fn u() { crate::area(); }
            }
            """,
            "geo/src/odd/place.rs": "fn f() { super::shapes::round::area(); }  // =area\n",
            "app/Cargo.toml": '[package]\nname = "app"\n[dependencies]\ng = { path = "../geo" }\n',
            "app/src/main.rs": """
            use g::{round::{self}, size};  // =area
            fn main() {
                size();  // =area
                round::area();  // =area
                geo_kit::round::area();  // =area
                let size = || 1;
                size();
            }
            """,
        }
    )
    await code.check("area", symbol="shapes::round::area")
    found = await code.call("find_definition", **code.at("app/src/main.rs", "size();"))
    assert "How much it covers" in found.text


async def test_types_flow_through_patterns_pointers_and_macros(code):
    code.write(
        {
            "src/lib.rs": """
            use std::{collections::HashMap, rc::Rc, cell::RefCell};
            struct Item { size: u8 }
            struct Other { size: u8 }
            enum Slot<T> { Full(T), Named { other: Other, item: Item }, Empty }
            struct Wrapper(Item);
            type Outcome<T> = Result<T, Other>;
            impl std::ops::Deref for Wrapper { type Target = Item; fn deref(&self) -> &Item { &self.0 } }
            impl Item {
                fn load() -> Outcome<Self> { Ok(Self { size: 1 }) }  // =size
                fn cost(&self) -> u8 { 1 }
            }
            impl Other { fn cost(&self) -> u8 { self.size } }
            fn f(slot: Slot<Item>, shared: Rc<RefCell<Item>>, map: HashMap<u8, Vec<Item>>, w: Wrapper) {
                Item::load()?.cost();  // =cost
                Item::load().map_err(|e| e.cost());
                shared.borrow().cost();  // =cost
                w.cost();  // =cost
                ok!(Item::load()).cost();  // =cost
                map[&1].iter().map(|i| i.cost());  // =cost
                for (_, all) in &map { all[0].cost(); }  // =cost
                match slot {
                    Slot::Full(x) => x.cost(),  // =cost
                    Slot::Named { other: x, .. } => x.cost(),
                    Slot::Named { item: Item { size }, .. } => size,  // =size
                };
                let x = Other { size: 2 };
                if let Ok(x) = Item::load() {
                    assert_eq!(vec![x.clone()][0].cost(), 1, "{}", 2);  // =cost
                    matches!(slot, Slot::Full(y) if y.cost() > 1);  // =cost
                } else {
                    println!("{}", x.cost());
                }
                let mut later = Vec::new();
                later.push(Item::load().unwrap());
                later.iter().collect::<Vec<_>>()[0].cost();  // =cost
                outside::make().cost();  // ?cost
                println!("{LIMIT:>3}");  // =limit
            }
            macro_rules! ok { ($e:expr) => { match $e { Ok(v) => v, Err(e) => return Err(e) } }; }
            macro_rules! slot { ($x:ident) => { Slot::$x }; }
            fn g() { vec![slot!(Empty)]; }  // =empty
            const LIMIT: u8 = 1;
            """
        }
    )
    await code.check("cost", symbol="Item::cost")
    await code.check("size", symbol="Item::size")
    await code.check("empty", symbol="Slot::Empty")
    await code.check("limit", symbol="LIMIT")


async def test_traits(code):
    code.write(
        {
            "src/lib.rs": """
            mod more;
            pub trait Shape { type Part; fn area(&self) -> u8; fn part(&self) -> Self::Part { todo!() } }
            pub struct Square;
            pub struct Plain;
            impl Plain { fn area(&self) -> u8 { 0 } }
            impl From<Square> for Plain { fn from(_: Square) -> Self { Plain } }
            impl From<u8> for Plain {
                fn from(_: u8) -> Self { Plain }
            }
            trait Twice { fn twice(&self) {} }
            impl<T: Shape> Twice for T {}
            fn f<S>(s: S, boxed: Box<dyn Shape>, n: u8) where S: Clone + Shape {
                s.area();  // =area
                boxed.area();  // =area
                Square.area();  // ~area
                vec![1].area();  // ~area
                Square.part().area();  // =plain
                Square.twice();  // =twice
                Plain::from(Square);
                Plain::from(n);  // =from
            }
            """,
            "src/more.rs": """
            use crate::{Plain, Shape as Form, Square};
            impl Form for Square {  // =impl
                type Part = Plain;
                fn area(&self) -> u8 { helper() }  // =method
            }
            impl<T> Form for Vec<T> { fn area(&self) -> u8 { 2 } }  // =impl =method
            fn helper() -> u8 { 1 }
            """,
        }
    )
    await code.check("area", symbol="Shape::area")
    await code.check("plain", symbol="Plain::area")
    await code.check("twice", symbol="twice")
    await code.check("from", **code.at("src/lib.rs", "from(_: u8)"))
    await code.check("impl", "find_implementations", symbol="Shape")
    await code.check("method", "find_implementations", symbol="Shape::area")
    chains = await code.call("trace_call_chains", symbol="helper", direction="callers", target="f")
    assert "Square.area" in chains.text


async def test_complexity_and_dead_code(code):
    code.write(
        {
            "src/main.rs": """
            #[derive(Serialize)]
            struct Saved { field: u8 }
            #[derive(Debug, Clone)]
            enum Mode { Used, Spare }
            impl Drop for Mode { fn drop(&mut self) {} }
            impl Mode { pub(crate) fn forgotten(&self) {} }
            pub fn exported() {}
            #[test]
            fn checked() {}
            fn _kept() {}
            fn in_macro() {}
            macro_rules! call { () => { $crate::in_macro() }; }
            macro_rules! never { () => {}; }
            fn main() {
                call!();
                let Some(a) = f()? else { return };
                match Mode::Used { 1 if a => 1, 2 | 3 => 2, _ => 3 };
                for _ in 0..1 { g(|| a && b); }
                assert!(a || b, || 1);
            }
            """
        }
    )
    assert await code.names("find_dead_code", file=".") == ["Mode.Spare", "Mode.forgotten", "never"]
    measured = (await code.call("calculate_complexity", file="src/main.rs")).data["functions"]
    assert {f["name"]: f["complexity"] for f in measured}["main"] == 9


async def test_a_name_means_the_item_of_the_default_build(code):
    code.write(
        {
            "src/system.rs": "pub(crate) fn open() {}",
            "src/windows.rs": "pub(crate) fn open() {}",
            "Cargo.toml": '[features]\ndefault = ["fast"]\nfast = ["simd"]\nsimd = []\n',
            "src/lib.rs": """
            #[cfg(any(windows, not(feature = "simd")))]
            fn sum() {}
            #[cfg(all(unix, feature = "simd"))]
            fn sum() {}
            struct S;
            impl S { fn is_set(&self) {} }
            #[cfg(windows)]
            #[path = "windows.rs"]
            mod system;
            #[cfg(unix)]
            mod system;
            pub fn f() {
                system::open();  // ?windows
                sum();  // ?other =built
                check!(is_set requires more);  // ?member
            }
            """,
        }
    )
    await code.check("other", file="src/lib.rs", line=2)
    await code.check("built", file="src/lib.rs", line=4)
    await code.check("windows", file="src/windows.rs", line=1)
    await code.check("member", symbol="is_set")
