#include "support/packed_name.h"

#include <algorithm>
#include <cstdint>
#include <cstring>

namespace plimsoll {

PackedName::PackedName(std::string_view text) {
  if (text.size() < bytes_.size()) {
    std::ranges::copy(text, bytes_.begin());
    bytes_.back() = static_cast<char>(text.size());
    return;
  }
  const auto size = static_cast<uint32_t>(text.size());  // No object is nearly that large.
  char* const data = new char[size];
  std::copy_n(text.begin(), size, data);
  std::memcpy(bytes_.data(), static_cast<const void*>(&data), sizeof data);
  std::memcpy(bytes_.data() + sizeof data, &size, sizeof size);
  bytes_.back() = kOnHeap;
}

PackedName::~PackedName() {
  if (!is_inline()) delete[] on_heap().data();
}

std::string_view PackedName::on_heap() const {
  const char* data = nullptr;
  uint32_t size = 0;
  std::memcpy(static_cast<void*>(&data), bytes_.data(), sizeof data);
  std::memcpy(&size, bytes_.data() + sizeof data, sizeof size);
  return {data, size};
}

}  // namespace plimsoll
