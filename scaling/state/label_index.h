// Two indexes that spare matching every selector against every set of labels. Both give candidates, which may not
// match.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <algorithm>

#include "scaling/model/pod.h"

namespace plimsoll {

// What everything that a selector matches has in common: a namespace, and the values of some labels.
struct Filing {
  // Which of those are known. Many selectors share one.
  struct Form {
    std::vector<Symbol> keys;  // Sorted.
    bool has_namespace = false;

    const Symbol& first_key() const;
    // Empty if one of the labels is missing.
    std::optional<size_t> drawer_of(const Symbol& ns, const Labels& labels) const;
    bool operator==(const Form&) const = default;
  };

  // With no namespace given, any will do.
  static Filing of(const std::optional<Selector>& selector, std::span<const Symbol> namespaces = {});
  static Filing of(const PodQuery& query);

  Form form;
  std::vector<size_t> drawers;  // A hash for each combination that matches, and none twice.
};

// Drawers, by form and then by hash.
template <typename Drawer>
class FilingCabinet {
 public:
  struct Section {
    Filing::Form form;
    absl::flat_hash_map<size_t, Drawer> drawers;
  };

  // The reference lasts until a section is added or dropped. The flag tells that it is new.
  std::pair<Section&, bool> section(const Filing::Form& form) {
    std::vector<Section>& sections = by_first_key_[form.first_key()];
    const auto found = std::ranges::find(sections, form, &Section::form);
    if (found != sections.end()) return {*found, false};
    return {sections.emplace_back(Section{form}), true};
  }
  void drop_empty_sections(const Symbol& first_key) {
    const auto found = by_first_key_.find(first_key);
    std::erase_if(found->second, [](const Section& each) { return each.drawers.empty(); });
    if (found->second.empty()) by_first_key_.erase(found);
  }
  void clear() { by_first_key_.clear(); }

  // Visits each section in which these labels have a place, with that place.
  static void for_places(auto& cabinet, const Symbol& ns, const Labels& labels, const auto& visit) {
    if (cabinet.by_first_key_.empty()) return;
    const auto visit_under = [&](const Symbol& key) {
      const auto found = cabinet.by_first_key_.find(key);
      if (found == cabinet.by_first_key_.end()) return;
      for (auto& section : found->second) {
        if (const std::optional<size_t> drawer = section.form.drawer_of(ns, labels)) visit(section, *drawer);
      }
    };
    visit_under({});
    for (const auto& [key, value] : labels) {
      if (!key.empty()) visit_under(key);
    }
  }

 private:
  absl::flat_hash_map<Symbol, std::vector<Section>> by_first_key_;
};

// Shapes by their labels. A form is indexed only once a selector has asked for it.
class ShapesByLabel {
 public:
  void add(const PodShape& shape);
  void erase(const PodShape& shape);
  std::vector<const PodShape*> candidates(const Filing& filing);

 private:
  using Shapes = absl::flat_hash_set<const PodShape*>;
  using Cabinet = FilingCabinet<Shapes>;

  Shapes all_;
  Cabinet cabinet_;
  size_t sections_ = 0;
};

// Items that each have a selector.
template <typename Item>
class SelectorIndex {
 public:
  void add(const Filing& filing, const Item& item) {
    for (const size_t drawer : filing.drawers) cabinet_.section(filing.form).first.drawers[drawer].push_back(item);
  }
  void erase(const Filing& filing, const Item& item) {
    auto& drawers = cabinet_.section(filing.form).first.drawers;
    for (const size_t drawer : filing.drawers) {
      std::erase(drawers[drawer], item);
      if (drawers[drawer].empty()) drawers.erase(drawer);
    }
    cabinet_.drop_empty_sections(filing.form.first_key());
  }

  // Each list is in the order of adding, and no item is in two.
  void for_lists(const Symbol& ns, const Labels& labels, const auto& visit) const {
    Cabinet::for_places(cabinet_, ns, labels, [&](const Cabinet::Section& section, size_t drawer) {
      if (const auto found = section.drawers.find(drawer); found != section.drawers.end()) visit(found->second);
    });
  }
  void for_candidates(const Symbol& ns, const Labels& labels, const auto& visit) const {
    for_lists(ns, labels, [&](const std::vector<Item>& items) { std::ranges::for_each(items, visit); });
  }

 private:
  using Cabinet = FilingCabinet<std::vector<Item>>;

  Cabinet cabinet_;
};

}  // namespace plimsoll
