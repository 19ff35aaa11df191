// A text in 16 bytes, where a string takes 32. Only pods are so many that this matters.
//
// A symbol is smaller still, but its entry in the table costs more than it saves for a name that nothing else has.
#pragma once

#include <fmt/format.h>

#include <array>
#include <string>
#include <string_view>
#include <utility>

namespace plimsoll {

class PackedName {
 public:
  PackedName() = default;
  PackedName(std::string_view text);
  PackedName(const std::string& text) : PackedName(std::string_view(text)) {}
  PackedName(const char* text) : PackedName(std::string_view(text)) {}
  PackedName(const PackedName& other) : PackedName(other.view()) {}
  PackedName(PackedName&& other) noexcept : bytes_(std::exchange(other.bytes_, {})) {}
  PackedName& operator=(PackedName other) noexcept {
    bytes_.swap(other.bytes_);
    return *this;
  }
  ~PackedName();

  std::string_view view() const { return is_inline() ? std::string_view(bytes_.data(), bytes_.back()) : on_heap(); }
  std::string str() const { return std::string(view()); }

  bool operator==(const PackedName& other) const { return view() == other.view(); }
  auto operator<=>(const PackedName& other) const { return view() <=> other.view(); }

 private:
  static constexpr char kOnHeap = 16;

  bool is_inline() const { return bytes_.back() != kOnHeap; }
  std::string_view on_heap() const;

  // The text and, in the last byte, its size. Or else a pointer, a size of four bytes, and kOnHeap.
  std::array<char, 16> bytes_{};
};

}  // namespace plimsoll

template <>
struct fmt::formatter<plimsoll::PackedName> : formatter<std::string_view> {
  auto format(const plimsoll::PackedName& name, format_context& context) const {
    return formatter<std::string_view>::format(name.view(), context);
  }
};
