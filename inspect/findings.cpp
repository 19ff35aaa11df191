#include "inspect/findings.h"

#include "support/log.h"

namespace plimsoll {

void Findings::warn(const std::string& message) {
  if (warnings.insert(message).second) log::warning("{}", message);
}

}  // namespace plimsoll
