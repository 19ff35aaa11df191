#include "support/packed_uid.h"

#include <array>
#include <memory>

namespace plimsoll {
namespace {

constexpr std::string_view kUuidForm = "00000000-0000-0000-0000-000000000000";
constexpr std::string_view kUuidDigits = "0123456789abcdef";

// Zeros for any other text.
std::array<uint64_t, 2> halves_of(std::string_view text) {
  if (text.size() != kUuidForm.size()) return {};
  std::array<uint64_t, 2> halves{};
  for (size_t i = 0, digits = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (kUuidForm[i] == '-' && c == '-') continue;
    const bool is_decimal = c >= '0' && c <= '9';
    if (kUuidForm[i] == '-' || (!is_decimal && (c < 'a' || c > 'f'))) return {};
    uint64_t& half = halves[digits++ / 16];
    half = (half << 4U) | static_cast<uint64_t>(is_decimal ? c - '0' : c - 'a' + 10);
  }
  return halves;
}

}  // namespace

PackedUid::PackedUid(std::string_view text) {
  const auto [high, low] = halves_of(text);
  low_ = low;
  if (is_packed()) {
    high_ = high;
  } else {
    std::construct_at(&text_, text);
  }
}

PackedUid& PackedUid::operator=(const PackedUid& other) noexcept {
  if (this == &other) return *this;
  drop();
  copy(other);
  return *this;
}

void PackedUid::copy(const PackedUid& other) noexcept {
  low_ = other.low_;
  if (is_packed()) {
    high_ = other.high_;
  } else {
    std::construct_at(&text_, other.text_);
  }
}

void PackedUid::drop() noexcept {
  if (!is_packed()) std::destroy_at(&text_);
}

std::string PackedUid::str() const {
  if (!is_packed()) return text_.str();
  std::string text(kUuidForm);
  unsigned digits = 0;
  for (char& c : text) {
    if (c == '-') continue;
    c = kUuidDigits[((digits < 16 ? high_ : low_) >> (60 - (4 * (digits % 16)))) & 15U];
    ++digits;
  }
  return text;
}

}  // namespace plimsoll
