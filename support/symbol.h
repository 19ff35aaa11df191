// An immutable string that is stored once and compared by address.
//
// Symbols are counted: the text is freed with its last holder, so churn does not grow the process.
// They may be made, copied and dropped on any thread. Ordering follows the text, so it is repeatable.
#pragma once

#include <fmt/format.h>

#include <atomic>
#include <compare>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

namespace plimsoll {

class Symbol {
 public:
  Symbol() = default;
  Symbol(std::string_view text);
  Symbol(const std::string& text) : Symbol(std::string_view(text)) {}
  Symbol(const char* text) : Symbol(std::string_view(text)) {}

  Symbol(const Symbol& other) noexcept : entry_(other.entry_) {
    if (entry_ != nullptr) entry_->holders.fetch_add(1, std::memory_order_relaxed);
  }
  Symbol(Symbol&& other) noexcept : entry_(std::exchange(other.entry_, nullptr)) {}
  Symbol& operator=(Symbol other) noexcept {
    std::swap(entry_, other.entry_);
    return *this;
  }
  ~Symbol() {
    if (entry_ != nullptr) release(entry_);
  }

  bool empty() const { return entry_ == nullptr; }
  std::string_view view() const { return entry_ != nullptr ? entry_->text() : std::string_view(); }
  std::string str() const { return std::string(view()); }

  bool operator==(const Symbol& other) const { return entry_ == other.entry_; }
  std::strong_ordering operator<=>(const Symbol& other) const {
    return entry_ == other.entry_ ? std::strong_ordering::equal : view() <=> other.view();
  }
  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, const Symbol& symbol) {
    return Hash::combine(std::move(hash), symbol.entry_);
  }

  // How many distinct texts are alive in the process.
  static size_t count();

 private:
  // The text follows the entry in the same allocation.
  struct Entry {
    std::atomic<uint32_t> holders;
    uint32_t size;
    std::string_view text() const { return {reinterpret_cast<const char*>(this + 1), size}; }
  };
  struct Table;

  static void release(Entry* entry) noexcept;

  Entry* entry_ = nullptr;
};

}  // namespace plimsoll

template <>
struct fmt::formatter<plimsoll::Symbol> : fmt::formatter<fmt::string_view> {
  template <typename Context>
  auto format(const plimsoll::Symbol& symbol, Context& context) const {
    return formatter<fmt::string_view>::format(symbol.view(), context);
  }
};
