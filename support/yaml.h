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

// Block style, with the keys in the object's order. The value, and each item of a list, must be an object.
std::string write_yaml(const Json& object);

}  // namespace plimsoll
