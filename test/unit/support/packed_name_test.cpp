#include "support/packed_name.h"

#include "test/unit/testing.h"

namespace plimsoll {
namespace {

TEST_CASE("a packed name of any length keeps its text, through copies and moves") {
  const size_t size = GENERATE(0, 1, 14, 15, 16, 17, 253, 70'000);
  const std::string text(size, '\x10');
  const PackedName name = text;
  PackedName copy = "one that is too long to be inline";
  copy = name;
  const PackedName moved = std::move(copy);
  CHECK(name.view() == text);
  CHECK(moved == name);
  CHECK(name < PackedName(text + "a"));
  CHECK(fmt::format("{}", moved) == text);
}

}  // namespace
}  // namespace plimsoll
