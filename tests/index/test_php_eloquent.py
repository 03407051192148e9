"""Eloquent's scopes, relations and accessors, with a few lines in place of Laravel."""

import json

import pytest

pytestmark = pytest.mark.anyio

PACKAGE = {
    "name": "laravel/framework",
    "autoload": {"psr-4": {"Illuminate\\Database\\Eloquent\\": ""}},
}
HEAD = "<?php namespace Illuminate\\Database\\Eloquent;\n"
LARAVEL = {
    ".gitignore": "/vendor\n",
    "vendor/composer/installed.json": json.dumps({"packages": [PACKAGE]}),
    "vendor/laravel/framework/Model.php": HEAD
    + "class Model { static function query(): Builder {} }",
    "vendor/laravel/framework/Builder.php": HEAD
    + "class Builder { function where(): static {} function first(): Model {} function get() {} }",
    "vendor/laravel/framework/Collection.php": HEAD + "class Collection {}",
}
MODELS = r"""
<?php
use Illuminate\Database\Eloquent\Model;
class Page extends Model {
    function book() { return $this->belongsTo(Book::class); }
    function render() {}
    function scopeVisible($query) {}
    function getShortTitleAttribute() {}
}
/** @property Page[] $drafts */
class Book extends Model {
    function drafts(): HasMany { return $this->pages()->where(); }  // =pages
    function pages() { return $this->hasMany(Page::class); }
    function render() {}
}
"""


async def test_queries_give_their_model(code):
    use = """
    <?php
    Page::where()->visible()->first()->render();  // =render =scope
    Book::query()->first()->render();
    foreach (Page::query()->get() as $page) $page->render();  // =render
    function start(): \\Illuminate\\Database\\Eloquent\\Builder { return Page::query(); }
    start()->visible();  // =scope
    $unknown->visible();  // ?scope
    """
    code.write({**LARAVEL, "models.php": MODELS, "use.php": use})
    await code.check("render", symbol="Page::render")
    await code.check("scope", symbol="scopeVisible")


async def test_relations_and_accessors_need_no_installed_laravel(code, root):
    use = """
    <?php
    function f(Page $page) {
        foreach ($page->book->pages as $other) $other->render();  // =render =pages
        echo $page->short_title;  // =title
        Page::visible();
        $page->book->drafts;
    }
    """
    code.write({"models.php": MODELS, "use.php": use})
    await code.check("render", symbol="Page::render")
    await code.check("pages", symbol="Book::pages")
    await code.check("title", symbol="getShortTitleAttribute")
    await code.call("rename_symbol", symbol="scopeVisible", new_name="scopeShown")
    assert "Page::shown();" in (root / "use.php").read_text()
    await code.call("rename_symbol", symbol="Book::drafts", new_name="unfinished")
    assert "$page->book->unfinished;" in (root / "use.php").read_text()
    assert "@property Page[] $unfinished" in (root / "models.php").read_text()
