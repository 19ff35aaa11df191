#include "scaling/fit/room_index.h"

#include <random>

#include "test/unit/testing.h"

namespace plimsoll {
namespace {

TEST_CASE("the room index finds what a look at each item would") {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  const auto any_room = [&] {
    Room room{};
    for (int64_t& amount : room.amounts) amount = static_cast<int64_t>(random() % 5);
    return room;
  };
  for (const size_t size : {0, 1, 2, 3, 8, 9, 100}) {
    std::vector<Room> items(size);
    std::ranges::generate(items, any_room);
    RoomIndex index(items);
    for (int step = 0; step < 300; ++step) {
      if (size > 0) {
        const size_t item = random() % size;
        index.set(item, items[item] = step % 3 == 0 ? Room::none() : any_room());
      }
      const Room need = any_room();
      const size_t first = random() % (size + 1);
      size_t expected = first;
      while (expected < size && !items[expected].covers(need)) ++expected;
      REQUIRE(index.find(need, first) == (expected < size ? expected : RoomIndex::kNotFound));
    }
  }
}

}  // namespace
}  // namespace plimsoll
