"""The JDK and jars: how they are found, what flows through them, and Spring's routes."""

import os
import shutil
import subprocess
import zipfile
from pathlib import Path

import pytest

from support.command import write

pytestmark = pytest.mark.anyio
JAVAC = shutil.which("javac")
needs_jdk = pytest.mark.skipif(JAVAC is None, reason="needs a JDK")

PAIR = """package org.pairs;
import java.util.Map;
public class Pair<L, R extends Comparable<R>> {
    public static final long LIMIT = 1L << 40;
    public L left;
    /** Gives the other half. */
    public R right() { return null; }
    public static <A, B extends Comparable<B>> Pair<A, B> of(A left, B right, int... more) {
        return null;
    }
    public interface Visitor<T> { void visit(T item); default void ship() {} }
    public enum Side { LEFT, RIGHT }
    public void each(Visitor<? super L> visitor, Side side) {}
    public Map.Entry<L, R[]> entry() { return null; }
    private void hidden() {}
}
"""
APP = """
import org.pairs.*;
class Item implements Comparable<Item> {
    void ship() {}
    void send(Pair<Item, Item> pair, Pair.Visitor<Item> visitor) {
        pair.left.ship(); // =s ?p
        Pair.of("a", this).right().ship(); // =s ?p
        pair.each(item -> item.ship(), Pair.Side.LEFT); // =s ?p
        pair.entry().getValue()[0].ship(); // =s ?p
        visitor.ship(); // ?p
    }
}
"""
SOURCES = {"org/pairs/Pair.java": PAIR}


def pack(path, members):
    path.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w") as jar:
        for name, data in members.items():
            jar.writestr(name, data)


def pom(artifact, body=""):
    head = f"<groupId>org.pairs</groupId><artifactId>{artifact}</artifactId><version>1</version>"
    return f'<project xmlns="http://maven.apache.org/POM/4.0.0">{head}{body}</project>'


def needs(artifact, more=""):
    item = f"<groupId>org.pairs</groupId><artifactId>{artifact}</artifactId>{more}"
    return f"<dependencies><dependency>{item}</dependency></dependencies>"


def install(folder_of):
    """A starter that needs `core` in any version, and a list of versions that chooses 2.0."""
    managed = needs("core", "<version>${core}</version>")
    body = f"<properties><core>2.0</core></properties><dependencyManagement>{managed}"
    write(folder_of("bom", "1"), {"bom-1.pom": pom("bom", f"{body}</dependencyManagement>")})
    starter = pom("starter", needs("core", "<version>9.0</version>"))
    write(folder_of("starter", "1"), {"starter-1.pom": starter})
    for version, sources in (("2.0", SOURCES), ("9.0", {"org/pairs/Pair.java": "class Pair {}"})):
        pack(folder_of("core", version) / f"core-{version}.jar", {})
        pack(folder_of("core", version) / f"core-{version}-sources.jar", sources)


async def test_maven_dependencies_in_the_versions_that_the_build_chooses(code, home):
    imported = needs("bom", "<version>1</version><scope>import</scope>")
    parent = "<parent><groupId>org.pairs</groupId><artifactId>all</artifactId></parent>"
    code.write(
        {
            "pom.xml": pom("all", f"<dependencyManagement>{imported}</dependencyManagement>"),
            "shop/pom.xml": pom("shop", parent + needs("starter", "<version>1</version>")),
            "shop/src/main/java/Item.java": APP,
        }
    )
    await code.check("p", symbol="Item.ship")
    install(lambda artifact, version: home / ".m2/repository/org/pairs" / artifact / version)
    await code.check("s", symbol="Item.ship")
    for name in ("org.pairs.Pair.right", "Pair.right"):
        found = await code.call("find_definition", symbol=name)
        assert "core-2.0-sources.jar" in found.text and "Gives the other half." in found.text


@pytest.mark.parametrize(
    "build",
    [
        {
            "build.gradle": "implementation platform('org.pairs:bom:1')\n"
            'implementation "org.pairs:starter:${starterVersion}"\n',
            "gradle.properties": "starterVersion=1\n",
        },
        {
            "build.gradle.kts": "dependencies { implementation(libs.core) }\n",
            "gradle/libs.versions.toml": '[versions]\npairs = "2.0"\n[libraries]\n'
            'core = { module = "org.pairs:core", version.ref = "pairs" }\n',
        },
    ],
)
async def test_gradle_dependencies(code, home, build):
    cache = home / "caches/modules-2/files-2.1/org.pairs"
    install(lambda artifact, version: cache / artifact / version / "0a1b")
    code.write({**build, "src/main/java/Item.java": APP})
    await code.check("s", symbol="Item.ship")


@needs_jdk
async def test_a_jar_with_no_sources_gives_its_signatures(code, tmp_path):
    write(tmp_path, SOURCES)
    subprocess.run([JAVAC, "-parameters", *SOURCES], cwd=tmp_path, check=True)
    files = tmp_path.glob("org/pairs/*.class")
    classes = {file.relative_to(tmp_path).as_posix(): file.read_bytes() for file in files}
    pack(code.root / "lib/pairs.jar", classes | {"org/pairs/Torn.class": b"\xca\xfe\xba\xbe"})
    (code.root / "lib/broken.jar").write_bytes(b"no archive")
    code.write({"Item.java": APP + "class Whole extends Torn {}\n"})
    await code.check("s", symbol="Item.ship")
    found = (await code.call("find_definition", symbol="Pair.of")).text
    assert "of(A left, B right, int... more)" in found
    assert "not defined" in await code.refusal("find_definition", symbol="Pair.hidden")


@needs_jdk
async def test_types_flow_through_the_jdk(code, monkeypatch):
    monkeypatch.setenv("JAVA_HOME", str(Path(os.path.realpath(JAVAC)).parents[1]))
    app = """
    import java.util.*;
    import java.util.concurrent.*;
    import java.util.stream.Collectors;
    class Item {
        void ship() {}
        enum Kind { ONE; Item item; }
        void send(List<Item> items, CompletionService<Item> done, Optional<Item> one) {
            Kind.values()[0].item.ship(); // =s
            done.take().get().ship(); // =s
            one.ifPresentOrElse(item -> item.ship(), () -> {}); // =s
            items.stream().dropWhile(i -> true).collect(Collectors.toList()).get(0).ship(); // =s
        }
    }
    """
    code.write({"Item.java": app})
    await code.check("s", symbol="Item.ship")
    assert await code.names("find_definition", symbol="java.util.Optional.stream") != []


@pytest.mark.parametrize(
    "member",
    [
        "void g(String @Nullable ... xs) { g(xs); }",
        "int g(Object o) { return switch (o) { case B _, C _ -> 1; case final D d -> 2; }; }",
        "int g(Object o) { return switch (o) { case a.Point(var x) -> x; }; }",
        "A(int x) { check(x); super(x); }",
        r"char quote = '\u005c'';",
    ],
)
async def test_valid_code_is_no_syntax_error(code, member):
    source = f"import module java.base;\nclass A {{ {member} }}\n"
    assert "syntax" not in (await code.call("write_file", path="A.java", content=source)).text
    assert (await code.call("find_symbols", name="A")).data["notes"] == []


async def test_spring_routes(code):
    users = """
    @RestController @RequestMapping(Paths.API + "/users")
    class Users {
        @GetMapping("/{id}") User read(long id) { return null; }
        @RequestMapping(path = {"", "/all"}, method = RequestMethod.POST) void add() {}
        RouterFunction<Object> more() { return route().PUT("/orders/{n}", this::order).build(); }
        Object order(Object request) { return null; }
    }
    """
    code.write({"Users.java": users, "Paths.java": 'class Paths { static String API = "/api"; }'})
    for name, handler in {
        "/api/users/{userId}": "Users.read",
        "POST /api/users/all": "Users.add",
        "POST /context/api/users": "Users.add",
        "PUT /orders/7": "Users.order",
    }.items():
        assert await code.names("find_symbols", name=name) == [handler]


async def test_what_a_library_keeps_to_itself_hides_nothing(code):
    base = "package kit;\npublic class Base { private int size; void log() {} protected int left; }"
    pack(code.root / "lib/kit-sources.jar", {"kit/Base.java": base})
    app = """
    class Cache {
        int size, left;
        void log() {}
        Object made = new kit.Base() {
            int free() { log(); return size + left; } // =s =l
        };
        int rest() { return left; } // =r
        ////////////////////////////////////////////////////////////////
        int half(String @Nullable ... typed) {}
    }
    """
    code.write({"Cache.java": app})
    for label, name in (("s", "size"), ("l", "log"), ("r", "left")):
        await code.check(label, symbol=f"Cache.{name}")
