// What tells an object from the others of its kind.
#pragma once

#include "support/symbol.h"

namespace plimsoll {

// The namespace is empty for kinds that have none.
struct ObjectKey {
  Symbol ns;
  Symbol name;

  std::string str() const { return fmt::format("{}{}{}", ns, ns.empty() ? "" : "/", name); }
  auto operator<=>(const ObjectKey&) const = default;
};

}  // namespace plimsoll
