// A cache of one kind of object that needs no index. Its methods say whether anything changed.
#pragma once

#include <functional>
#include <map>

#include "scaling/model/object_key.h"

namespace plimsoll {

// After a relist: whether an object was in it.
using StillListed = std::function<bool(std::string_view ns, std::string_view name)>;

template <typename T>
class Table {
 public:
  bool put(const ObjectKey& key, T value) {
    const T* old = find(key);
    const bool changed = old == nullptr || *old != value;
    // Stored either way, since a type may leave some of its fields out of the comparison.
    rows_.insert_or_assign(key, std::move(value));
    return changed;
  }
  bool erase(const ObjectKey& key) { return rows_.erase(key) > 0; }

  std::vector<ObjectKey> unlisted(const StillListed& listed) const {
    std::vector<ObjectKey> keys;
    for (const auto& [key, value] : rows_) {
      if (!listed(key.ns.view(), key.name.view())) keys.push_back(key);
    }
    return keys;
  }

  const T* find(const ObjectKey& key) const {
    const auto found = rows_.find(key);
    return found != rows_.end() ? &found->second : nullptr;
  }
  const T* named(const Symbol& name) const { return find({.name = name}); }

  template <typename Visit>
  void for_namespace(const Symbol& ns, const Visit& visit) const {
    for (auto row = rows_.lower_bound({ns}); row != rows_.end() && row->first.ns == ns; ++row)
      visit(row->first.name, row->second);
  }

  bool empty() const { return rows_.empty(); }
  auto begin() const { return rows_.begin(); }
  auto end() const { return rows_.end(); }

 private:
  std::map<ObjectKey, T> rows_;
};

}  // namespace plimsoll
