// Reads YAML, and so also JSON, into a Json value.
//
// Errors give the line but never quote the text, which may hold credentials.
#pragma once

#include <span>
#include <string_view>

#include "support/json.h"

namespace plimsoll {

constexpr size_t kMaxYamlBytes = size_t{4} << 20U;

// Reads the first document. Anchors and merge keys are expanded; a key given twice is an error.
Result<Json> parse_yaml(std::string_view text);

// One document of a manifest, which begins on `first_line` and may be as large as Json::kMaxBytes. As in kubectl, 010
// is octal, and of a key given twice the last counts. The lines of such keys are appended to `repeated_keys`.
Result<Json> parse_manifest_yaml(std::string_view text, int64_t first_line, std::vector<int64_t>& repeated_keys);

// How many lines come before the value at the end of these keys and list indexes, or before its nearest parent.
int64_t lines_before(std::string_view yaml, std::span<const std::string> path);

// Block style, with the keys in the object's order. The value, and each item of a list, must be an object.
std::string write_yaml(const Json& object);

}  // namespace plimsoll
