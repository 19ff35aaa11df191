// Reads YAML, and so also JSON, into a Json value.
//
// Errors give the line but never quote the text, which may hold credentials.
#pragma once

#include <string_view>

#include "support/json.h"

namespace plimsoll {

constexpr size_t kMaxYamlBytes = size_t{4} << 20U;

// Reads the first document. Anchors and merge keys are expanded; a key given twice is an error.
Result<Json> parse_yaml(std::string_view text);

}  // namespace plimsoll
