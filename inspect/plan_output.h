// The answer of `plimsoll plan`: for a terminal, for a pull request, and for programs.
#pragma once

#include "inspect/gates.h"

namespace plimsoll {

std::string plan_as_table(const Prediction& prediction);
// It is read apart from the log, so it also has the warnings and the gates that failed.
std::string plan_as_markdown(const Prediction& prediction, std::span<const Gates::Breach> breaches);
std::string plan_as_json(const Prediction& prediction);

// What of the files was not counted. For an answer that is not a plan.
std::vector<std::string> caveats_of(const Snapshot& snapshot);

}  // namespace plimsoll
