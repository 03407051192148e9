"""The crates that Cargo has downloaded, or that a project vendors."""

import pytest

from support.command import write

pytestmark = pytest.mark.anyio

SLOTS = {
    "Cargo.toml": '[package]\nname = "slot-kit"\n[dependencies.inner]\nversion = "0.3"\n',
    "src/lib.rs": """mod slot;
mod methods;
pub use slot::Slot;
pub use inner::Wrapper;
pub type Outcome<T> = core::result::Result<T, ()>;
pub trait Explain<T> {
    fn explain(self, why: &str) -> Outcome<T>;
}
impl<T> Explain<T> for Option<T> {
    fn explain(self, why: &str) -> Outcome<T> { todo!() }
}
""",
    "src/slot.rs": "pub struct Slot<T> { pub held: T }\n",
    "src/methods.rs": """use crate::Slot;
impl<T> Slot<T> {
    /// Empties it.
    pub fn take(self) -> T { self.held }
    pub fn ship(&self) {}
    fn flush(&self) {}
}
""",
}
INNER = {
    "Cargo.toml": '[package]\nname = "inner"\n',
    "src/lib.rs": "pub struct Wrapper<T> { pub value: T }\n",
}
LOCK = "".join(
    f'[[package]]\nname = "{name}"\nversion = "{version}"\n'
    for name, version in (("inner", "0.2.0"), ("inner", "0.3.1"), ("slot-kit", "1.4.0"))
)
APP = """
use slots::{Explain, Outcome, Slot, Wrapper};
struct Item;
impl Item { fn ship(&self) {} }
trait Flush { fn flush(&self) {} }
impl Flush for Slot<Item> {}
fn send(slot: Slot<Item>, one: Option<Item>, wrapped: Wrapper<Item>) -> Outcome<()> {
    slot.ship();
    slot.flush(); // =f
    slot.take().ship(); // =s
    one.explain("absent")?.ship(); // =s
    wrapped.value.ship(); // =s
}
"""


@pytest.mark.parametrize("is_vendored", [False, True])
async def test_types_flow_through_installed_crates(code, home, is_vendored):
    manifest = '[package]\nname = "shop"\n[dependencies]\n'
    manifest += 'slots = { package = "slot-kit", version = "1" }\n'
    code.write({"Cargo.toml": manifest, "Cargo.lock": LOCK, "src/main.rs": APP})
    folder = code.root / "vendor" if is_vendored else home / "registry/src/index-1a2b"
    if is_vendored:
        settings = '[source.vendored]\ndirectory = "vendor"\n'
        code.write({".cargo/config.toml": settings, ".ignore": "vendor/\n"})
    write(folder / ("slot-kit" if is_vendored else "slot-kit-1.4.0"), SLOTS)
    write(folder / "inner-0.3.1", INNER)
    write(folder / "inner-0.2.0", INNER | {"src/lib.rs": ""})
    await code.check("s", symbol="Item.ship")
    await code.check("f", symbol="Flush.flush")
    for name in ("slots::Slot::take", "Slot::take"):
        assert "Empties it." in (await code.call("find_definition", symbol=name)).text
