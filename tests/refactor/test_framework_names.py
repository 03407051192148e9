"""Renames and deletions of names that pytest, Lombok, Pydantic and Django use in their own ways."""

import pytest

pytestmark = pytest.mark.anyio


def left(result):
    return {(site["path"], site["line"], site["reason"]) for site in result.data["unchanged"]}


async def test_fixture_is_renamed_with_its_requests(sources):
    files = {
        "conftest.py": 'import pytest\n@pytest.fixture(name="§")\ndef §(): ...\n',
        "test_a.py": """
            import pytest
            def test_a(§):
                § = §.copy()
            @pytest.mark.usefixtures("db", "§")
            class TestB:
                def test_b(self, request):
                    request.getfixturevalue("§")
            @pytest.mark.parametrize("§", [1], indirect=["§"])
            def test_c(§): ...
            def helper(cart): return cart
            """,
        "test_own.py": "import pytest\n@pytest.fixture\ndef cart(§): ...\ndef test_a(cart): ...\n",
    }
    await sources.check_rename(files, "cart", "basket", file="conftest.py", symbol="cart")


@pytest.mark.parametrize(
    "conftest",
    [
        "@fixture\ndef §(): ...\n@fixture\ndef order(§): ...\n",
        "@fixture(autouse=True)\ndef §(): ...\n",
    ],
)
async def test_override_that_others_depend_on_keeps_the_same_name(sources, conftest):
    files = {"conftest.py": conftest, "test_a.py": "@fixture\ndef §(): ...\n"}
    await sources.check_rename(files, "cart", "basket", file="test_a.py", symbol="cart")


async def test_fixture_with_a_name_of_its_own_is_renamed_alone(sources):
    files = {
        "conftest.py": '@fixture(name="cart")\ndef §(): ...\n',
        "test_a.py": "def test_a(cart): ...\n",
    }
    assert not left(await sources.check_rename(files, "make_cart", "new_cart"))


async def test_fixture_that_is_asked_for_is_not_deleted(sources):
    sources.write({"conftest.py": "@fixture\ndef db(): ...\n", "test_a.py": "def test_a(db): ..."})
    assert "test_a.py" in await sources.refusal("edit_symbol", symbol="db", action="delete")


async def test_django_lookups_are_listed(sources):
    files = {
        "models.py": "class Book(models.Model):\n    § = models.IntegerField()\n",
        "views.py": """
            Book.objects.filter(price__gte=3)
            Book.objects.order_by("-price")
            Shelf.objects.values("book__price")
            """,
    }
    result = await sources.check_rename(files, "price", "cost", symbol="Book.price")
    assert {line for _, line, _ in left(result)} == {1, 2, 3}


async def test_lombok_members_follow_their_field(sources):
    files = {
        "U.java": "@lombok.Data @lombok.Builder class U { private String §; }",
        "Use.java": """
            class Use {
                void f(U u, Unknown x) {
                    u.set«Nick|Alias»(U.builder().§("a").build().get«Nick|Alias»());
                    x.get().getNick();
                }
            }
            """,
    }
    result = await sources.check_rename(files, "nick", "alias", symbol="U.nick")
    assert {(path, line) for path, line, _ in left(result)} == {("Use.java", 4)}


async def test_lombok_getter_that_is_spelled_like_its_field(sources):
    files = {
        "U.java": """
            @lombok.Data class U {
                private boolean §;
                void f() { set«Active|Enabled»(§ && «isActive|isEnabled»()); }
            }
            """,
    }
    await sources.check_rename(files, "isActive", "enabled", symbol="U.isActive")


async def test_lombok_builder_class_follows_its_class(sources):
    files = {
        "§.java": "@lombok.Builder class § { int id; }",
        "Use.java": "class Use { §.§Builder b = §.builder().id(1); }",
    }
    await sources.check_rename(files, "User", "Person", symbol="User")


async def test_lombok_getter_that_implements_a_method(sources):
    files = {
        "Named.java": "interface Named { String get«Nick|Alias»(); }",
        "U.java": "@lombok.Getter class U implements Named { private String §; }",
        "W.java": 'class W extends U { public String get«Nick|Alias»() { return ""; } }',
        "Use.java": "class Use { void f(Named n) { n.get«Nick|Alias»(); } }",
    }
    await sources.check_rename(files, "nick", "alias", symbol="U.nick")
    refusal = await sources.refusal("rename_symbol", symbol="Named.getAlias", new_name="label")
    assert "generated from" in refusal
    sources.write({"V.java": "@lombok.Getter class V implements Named { private String alias; }"})
    assert "V.alias" in await sources.refusal("rename_symbol", symbol="U.alias", new_name="label")


async def test_lombok_builder_method_follows_a_constructors_parameter(sources):
    files = {
        "U.java": "class U {\n@lombok.Builder U(int §) {} }",
        "Use.java": "class Use { U u = U.builder().§(1).build(); }",
    }
    await sources.check_rename(files, "id", "key", file="U.java", line=2, symbol="id")


async def test_lombok_builder_that_is_written_out_follows_its_class(sources):
    files = {"§.java": "@lombok.Builder class § { static class §Builder {} }"}
    await sources.check_rename(files, "User", "Person", symbol="User")


async def test_lombok_getter_may_not_take_the_name_of_a_method(sources):
    sources.write(
        {"U.java": "@lombok.Data class U { int a; int getB() { return 1; } int c = getA(); }"}
    )
    assert "clash" in await sources.refusal("rename_symbol", symbol="U.a", new_name="b")


async def test_pydantic_field_is_renamed_in_its_validators(sources):
    files = {
        "a.py": "from pydantic import BaseModel, field_validator\n"
        "class User(BaseModel):\n    §: str\n    name: str\n"
        '    @field_validator("name", "§", mode="before")\n    def clean(cls, value): ...\n'
        "class Admin(User):\n"
        '    @field_validator("§")\n    def check(cls, value): ...\n'
    }
    await sources.check_rename(files, "group", "team", symbol="User.group")
