"""The places of PHP in which a rename could miss a name, or take a wrong one."""

import pytest

pytestmark = pytest.mark.anyio


async def test_other_capitals_are_found_wherever_a_name_can_stand(code):
    code.write(
        {
            "lib.php": "<?php namespace Lib;\nclass Oops { function run() {} } function help() {}",
            "use.php": r"""
            <p>oops, it's text</p><?php
            use function Lib\HELP as aid;  // =f
            try {} catch (\Lib\OOPS) {}  // =c
            #[\Lib\oops] function f() {}  // =c
            call_user_func([new Lib\Oops, 'Run']);  // =c =m
            (new Lib\Oops)  // =c
                ->RUN  // =m
                ();
            """,
        }
    )
    for label, symbol in {"c": "Oops", "f": "help", "m": "run"}.items():
        await code.check(label, symbol=symbol)


async def test_names_in_strings_and_trait_rules(code):
    code.write(
        {
            "a.php": r"""
            <?php
            trait A { function f() {} } trait B { function f() {} } trait C { function f() {} }
            class Both { use A, B, C {  // =b =c
                A::f insteadof B,  // =b
                    \C;  // =c
            } }
            enum Suit { case Hearts; }
            constant(Suit::class . '::Hearts');  // =hearts
            constant('Suit::Hearts');  // =hearts
            function order($list) {
                usort($list, 'order');  // =order =list
                method_exists(new Both, 'f');
                return "${list['a']}";  // =list
            }
            """
        }
    )
    for label, symbol in {"b": "B", "c": "C", "hearts": "Hearts", "order": "order"}.items():
        await code.check(label, symbol=symbol)
    await code.check("list", **code.at("a.php", "$list"))
    hits = (await code.call("find_references", symbol="A::f")).data["locations"]
    assert [(hit["line"], hit["certainty"]) for hit in hits] == [(4, "exact"), (12, "exact")]


async def test_a_receiver_is_not_taken_for_the_wrong_class(code):
    code.write(
        {
            "a.php": """
            <?php
            class Base {
                private function run() {}
                function own(Heir $heir) { $heir->run(); }  // =base
                function bound() { (fn() => $this->run())->call(new Heir); }  // ?base ?heir
            }
            class Heir extends Base { function run() {} }
            function retry($job) {
                try { if (f()) { $job = new Heir; throw new Error; } } catch (Error) {
                    $job->run();  // =heir ?base
                }
            }
            """
        }
    )
    await code.check("base", symbol="Base::run")
    await code.check("heir", symbol="Heir::run")


async def test_variables_that_other_code_knows_by_name(code):
    source = """
    <?php
    function show($title) { include 'view.php'; }
    function plain($text) { return $text; }
    class Box { function __construct(public int $size { set => $value + 1; }) {} }
    """
    code.write({"a.php": source})

    async def is_complete(variable):
        target = code.at("a.php", variable)
        renamed = await code.call("rename_symbol", **target, new_name="other", dry_run=True)
        return renamed.data["complete"]

    assert not await is_complete("$title")
    assert await is_complete("$text")
    refusal = await code.refusal("rename_symbol", **code.at("a.php", "$value"), new_name="other")
    assert "finds it by that name" in refusal


async def test_a_path_to_a_moved_file_is_changed(code, root):
    before = """<?php
require __DIR__ . '/../lib/Item.php';
require "$base/lib/Item.php";
require VIEWS . '/views/Item.php';
require $folder . '/Item.php';
require $kind . 'Item.php';
"""
    code.write({"lib/Item.php": "<?php class Item {}", "web/main.php": before})
    renamed = await code.call("rename_symbol", symbol="Item", new_name="Unit")
    assert (root / "web/main.php").read_text() == before.replace("lib/Item", "lib/Unit")
    left = [(site["line"], site["reason"]) for site in renamed.data["unchanged"]]
    assert left == [(5, "possible"), (6, "string")]
