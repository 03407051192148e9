# ruff: noqa: E501
import pytest

pytestmark = pytest.mark.anyio

SHAPES = {
    "shape.h": """
    namespace geo {
    class GEO_EXPORT Shape;
    class GEO_EXPORT Shape {
     public:
      explicit Shape(int sides);
      virtual double area() const = 0;
      void scale(int by);
      void scale(const char* by) LOCKS_EXCLUDED(mu_);
     private:
      void used();
      void unused();
      int sides_ GUARDED_BY(mu_);
    };
    class Square : public Shape {
     public:
      Square() : Shape(4) {}  // =made
      double area() const;
    };
    struct Cube : Square { double area() const override { return 6; } };  // =impl
    }
    """,
    "shape.cc": """
    #include "shape.h"
    namespace geo {
    Shape::Shape(int sides) : sides_(sides) {}  // =sides
    void Shape::scale(int by) { sides_ *= by; used(); }  // =sides
    void Shape::scale(const char* text) { this->scale(2); }  // =int
    void Shape::used() { area(); }  // =area
    void Shape::unused() {}
    }
    double geo::Square::area() const { return 1; }  // =impl
    """,
    "main.cc": """
    #include "shape.h"
    using namespace geo;
    struct Plot { double area() const; };
    template <class T> double any(T t) { return t.area(); }  // ?area
    void draw(std::vector<std::unique_ptr<Shape>>& all, std::map<int, geo::Shape*> byId, Plot plot) {
      for (auto& shape : all) shape->area();  // =area
      auto square = std::make_shared<Square>();
      square->area();  // ~area
      byId.find(1)->second->scale("twice");  // =text
      all[0].get()->scale(3);  // =int
      plot.area();
    }
    """,
}


async def test_classes_across_headers_and_sources(code):
    code.write(SHAPES)
    await code.check("area", symbol="Shape::area")
    await code.check("sides", symbol="sides_")
    await code.check("made", **code.at("shape.h", "Shape(int"))
    await code.check("int", **code.at("shape.h", "scale(int"))
    await code.check("text", **code.at("shape.cc", "scale(const"))
    made = await code.call("find_references", **code.at("shape.h", "Shape(int"))
    assert "without its name" in made.text
    await code.check("impl", "find_implementations", symbol="Shape::area")
    assert await code.names("find_implementations", symbol="Shape") == ["geo.Square", "geo.Cube"]
    assert await code.names("find_callees", symbol="used") == ["geo.Shape.area"]
    assert "draw" in (await code.call("trace_call_chains", symbol="used")).text
    assert await code.names("find_dead_code", file="shape.h") == ["geo.Shape.unused"]


async def test_a_qualifier_that_may_be_one_of_several_classes(code):
    code.write(
        {
            "src/Scan.h": "struct Scan { static int count(); };\nstruct Fast { static int step(); };",
            "src/vendor/lib/Scan.h": "struct Scan { int size; };",
            "test/t.cpp": """
                #include <Scan.h>
                template <class P> int run() { return P::step(); }  // ?step
                int main() { return run<Fast>() + Scan::count(); }  // =count
            """,
        }
    )
    await code.check("step", symbol="Fast::step")
    await code.check("count", symbol="Scan::count")


async def test_overloads_that_differ_in_const_and_references(code):
    code.write(
        {
            "a.cpp": """
                struct Item { int id; };
                struct Bag {
                  Item* begin();
                  const Item* begin() const;
                  void add(const Item& item);
                  void add(Item&& item);
                  int first() const { return begin()->id; }  // =const
                  operator bool() const;
                };
                inline Bag::operator bool() const { return begin(); }  // =const
                struct Shelf { Bag bag; };
                void f(Bag& own, const Shelf* shelf, Item item, library::Box<Bag> box) {
                  own.begin();  // =plain
                  shelf->bag.begin();  // =const
                  own.add(item);  // =copy
                  own.add(std::move(item));  // =move
                  own.add(box.get());  // ?copy ?move
                }
            """
        }
    )
    places = {
        "plain": "begin();",
        "const": "begin() const",
        "copy": "add(const",
        "move": "add(Item",
    }
    for label, text in places.items():
        await code.check(label, **code.at("a.cpp", text))


async def test_types_through_aliases_member_types_and_macros(code):
    code.write(
        {
            "a.cpp": """
                struct Item { int id; };
                struct Order { int count; Item item; };
                template <class T> struct Result { using value_type = T; T operator*(); };
                template <class R> typename R::value_type unwrap(R result);
                #define TRY(variable, result) auto held = (result); variable = *held
                #ifdef _WIN32
                Result<Item> load() { return {}; }
                #else
                Result<Item> load() { return {}; }
                #endif
                Item f(std::function<Item(int)> make) {
                  using Same = Item;
                  Same().id;  // =id
                  unwrap(load()).id;  // =id
                  make(1).id;  // =id
                  TRY(auto item, load());
                  Order order = {1, {.id = 2}};  // =id
                  return {.id = item.id};  // =id
                }
            """
        }
    )
    await code.check("id", symbol="Item::id")
    found = await code.call("find_definition", **code.at("a.cpp", "load()).id"))
    assert found.data["locations"][0]["line"] == 9
