"""Django's ORM, SQLAlchemy, the types of pytest's fixtures, and HTTP routes."""

import pytest

from support.command import write

pytestmark = pytest.mark.anyio

# As in Django, a manager gets its methods at run time, and nothing is annotated.
DJANGO = {
    "django/__init__.py": "",
    "django/db/__init__.py": "",
    "django/db/models/__init__.py": (
        "from .base import *\nfrom .query import QuerySet, Q\nfrom .manager import Manager\n"
    ),
    "django/db/models/base.py": (
        "class Model:\n    def __init__(self, **values): ...\n    def save(self): ...\n"
        "class Field:\n    def __init__(self, *options, **named):\n        self.name = None\n"
        "class CharField(Field): ...\nclass IntegerField(Field): ...\n"
        "class ForeignKey(Field): ...\n"
        "class OneToOneField(ForeignKey): ...\nclass ManyToManyField(Field): ...\n"
    ),
    "django/db/models/query.py": (
        "class Q:\n    def __init__(self, **lookups): ...\n"
        "class QuerySet:\n    def filter(self, *conditions, **lookups):\n"
        "        return self._copy(conditions)\n    def first(self): ...\n"
    ),
    "django/db/models/manager.py": (
        "from .query import QuerySet\nclass BaseManager:\n    def get_queryset(self): ...\n"
        "class Manager(BaseManager.from_queryset(QuerySet)): ...\n"
    ),
}
MODELS = """
from django.db import models
class Books(models.QuerySet):
    def cheap(self):
        return self.filter()
class Author(models.Model):
    name = models.CharField()
    def greet(self): ...
class Book(models.Model):
    name = models.CharField()
    price = models.IntegerField()
    author = models.ForeignKey("Author")  # =A
    sequel = models.OneToOneField("self", related_name="prequel")
    objects = Books.as_manager()
    def label(self): ...
class Tag(models.Model):
    books = models.ManyToManyField(Book, related_name="tags")
    def show(self): ...
"""
USES = """
from django.db.models import Q
from django.shortcuts import get_object_or_404
from .models import Author, Book, Tag  # =A
def read(author: Author, tag: Tag, unknown):  # =A
    Book.objects.get().label()  # =l
    Book.objects.cheap().exclude().first().label()  # =l =c
    for book in Book.objects.all()[:5]:
        book.label()  # =l
        book.author.greet()  # =g =a
        book.sequel.prequel.label()  # =l
        book.tags.first().show()  # =s
        book.author_id  # =a
    made, _ = Book.objects.get_or_create(price=1)  # =p
    made.label()  # =l
    author.book_set.cheap()[0].label()  # =l =c
    tag.books.get().label()  # =l
    get_object_or_404(Book, price__lt=3).label()  # =l =p
    Book.objects.values().get().label()  # ?l
    Book.objects.filter(price__gte=3)  # =p
    Book.objects.filter(author__name__in=[])  # =n =a
    Book.objects.filter(name="x")
    Book.objects.filter(Q(name="x") | ~Q(Q(author__name="y")))  # =n =a
    Author.objects.filter(Q(name="x"))  # =n =A
    Tag.objects.filter(books__author__book__price=2)  # =p =a
    Book.objects.order_by("price").values_list("author__name")  # =p =n =a
    Book(price=1, author_id=2)  # =p =a
    unknown.filter(price__gt=1)  # ?p
    unknown.values("price")
"""


@pytest.fixture(params=["absent", "installed", "in the project"])
def shop(code, request):
    if request.param != "absent":
        folder = ".venv/lib/python3.12/site-packages" if request.param == "installed" else ""
        write(code.root / folder, DJANGO)
    code.write({"shop/__init__.py": "", "shop/models.py": MODELS, "shop/views.py": USES})
    return code


async def test_managers_querysets_relations_and_lookups(shop):
    symbols = {"l": "Book.label", "g": "Author.greet", "s": "Tag.show", "c": "Books.cheap"}
    symbols |= {"p": "Book.price", "n": "Author.name", "a": "Book.author", "A": "Author"}
    for label, symbol in symbols.items():
        await shop.check(label, symbol=symbol)


async def test_a_rename_changes_only_its_own_part_of_a_lookup(shop):
    await shop.call("rename_symbol", symbol="Author.name", new_name="title")
    await shop.call("rename_symbol", symbol="Book.author", new_name="writer")
    await shop.call("rename_symbol", symbol="Book", new_name="Volume")
    text = (shop.root / "shop/views.py").read_text()
    assert 'filter(Q(name="x") | ~Q(Q(writer__title="y")))' in text
    assert 'Author.objects.filter(Q(title="x"))' in text
    assert "filter(books__writer__volume__price=2)" in text
    assert 'values_list("writer__title")' in text
    assert "Volume(price=1, writer_id=2)" in text
    assert "author.volume_set.cheap()" in text


async def test_a_manager_has_the_methods_of_its_queryset(code):
    uses = """
    from django.db import models
    class Live(models.Manager):
        def get_queryset(self):
            return super().get_queryset().filter()  # =f
    class Post(models.Model):
        objects = models.Manager()
        live = Live()
    Post.objects.filter()  # =f
    Post.live.all().filter()  # =f
    """
    code.write({**DJANGO, "blog.py": uses})
    await code.check("f", symbol="QuerySet.filter")


async def test_sqlalchemy_names_attributes_in_arguments_and_strings(code):
    code.write(
        {
            "shelf.py": """
            from sqlalchemy.orm import DeclarativeBase, Mapped, relationship
            class Base(DeclarativeBase): ...
            class Shelf(Base):
                label: Mapped[str]
                books = relationship("Book", back_populates="shelf")  # =B =s
            """,
            "book.py": """
            from sqlalchemy import select
            from sqlalchemy.orm import Mapped, relationship
            from shelf import Base, Shelf
            class Book(Base):
                label: Mapped[str]
                shelf: Mapped["Shelf"] = relationship()
                def open(self): ...
            def find(session, place: Shelf, other):
                session.query(Shelf).order_by().filter_by(label="z")  # =l
                session.query(Book).filter_by(label="z")  # =B
                statement = select(Book).join(Shelf)  # =B
                statement.filter_by(label="z")  # =l
                other.filter_by(label="z")  # ?l
                for book in place.books:
                    book.open()  # =o
            """,
        }
    )
    symbols = {"l": "Shelf.label", "o": "Book.open", "B": "Book", "s": "Book.shelf"}
    for label, symbol in symbols.items():
        await code.check(label, symbol=symbol)


async def test_a_fixture_gives_its_type_to_the_parameters_that_ask_for_it(code):
    code.write(
        {
            "cart.py": "class Cart:\n    def total(self): ...\n",
            "conftest.py": """
            from collections.abc import Iterator
            import pytest
            from cart import Cart
            @pytest.fixture
            def returned():
                return Cart()
            @pytest.fixture
            def yielded(returned):
                with open("log"):
                    yield returned
            @pytest.fixture
            def typed() -> Iterator[Cart]:
                yield make()
            """,
            "test_cart.py": """
            def test_total(returned, yielded, typed, other):
                returned.total()  # =t
                yielded.total()  # =t
                typed.total()  # =t
                other.total()  # ?t
            """,
        }
    )
    await code.check("t", symbol="Cart.total")


async def routes(code, name):
    hits = (await code.call("find_symbols", name=name)).data["locations"]
    return [(hit["qualified_name"], hit["remark"], hit["certainty"]) for hit in hits]


async def test_fastapi_routes_join_the_prefixes_of_their_routers(code):
    code.write(
        {
            "paths.py": 'API = "/api"\nUSERS = "/users"\n',
            "users.py": """
            from fastapi import APIRouter
            from unittest import mock
            from paths import USERS
            router = APIRouter(prefix=USERS)
            lost = APIRouter()
            @router.get("/{user_id}")
            def read(user_id): ...
            @router.get("/me")
            def me(): ...
            @router.delete("/{user_id}")
            def remove(user_id): ...
            @lost.get("/orders/{number}")
            def order(number): ...
            @mock.patch("users.me")
            def test_me(): ...
            """,
            "main.py": """
            from fastapi import FastAPI
            import paths, users
            app = FastAPI()
            app.include_router(users.router, prefix=f"{paths.API}/v1")
            """,
        }
    )
    read = "read", "GET /api/v1/users/{user_id}"
    remove = "remove", "DELETE /api/v1/users/{user_id}", "exact"
    assert await routes(code, "/api/v1/users/{id}") == [(*read, "exact"), remove]
    assert await routes(code, "delete https://shop.example/api/v1/users/7/?x=1") == [remove]
    assert [hit[0] for hit in await routes(code, "GET /api/v1/users/me")] == ["me", "read"]
    assert await routes(code, "GET /users/{id}") == [(*read, "possible")]
    assert await routes(code, "/api/orders/3") == [("order", "GET /orders/{number}", "possible")]
    assert len(await routes(code, "/")) == 4
    missing = await code.call("find_symbols", name="/api/v2/nothing")
    assert "Only the routes of FastAPI" in missing.text


async def test_flask_routes(code):
    code.write(
        {
            "app.py": """
            from flask import Blueprint, Flask
            pets = Blueprint("pets", __name__, url_prefix="/unused")
            @pets.route("/<int:pet>", methods=["PUT", "post"])
            def change(pet): ...
            def health(): ...
            def make():
                app = Flask(__name__)
                app.register_blueprint(pets, url_prefix="/pets")
                app.add_url_rule("/health", view_func=health)
            """
        }
    )
    assert await routes(code, "POST /pets/{id}") == [
        ("change", "PUT|POST /pets/<int:pet>", "exact")
    ]
    assert await routes(code, "/health") == [("health", "GET /health", "exact")]
    assert await routes(code, "GET /pets/3") == []


async def test_django_routes(code):
    code.write(
        {
            "site/settings.py": 'ROOT_URLCONF = "urls"\n',
            "urls.py": """
            from django.urls import include, path
            urlpatterns = [path("api/", include("shop.urls"))]
            """,
            "shop/__init__.py": "",
            "shop/views.py": "def year(r): ...\nclass Detail: ...\nclass Orders: ...\n",
            "shop/urls.py": r"""
            from django.urls import include, path, re_path
            from . import views
            router = DefaultRouter()
            router.register("orders", views.Orders)
            urlpatterns = [
                path("users/", include([path("<int:pk>/", views.Detail.as_view())])),
                re_path(r"^archive/(?P<year>[0-9]{4})/$", login_required(views.year)),
                path("v2/", include(router.urls)),
            ]
            """,
        }
    )
    assert await routes(code, "/api/users/{id}") == [("Detail", "/api/users/<int:pk>", "exact")]
    assert await routes(code, "/api/archive/2024/") == [("year", "/api/archive/{year}", "exact")]
    assert await routes(code, "/api/v2/orders/1") == [("Orders", "/api/v2/orders/{pk}", "exact")]


async def test_renames_keep_reverse_names_and_own_parameters_whole(code):
    source = """
    from django.db import models
    class Author(models.Model): ...
    class Profile(models.Model):
        author = models.OneToOneField(Author)
    class Written(models.Model):
        author = models.ForeignKey(Author)
    class Essay(Written): ...
    class Poems(models.Manager):
        def create(self, title, **more): ...
    class Poem(models.Model):
        title = models.CharField()
        author = models.ForeignKey(Author, related_query_name="verse")
        objects = Poems()
    def show(author: Author):
        Poem.objects.create(title="x")
        return author.profile, author.poem_set, author.essay_set
    """
    code.write({"models.py": source})
    for old, new in (("Profile", "Bio"), ("Poem.title", "heading"), ("Poem", "Song")):
        await code.call("rename_symbol", symbol=old, new_name=new)
    text = (code.root / "models.py").read_text()
    assert 'create(title="x")' in text and "author.bio, author.song_set" in text
    left = await code.call("rename_symbol", symbol="Essay", new_name="Paper")
    assert "essay_set" in left.text


async def test_routes_with_partial_parameters_or_an_unseen_mount(code):
    app = """
    app = FastAPI()
    users = APIRouter()
    for router in [users]:
        app.include_router(router, prefix="/users")
    @users.get("/{id}")
    def user(id): ...
    @app.get("/reports/{id}.json")
    def report(id): ...
    @app.get("/files/{rest:path}")
    def file(rest): ...
    """
    code.write({"app.py": app})
    for path, found in {
        "/users/7": ("user", "possible"),
        "/reports/7.json": ("report", "exact"),
        "/files/a/b": ("file", "exact"),
    }.items():
        assert [hit[::2] for hit in await routes(code, path)] == [found]
