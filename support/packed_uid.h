// An object's UID in 16 bytes, where a string takes 80. Only pods are so many that this matters.
//
// The API server makes UUIDs, which are packed. Any other text, as from a file, is kept as a symbol.
#pragma once

#include "support/symbol.h"

namespace plimsoll {

class PackedUid {
 public:
  PackedUid() : text_() {}
  PackedUid(std::string_view text);
  PackedUid(const std::string& text) : PackedUid(std::string_view(text)) {}
  PackedUid(const char* text) : PackedUid(std::string_view(text)) {}
  PackedUid(const PackedUid& other) noexcept { copy(other); }
  PackedUid& operator=(const PackedUid& other) noexcept;
  ~PackedUid() { drop(); }

  bool empty() const { return !is_packed() && text_.empty(); }
  std::string str() const;
  operator std::string() const { return str(); }

  bool operator==(const PackedUid& other) const {
    return low_ == other.low_ && (is_packed() ? high_ == other.high_ : text_ == other.text_);
  }

 private:
  // The variant bits of a UUID are in its low half, and are not zero.
  bool is_packed() const { return low_ != 0; }
  void copy(const PackedUid& other) noexcept;
  void drop() noexcept;

  union {
    uint64_t high_;
    Symbol text_;
  };
  uint64_t low_ = 0;
};

}  // namespace plimsoll
