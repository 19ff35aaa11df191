// How people name a node group: by its id, or by the last part of it.
#pragma once

#include "support/symbol.h"

namespace plimsoll {

inline bool names_group(const Symbol& key, const Symbol& group) {
  return key == group || key.view() == group.view().substr(group.view().rfind('/') + 1);
}

}  // namespace plimsoll
