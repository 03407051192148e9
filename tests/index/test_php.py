"""PHP's names and types, through the tools."""

import json

import pytest

pytestmark = pytest.mark.anyio

ITEM = {
    "src/Item.php": "<?php\nnamespace Shop;\nclass Item { public function ship() {} }\n",
    "src/Other.php": "<?php\nnamespace Shop;\nclass Other { public function ship() {} }\n",
}


async def test_namespaces_imports_and_global_fallback(code):
    code.write(
        {
            "a.php": r"""
            <?php
            namespace Shop\Stock { class Item {} function price() {} const TAX = 1; }
            namespace Blog { class Item {} function own() { own(); } }
            namespace { function own() {} function price() {} define('TAX', 2); }
            """,
            "b.php": r"""
            <?php
            namespace Shop;
            use Shop\Stock\{Item as Thing, function price as cost};  // =item =price
            use const Shop\Stock\TAX;  // =tax
            use Shop\Stock as S;
            function f(Thing $a) {  // =item
                new S\Item;  // =item
                new Stock\Item();  // =item
                echo namespace\Stock\Item::class;  // =item
                $a instanceof \Shop\Stock\Item;  // =item
                $name = 'Shop\Stock\Item';  // =item
                new \Blog\Item;
                cost();  // =price
                price();  // =fallback
                own();  // =own
                echo TAX;  // =tax
                echo \TAX;  // =defined
            }
            """,
        }
    )
    await code.check("item", symbol="Shop\\Stock\\Item")
    await code.check("price", symbol="Shop\\Stock\\price")
    await code.check("tax", symbol="Stock.TAX")
    await code.check("fallback", file="a.php", line=4, symbol="price")
    await code.check("own", file="a.php", line=4, symbol="own")
    await code.check("defined", file="a.php", line=4, symbol="TAX")


async def test_names_have_no_case(code, root):
    use = "<?php\nuse Shop\\ITEM;\nclass Heir extends \\Shop\\Item { function SHIP() {} }\n"
    code.write({**ITEM, "use.php": use + "(new item)->Ship();  // =s =i\n$x->sHip();  // ?s\n"})
    await code.check("s", symbol="Item.ship")
    await code.call("rename_symbol", symbol="Shop\\Item", new_name="Parcel")
    await code.call("rename_symbol", symbol="Parcel::ship", new_name="send")
    assert (root / "use.php").read_text().split("\n")[1:5] == [
        "use Shop\\Parcel;",
        "class Heir extends \\Shop\\Parcel { function send() {} }",
        "(new Parcel)->send();  // =s =i",
        "$x->sHip();  // ?s",
    ]
    assert "class Parcel" in (root / "src/Parcel.php").read_text()


async def test_traits_enums_and_late_binding(code):
    code.write(
        {
            "a.php": """
            <?php
            trait Loud {
                function say() { parent::say(); }  // =base ?loud ?soft
                function me() { return $this; }
            }
            trait Soft { function say() { $this->me(); } }  // =me
            interface Runs { function run(); }
            abstract class Base implements Runs {
                function say() {}
                static function make(): static { return new static; }
            }
            class Job extends Base {  // =below
                use Soft, Loud {
                    Loud::say insteadof Soft;  // =loud
                    Soft::say as whisper;  // =soft
                }
                function run() {  // =impl
                    $this->say();  // =loud
                    parent::say();  // =base
                    static::make()->me()?->whisper();  // =alias =me
                    return new class extends Base { function run() {} };  // =impl =below
                }
            }
            enum Size: int {
                case Big = 1;
                const Usual = self::Big;  // =big
                function label() {}
            }
            Size::from(1)->label();  // =label
            Size::Usual->label(...);  // =label
            foreach (Size::cases() as $size) echo "a {$size->label()}";  // =label
            """
        }
    )
    for label, symbol in {"loud": "Loud.say", "soft": "Soft.say", "base": "Base.say"}.items():
        await code.check(label, symbol=symbol)
    await code.check("alias", symbol="whisper")
    await code.check("me", symbol="Loud::me")
    await code.check("big", symbol="Size::Big")
    await code.check("label", symbol="label")
    await code.check("impl", "find_implementations", symbol="Runs.run")
    await code.check("below", "find_implementations", symbol="Base")


async def test_types_flow_through_variables_and_closures(code):
    code.write(
        ITEM
        | {
            "use.php": r"""
            <?php
            namespace Shop;
            class User {
                private $held, $none = null, $all = [];
                function __construct(private readonly ?Item $item, Item $held) {
                    $this->held = $held;
                    $this->all[] = $held;
                }
                function made(): array { return [new Item]; }
                function f(Item|Other $either, $unknown, Item ...$rest) {
                    $this->item?->ship();  // =s
                    $this->held->ship();  // =s
                    $this->all[0]->ship();  // =s
                    $rest[0]->ship();  // =s
                    $this->made()[0]->ship();  // =s
                    $unknown->ship();  // ?s
                    $this->none->ship();  // ?s
                    $x = new Item;
                    $f = function () use ($x) { $x->ship(); };  // =s
                    $g = function () { $x->ship(); };  // ?s
                    $h = fn() => $x;
                    $h()->ship();  // =s
                    if ($unknown) { $x = new Other; return; }
                    $x = new Other;
                    $x->ship();
                    while ($unknown) {
                        $x->ship();  // =s
                        $x = new Item;
                    }
                    [$one, 'k' => $two] = [new Item, 'k' => new Other];
                    $one->ship();  // =s
                    $two->ship();
                    array_map(fn($each) => $each->ship(), $rest);  // =s
                    $class = Item::class;
                    (new $class)->ship();  // =s
                    $unknown instanceof Item && $unknown->ship();  // =s
                    if ($either instanceof Item) return $either->ship();  // =s
                    $either->ship();
                    if (!($unknown instanceof Other)) throw new \Exception;
                    $unknown->ship();
                    usort($rest, [$one, 'ship']);  // =s
                    usort($rest, [g(), 'ship']);  // ?s
                    return <<<TEXT
                        {$one->ship()}  // =s
                        TEXT;
                }
            }
            """
        }
    )
    await code.check("s", symbol="Item::ship")


async def test_doc_comments_give_types_and_members(code):
    code.write(
        ITEM
        | {
            "use.php": r"""
            <?php
            namespace Shop;
            /**
             * @template T of object
             * @implements \IteratorAggregate<int, T>
             */
            class Box implements \IteratorAggregate {
                /** @return T|null */
                function first() {}
                /**
                 * @template R
                 * @param callable(T): R $change
                 * @return static<R>
                 */
                function map($change) {}
                /**
                 * @template C
                 * @param class-string<C> $class
                 * @return C
                 */
                static function make($class) {}
            }
            /** @extends Box<Item> */
            class Items extends Box {}
            interface Source { /** @return list<Item> */ function all(): array; }
            /**
             * @property-read Item $item The one in hand.
             * @method static Item find(int $id, array $with = [])
             * @mixin Items
             * @phpstan-type Row array{item: Item, other?: Other}
             */
            class Magic implements Source {
                /** @var array<string, Item> */
                protected array $named;
                function all(): array {}
                function __call($name, $arguments) {}
                /**
                 * @param Item[] $list
                 * @param Row $row
                 */
                function f(array $list, $row, Items $items, $any) {
                    $this->item->ship();  // =s =p
                    self::find(1)->ship();  // =s
                    $this->first()->ship();  // =s
                    $this->named['a']->ship();  // =s
                    $this->all()[0]->ship();  // =s
                    $this->ship();  // ?s
                    foreach ($list as $each) $each->ship();  // =s
                    foreach ($items as $key => $each) $each->ship();  // =s
                    $row['item']->ship();  // =s
                    $row['other']->ship();
                    $items->map(fn($i) => $i->ship());  // =s
                    $items->map(fn() => new Other)->first()->ship();
                    Box::make(Item::class)->ship();  // =s
                    /** @var Item $made */
                    $made = $any->make();
                    $made->ship();  // =s
                    /** @var Item $any */
                    $any->ship();  // =s
                }
            }
            """
        }
    )
    await code.check("s", symbol="Item::ship")
    await code.check("p", symbol="Magic::$item")
    outline = (await code.call("document_symbols", file="use.php")).text
    assert "\n  28 method find(int $id, array $with = [])" in outline


async def test_a_property_is_renamed_with_and_without_its_dollar(code, root):
    before = (
        "\ufeff<?php\r\nclass Cart {\r\n  static $size;\r\n"
        "  /** Größe. @see size\r\n   * @param int $total */\r\n"
        "  function __construct(public int $total) { $total = $total + 1; }\r\n"
        '  function total($total) { return "é $this->total {$this->total}" . $this->total(); }\r\n'
        "}\r\n#[Cart(total: 1)]\r\nfunction f() { return new Cart(total: Cart::$size); }\r\n"
    )
    (root / "a.php").write_bytes(before.encode())
    await code.call("rename_symbol", symbol="Cart::$total", new_name="$sum")
    await code.call("rename_symbol", file="a.php", line=3, column=10, new_name="count")
    after = (
        "\ufeff<?php\r\nclass Cart {\r\n  static $count;\r\n"
        "  /** Größe. @see size\r\n   * @param int $sum */\r\n"
        "  function __construct(public int $sum) { $sum = $sum + 1; }\r\n"
        '  function total($total) { return "é $this->sum {$this->sum}" . $this->total(); }\r\n'
        "}\r\n#[Cart(sum: 1)]\r\nfunction f() { return new Cart(sum: Cart::$count); }\r\n"
    )
    assert (root / "a.php").read_bytes() == after.encode()


async def test_renames_of_classes_and_locals(code, root):
    before = r"""<?php
use Shop\Item;
/** @return array<int, Item>|\Shop\Item[] An Item. */
function f($n, $m) {
    $g = function () use (&$n) { $n = 1; };
    return [fn() => "$n ${n}", fn($n) => $n, function () { return $n; }];
}
"""
    code.write({**ITEM, "use.php": before})
    await code.call("rename_symbol", symbol="Item", new_name="Unit")
    assert "clash" in await code.refusal("rename_symbol", **code.at("use.php", "$n"), new_name="m")
    await code.call("rename_symbol", **code.at("use.php", "$n"), new_name="all")
    after = before.replace("Item", "Unit", 3).replace("$n", "$all", 4).replace("{n}", "{all}")
    assert (root / "use.php").read_text() == after
    assert "keyword" in await code.refusal("rename_symbol", symbol="Unit", new_name="List")


async def test_installed_packages(code):
    package = {"name": "acme/bag", "autoload": {"psr-4": {"Acme\\": "src/"}, "files": ["f.php"]}}
    code.write(
        ITEM
        | {
            ".gitignore": "/vendor\n",
            "composer.json": json.dumps({"autoload": {"psr-4": {"Shop\\": "src"}}}),
            "vendor/composer/installed.json": json.dumps({"packages": [package]}),
            "vendor/acme/bag/src/Bag.php": """
            <?php
            namespace Acme;
            /** @template T */
            class Bag {
                /** @return T */
                function top() {}
                function ship() {}
            }
            """,
            "vendor/acme/bag/f.php": r"""
            <?php
            if (!function_exists('bag')) {
                /**
                 * @template T
                 * @param T $item
                 * @return \Acme\Bag<T>
                 */
                function bag($item) {}
            }
            """,
            "use.php": """
            <?php
            namespace Shop;
            bag(new Item)->top()->ship();  // =s
            bag(new Item)->ship();
            """,
        }
    )
    await code.check("s", symbol="Item::ship")
    (found,) = (await code.call("find_definition", symbol="Acme\\Bag::top")).data["locations"]
    assert found["path"].endswith("vendor/acme/bag/src/Bag.php")
    assert found["line"] == 6


async def test_templates(code):
    code.write(
        ITEM
        | {
            "page.php": """
            <?php /** @var Shop\\Item $item */ ?>
            <p class="ship"><?= $item->ship() ?></p>  // =s
            <?php foreach ($all as $one): $made = new Shop\\Item; ?>
            <?= $made->ship() ?>  // =s
            <?php endforeach ?>
            """,
            "page.blade.php": """
            <style>@media (min-width: 1px) { }</style> It's a "ship". {{-- $a->ship() --}}
            @php $item = new \\Shop\\Item; @endphp
            @if($item->ship())  // =s
            @forelse ([$item] as $each){{$each->ship()}}@endforelse  // =s
            <x-card :title="$other->ship()" />  // ?s
            <a :href="ship()">{!! $other->ship() !!}</a>  // ?s
            @endif
            """,
        }
    )
    await code.check("s", symbol="Item::ship")
    answer = await code.call("find_references", symbol="Item::ship")
    assert "syntax" not in answer.text
    assert answer.data["occurrences"]["text"] == 4


async def test_complexity_dead_code_and_edits(code, root):
    code.write(
        {
            "A.php": """
            <?php
            class A {
                private const UNUSED = 1;
                private $read = 1;

                /** Old. */
                #[Pure]
                public function gone() {}

                private function idle() {}
                private function passed() {}
                private function __clone() {}
                function f($a) {
                    if ($a && $this->read) {} elseif ($a ?? 1) {}
                    foreach ($a as $b) try {} catch (E) {}
                    return match ($a) { 1 => [$this, 'passed'], default => $a ? 1 : 2 };
                }
            }
            """
        }
    )
    assert await code.names("find_dead_code", file=".") == ["A.UNUSED", "A.idle"]
    assert "A.f: 9" in (await code.call("calculate_complexity", file="A.php")).text
    assert "clash" in await code.refusal("rename_symbol", symbol="A::f", new_name="IDLE")
    await code.call("edit_symbol", symbol="A::gone", action="delete")
    assert "= 1;\n\n    private function idle" in (root / "A.php").read_text()


async def test_valid_code_is_no_syntax_error(code):
    source = r"""<?php
    use Shop\{Item, Other,};
    class Enum { function __construct(final public int $size) {} }
    enum Size {}
    Enum::make();
    (void) f(list: 1, new: Match\Rule::class);
    declare(ticks=1, encoding='UTF-8');
    echo "${list} ${array['a']} $row[class]", match (1) { default, => $😀 };
    class Both { use A, B, C { A::f insteadof B, \C; } function __construct(readonly int $a) {} }
    ?><?= f(1, 2), ',' ?><?php __halt_compiler(); ( {
    """
    assert "syntax" not in (await code.call("write_file", path="a.php", content=source)).text
    broken = await code.call("write_file", path="b.php", content="<?php class Enum { f( }")
    assert "syntax" in broken.text
