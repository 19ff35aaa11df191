// A ResourceQuota, as far as it bounds pods.
#pragma once

#include <map>

#include "scaling/model/labels.h"
#include "scaling/model/resources.h"

namespace plimsoll {

// What is left of it.
struct NamespaceQuota {
  Selector scopes;
  std::map<Symbol, int64_t> requests;  // With pod slots.
  std::map<Symbol, int64_t> limits;

  bool operator==(const NamespaceQuota&) const = default;
};

// What one pod draws on the quotas of its namespace.
struct QuotaCharge {
  Symbol ns;
  Resources requests;
  Resources limits;
  Labels scopes;  // Those that it is in. Only PriorityClass has a value.
  bool knows_class = false;
};

}  // namespace plimsoll
