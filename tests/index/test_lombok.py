"""The members that Lombok generates are uses of their fields."""

import pytest

pytestmark = pytest.mark.anyio


async def test_accessors_are_uses_and_carry_types(code):
    code.write(
        {
            "Home.java": "class Home { void paint() {} }",
            "U.java": """
                import lombok.*;
                @Data @With class U {
                    private String nick;
                    private boolean active, isAdmin;
                    private Home home;
                    private int age;
                    int getAge() { return 1; }
                    String shout() { return getNick(); } // =nick
                }
                """,
            "Other.java": "class Other { String getNick() { return null; } }",
            "Use.java": """
                class Use {
                    void f(U u, Other other, java.util.List<U> all) {
                        u.setNick("a"); // =nick
                        all.stream().map(U::getNick); // =nick
                        other.getNick();
                        u.isActive(); // =active
                        u.setAdmin(true); // =admin
                        u.isAdmin(); // =admin
                        u.withNick("b").getHome().paint(); // =nick =paint
                        u.getAge();
                        u.setAge(2); // =age
                    }
                }
                """,
        }
    )
    for label, symbol in [
        *(("nick", "U.nick"), ("active", "U.active"), ("admin", "U.isAdmin")),
        *(("age", "U.age"), ("paint", "Home.paint")),
    ]:
        await code.check(label, symbol=symbol)
    assert await code.names("find_definition", **code.at("Use.java", "setNick")) == ["U.nick"]


async def test_builders(code):
    code.write(
        {
            "Base.java": """
                @lombok.experimental.SuperBuilder abstract class Base { private int id; }
                """,
            "U.java": """
                @lombok.experimental.SuperBuilder(toBuilder = true) class U extends Base {
                    @lombok.Singular private java.util.List<String> entries;
                    void greet() {}
                }
                """,
            "Pair.java": """
                @lombok.Builder(setterPrefix = "with") record Pair(int left) {
                    static class PairBuilder { PairBuilder zero() { return withLeft(0); } } // =left
                }
                """,
            "Use.java": """
                class Use {
                    void f(U u) {
                        U.builder().id(1) // =id
                            .entry("a") // =entries
                            .clearEntries() // =entries
                            .build().greet(); // =greet
                        U.UBuilder b = u.toBuilder();
                        b.entries(null); // =entries
                        Pair.builder().zero().withLeft(1); // =left
                    }
                }
                """,
        }
    )
    for symbol in ("Base.id", "U.entries", "U.greet", "Pair.left"):
        await code.check(symbol.partition(".")[2], symbol=symbol)


async def test_accessor_styles_come_from_annotations_and_the_config_file(code):
    code.write(
        {
            "lombok.config": "lombok.accessors.chain = true\nlombok.accessors.prefix += m\n",
            "src/U.java": """
                import lombok.Data;
                import lombok.experimental.Accessors;
                @Data class U {
                    private String mNick;
                    @Accessors(fluent = true) private int mAge;
                }
                """,
            "src/Use.java": """
                class Use {
                    void f(U u) {
                        u.setNick("a") // =nick
                            .age(3) // =age
                            .age(); // =age
                    }
                }
                """,
        }
    )
    await code.check("nick", symbol="U.mNick")
    await code.check("age", symbol="U.mAge")


async def test_generated_getter_implements_an_interface(code):
    code.write(
        {
            "Named.java": "interface Named { String getNick(); }",
            "U.java": "@lombok.Getter class U implements Named { private String nick; }",
            "Use.java": """
                class Use {
                    void f(U u, Named n) {
                        u.getNick(); // =field ~method
                        n.getNick(); // ~field =method
                    }
                }
                """,
        }
    )
    await code.check("field", symbol="U.nick")
    await code.check("method", symbol="Named.getNick")


async def test_fields_with_generated_code_are_not_dead(code):
    code.write(
        {
            "U.java": "@lombok.Data public class U { private String nick; }",
            "V.java": "public class V { @lombok.Getter private int a; private int spare; }",
            "W.java": "@lombok.RequiredArgsConstructor public class W { private final int idle; }",
        }
    )
    assert sorted(await code.names("find_dead_code", file=".")) == ["V.spare", "W.idle"]
