// Tells why no object is a node group: what the flags ask for, what was seen, and what each object lacks.
#pragma once

#include "cloud/clusterapi/objects.h"

namespace plimsoll::clusterapi {

struct Search {
  std::vector<const Scalable*> objects;
  std::vector<std::string> unreadable;  // What could not be listed, such as "machinesets in namespace a".
};

// Whole sentences, of a bounded length. The objects that come nearest to being a group are listed first.
std::string account_of(const Search& search, const Settings& settings);

}  // namespace plimsoll::clusterapi
