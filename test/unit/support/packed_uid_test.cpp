#include "support/packed_uid.h"

#include "test/unit/testing.h"

namespace plimsoll {
namespace {

TEST_CASE("a UID reads as it was written, and equals only itself") {
  const std::string texts[] = {"",
                               "pod-1",
                               "0b1c2d3e-4f50-4a6b-8c7d-9e0f1a2b3c4d",
                               "1b1c2d3e-4f50-4a6b-8c7d-9e0f1a2b3c4d",
                               "0b1c2d3e-4f50-4a6b-8c7d-9e0f1a2b3c4e",
                               "0B1C2D3E-4F50-4A6B-8C7D-9E0F1A2B3C4D",
                               "0b1c2d3e04f50-4a6b-8c7d-9e0f1a2b3c4d",
                               "0b1c2d3e-4f50-4a6b-8c7d-9e0f1a2b3c4-",
                               "0b1c2d3e-4f50-4a6b-0000-000000000000",
                               "00000000-0000-0000-0000-000000000001"};
  for (const std::string& text : texts) {
    PackedUid kept = text;
    CHECK(kept.empty() == text.empty());
    for (const std::string& other : texts) {
      CHECK((PackedUid(text) == PackedUid(other)) == (text == other));
      kept = PackedUid(other);
      CHECK(PackedUid(kept).str() == other);
    }
  }
}

}  // namespace
}  // namespace plimsoll
