// Labels, and the selectors that match them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "support/symbol.h"

namespace plimsoll {

inline const Symbol kHostnameLabel = "kubernetes.io/hostname";
inline const Symbol kArchLabel = "kubernetes.io/arch";
inline const Symbol kOsLabel = "kubernetes.io/os";
inline const Symbol kZoneLabel = "topology.kubernetes.io/zone";
inline const Symbol kRegionLabel = "topology.kubernetes.io/region";
inline const Symbol kInstanceTypeLabel = "node.kubernetes.io/instance-type";
inline const Symbol kBetaZoneLabel = "failure-domain.beta.kubernetes.io/zone";
inline const Symbol kBetaRegionLabel = "failure-domain.beta.kubernetes.io/region";
inline const Symbol kBetaInstanceTypeLabel = "beta.kubernetes.io/instance-type";

class Labels {
 public:
  using Entry = std::pair<Symbol, Symbol>;

  Labels() = default;
  Labels(std::initializer_list<Entry> entries);

  // Null when absent, which differs from an empty value.
  const Symbol* find(const Symbol& key) const {
    for (const Entry& entry : entries_) {
      if (entry.first == key) return &entry.second;
    }
    return nullptr;
  }
  bool has(const Symbol& key) const { return find(key) != nullptr; }
  Symbol get(const Symbol& key) const { return has(key) ? *find(key) : Symbol(); }

  void set(Symbol key, Symbol value);
  void set_all(const Labels& other);
  void erase(const Symbol& key);

  bool empty() const { return entries_.empty(); }
  auto begin() const { return entries_.begin(); }
  auto end() const { return entries_.end(); }

  auto operator<=>(const Labels&) const = default;

 private:
  std::vector<Entry> entries_;  // By key.
};

bool is_valid_object_name(std::string_view name);
bool is_valid_label_key(std::string_view key);
bool is_valid_label_value(std::string_view value);

enum class Operator { In, NotIn, Exists, DoesNotExist, Gt, Lt, Malformed };

struct Requirement {
  Symbol key;
  Operator op = Operator::Malformed;
  std::vector<Symbol> values;

  // The value is null when the label is absent.
  bool accepts(const Symbol* value) const;
  bool is_well_formed() const;
  std::string str() const;

  auto operator<=>(const Requirement&) const = default;
};

// Every requirement must hold, so an empty selector matches everything.
struct Selector {
  std::vector<Requirement> requirements;

  // The first requirement that fails, or null.
  const Requirement* first_unmet(const Labels& labels) const;
  bool matches(const Labels& labels) const { return first_unmet(labels) == nullptr; }
  // In the form of the API's labelSelector parameter.
  std::string str() const;

  auto operator<=>(const Selector&) const = default;
};

// An absent selector matches nothing.
inline bool matches(const std::optional<Selector>& selector, const Labels& labels) {
  return selector && selector->matches(labels);
}

}  // namespace plimsoll
