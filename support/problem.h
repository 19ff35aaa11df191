#pragma once

#include <string>

namespace plimsoll {

// Something that is wrong and lasts, for `plimsoll status`. It never holds a credential.
struct Problem {
  std::string what;
  std::string advice;  // Empty if the first has said it.

  auto operator<=>(const Problem&) const = default;
};

}  // namespace plimsoll
