#include "support/symbol.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <mutex>

namespace plimsoll {

struct Symbol::Table {
  struct ByText {
    using is_transparent = void;
    static std::string_view text(std::string_view text) { return text; }
    static std::string_view text(const Entry* entry) { return entry->text(); }
    size_t operator()(const auto& value) const { return absl::Hash<std::string_view>()(text(value)); }
    bool operator()(const auto& a, const auto& b) const { return text(a) == text(b); }
  };

  std::mutex mutex;
  absl::flat_hash_set<Entry*, ByText, ByText> entries;

  // Never destroyed, because constants in other files may outlive any static here.
  static Table& instance() {
    static auto* const table = new Table;
    return *table;
  }
};

Symbol::Symbol(std::string_view text) {
  if (text.empty()) return;
  Table& table = Table::instance();
  const std::scoped_lock lock(table.mutex);
  entry_ = *table.entries.lazy_emplace(text, [&](const auto& construct) {
    auto* storage = static_cast<char*>(::operator new(sizeof(Entry) + text.size()));
    std::ranges::copy(text, storage + sizeof(Entry));
    construct(new (storage) Entry{0, static_cast<uint32_t>(text.size())});
  });
  entry_->holders.fetch_add(1, std::memory_order_relaxed);
}

void Symbol::release(Entry* entry) noexcept {
  uint32_t holders = entry->holders.load(std::memory_order_relaxed);
  while (holders > 1) {
    if (entry->holders.compare_exchange_weak(holders, holders - 1, std::memory_order_acq_rel)) return;
  }
  // The count reaches zero only under the lock, so a lookup cannot revive an entry that is being freed.
  Table& table = Table::instance();
  const std::scoped_lock lock(table.mutex);
  if (entry->holders.fetch_sub(1, std::memory_order_acq_rel) != 1) return;
  table.entries.erase(entry);
  ::operator delete(entry);
}

size_t Symbol::count() {
  Table& table = Table::instance();
  const std::scoped_lock lock(table.mutex);
  return table.entries.size();
}

}  // namespace plimsoll
