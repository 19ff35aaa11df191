// Finds the slips in a manifest that would otherwise make a plan quietly wrong: a kind or a field that does not exist.
#pragma once

#include "inspect/documents.h"

namespace plimsoll {

// Only API groups whose kinds are known are checked, and only the fields of workloads that lead to their pods.
void check_spelling(const Document& document, Findings& findings);

}  // namespace plimsoll
