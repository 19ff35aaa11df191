// Asks the server what this account may do, before a write that would cost something if it were refused.
#pragma once

#include "kube/client.h"
#include "kube/resource.h"

namespace plimsoll::kube {

struct Permission {
  std::string verb;
  Resource resource;
  std::string subresource;
  std::string ns;    // Empty for all of them, or for a kind that has none.
  std::string name;  // Empty for every object.
};

// Fails only if the server says no, with Forbidden. When it does not answer, the write itself will tell.
Task<Result<>> check_permission(Client& client, Permission permission);

}  // namespace plimsoll::kube
