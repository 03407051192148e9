"""pytest's fixtures, and the lookups that Django makes of a field's name."""

import pytest

pytestmark = pytest.mark.anyio

FIXTURE = "import pytest\n@pytest.fixture\ndef cart(): ...\n"


async def test_requests_follow_the_nearest_fixture(code):
    code.write(
        {
            "conftest.py": FIXTURE,
            "test_a.py": """
                def test_a(cart):  # =root
                    cart.add()  # =root
                def helper(cart): ...
                def test_default(cart=None): ...
                """,
            "deep/conftest.py": """
                from pytest import fixture as provide
                @provide(scope="module")
                def cart(
                    cart,  # =root
                ): ...
                """,
            "deep/er/test_b.py": """
                import pytest
                def test_b(cart): ...  # =deep
                class Base:
                    @pytest.fixture
                    def cart(self): ...
                class TestOwn(Base):
                    def test_c(self, cart): ...  # =own
                    class TestInner:
                        def test_d(self, *, cart): ...  # =own
                """,
        }
    )
    await code.check("root", **code.at("conftest.py", "cart"))
    await code.check("deep", **code.at("deep/conftest.py", "cart("))
    await code.check("own", symbol="Base.cart")
    found = await code.call("find_definition", **code.at("test_a.py", "cart"))
    assert [(hit["path"], hit["line"]) for hit in found.data["locations"]] == [("conftest.py", 3)]


@pytest.mark.parametrize(
    "setup",
    [
        {
            "tests/conftest.py": "from support import *",
            "support/__init__.py": "from .shop import *",
        },
        {"conftest.py": 'pytest_plugins = ["support.shop"]'},
        {"conftest.py": 'pytest_plugins = "first"', "first.py": 'pytest_plugins = "support.shop",'},
        {"pytest.ini": "[pytest]\naddopts = -q -p support.shop"},
        {"pyproject.toml": '[project.entry-points.pytest11]\nshop = "support.shop"'},
    ],
)
async def test_fixture_comes_through_an_import_or_a_plugin(code, setup):
    code.write({"support/shop.py": FIXTURE, "tests/test_a.py": "def test_a(cart): ...  # =cart\n"})
    code.write(setup)
    await code.check("cart", symbol="cart")


async def test_fixture_under_another_name(code):
    code.write(
        {
            "shop.py": FIXTURE + '@pytest.fixture(name="user")\ndef make_user(): ...\n',
            "test_a.py": """
                from shop import cart as basket  # =cart
                from shop import make_user  # =user
                def test_a(basket): ...  # =cart
                def test_b(user): ...  # =user
                """,
        }
    )
    await code.check("cart", symbol="cart")
    await code.check("user", symbol="make_user")


async def test_parameter_that_a_decorator_fills_is_no_request(code):
    code.write(
        {
            "conftest.py": FIXTURE,
            "test_a.py": """
                import pytest
                cases = pytest.mark.parametrize(["size", "cart"], [])
                @pytest.mark.parametrize("size, cart", [])
                def test_a(size, cart): ...
                @cases
                def test_b(size, cart): ...
                class TestAll:
                    pytestmark = [cases]
                    def test_c(self, cart): ...
                @mock.patch("shop.load")
                def test_d(cart): ...
                @mock.patch.object(shop, "load", 3)
                def test_e(cart): ...  # =cart
                @given(integers())
                def test_f(size, cart): ...
                @pytest.mark.parametrize("cart", [], indirect=True)  # =cart
                def test_g(cart): ...  # =cart
                @pytest.mark.parametrize(NAMES, [])
                def test_h(cart): ...  # ?cart
                """,
        }
    )
    await code.check("cart", symbol="cart")


async def test_request_that_cannot_be_tied_is_possible(code):
    code.write({"plugin.py": FIXTURE, "test_a.py": "def test_a(cart): ...  # ?cart\n"})
    await code.check("cart", symbol="cart")


async def test_override_serves_the_fixtures_above_it(code):
    code.write(
        {
            "conftest.py": FIXTURE + "@pytest.fixture\ndef order(cart): ...  # =cart\n",
            "test_a.py": FIXTURE + "def test_a(order): ...\n",
        }
    )
    await code.check("cart", file="test_a.py", symbol="cart")
    await code.check("cart", **code.at("conftest.py", "cart"))


async def test_django_lookups_are_uses(code):
    code.write(
        {
            "models.py": """
                from django.db import models
                class Book(models.Model):
                    price = models.IntegerField()
                    shelf = models.ForeignKey("Shelf", on_delete=models.CASCADE)
                """,
            "views.py": """
                from models import Book
                Book.objects.filter(price__gte=3)  # =price
                Shelf.objects.exclude(Q(book__price=1))  # ?price
                Shelf.objects.filter(book__price__gt=1)  # ?price
                Book.objects.filter(list_price__gte=3, priced=True)
                Book.objects.filter(shelf_id__in=[1])  # =shelf
                Book().shelf_id  # =shelf
                Book().get_price_display()  # =price
                """,
        }
    )
    await code.check("price", symbol="Book.price")
    await code.check("shelf", symbol="Book.shelf")
