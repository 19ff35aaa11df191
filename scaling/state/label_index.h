// Two indexes that spare matching every selector against every pod shape. Both give candidates, which may not match.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <algorithm>

#include "scaling/model/pod.h"

namespace plimsoll {

// Shapes by the value of a label. A key is indexed only once a selector has asked for it.
class ShapesByLabel {
 public:
  void add(const PodShape& shape);
  void erase(const PodShape& shape);

  // The selector's `In` requirement that the fewest shapes meet, or null if it has none.
  const Requirement* narrowest(const std::optional<Selector>& selector);
  // Those that meet a requirement that narrowest() gave. For null, all.
  std::vector<const PodShape*> meeting(const Requirement* requirement);

 private:
  using Shapes = absl::flat_hash_set<const PodShape*>;
  using ByValue = absl::flat_hash_map<Symbol, Shapes>;

  const ByValue& indexed(const Symbol& key);

  Shapes all_;
  absl::flat_hash_map<Symbol, ByValue> by_key_;
};

// Items that each have a selector, filed under one of its `In` requirements, or under null.
template <typename Item>
class SelectorIndex {
 public:
  void add(const Requirement* requirement, const Item& item) {
    for (const Labels::Entry& label : labels_of(requirement)) by_label_[label].push_back(item);
  }
  void erase(const Requirement* requirement, const Item& item) {
    for (const Labels::Entry& label : labels_of(requirement)) {
      std::erase(by_label_[label], item);
      if (by_label_[label].empty()) by_label_.erase(label);
    }
  }

  // Visits each item once at most.
  void for_candidates(const Labels& labels, const auto& visit) const {
    if (by_label_.empty()) return;
    const auto visit_all = [&](const Labels::Entry& label) {
      if (const auto found = by_label_.find(label); found != by_label_.end())
        std::ranges::for_each(found->second, visit);
    };
    visit_all({});
    for (const Labels::Entry& label : labels) {
      if (label != Labels::Entry()) visit_all(label);
    }
  }

 private:
  static absl::flat_hash_set<Labels::Entry> labels_of(const Requirement* requirement) {
    if (requirement == nullptr) return {Labels::Entry()};
    absl::flat_hash_set<Labels::Entry> labels;
    for (const Symbol& value : requirement->values) labels.emplace(requirement->key, value);
    return labels;
  }

  absl::flat_hash_map<Labels::Entry, std::vector<Item>> by_label_;
};

}  // namespace plimsoll
