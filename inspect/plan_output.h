// The answer of `plimsoll plan`, for people and for programs.
#pragma once

#include "inspect/forecast.h"

namespace plimsoll {

std::string plan_as_table(const Forecast& forecast);

// Fields may be added; any other change raises its "version".
std::string plan_as_json(const Forecast& forecast);

}  // namespace plimsoll
