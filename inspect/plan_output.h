// The answer of `plimsoll plan`, for people and for programs.
#pragma once

#include "inspect/snapshot.h"

namespace plimsoll {

std::string plan_as_table(Snapshot& snapshot);
std::string plan_as_json(Snapshot& snapshot);

}  // namespace plimsoll
