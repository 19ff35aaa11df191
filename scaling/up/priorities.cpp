#include "scaling/up/priorities.h"

#include <re2/re2.h>

#include "support/text.h"
#include "support/yaml.h"

namespace plimsoll {

Result<Priorities> Priorities::parse(std::string_view text) {
  constexpr size_t kMaxPatterns = 1000;
  const Result<Json> table = parse_yaml(text);
  if (!table) return failure_of(table);
  if (table->members().empty()) return invalid("expected a map from priority to patterns, such as 10: [\".*\"]");

  RE2::Options options;
  options.set_log_errors(false);
  options.set_max_mem(256 << 10);
  Priorities priorities;
  priorities.text_ = text;
  for (const auto& [key, patterns] : table->members()) {
    const auto priority = parse_integer(key);
    if (!priority) return invalid("priority {} is not an integer", quote(key));
    if (!patterns.is_array() && !patterns.is_null()) return invalid("priority {} must hold a list of patterns", key);
    for (const Json& pattern : patterns.items()) {
      if (!pattern.is_string() && !pattern.is_number()) {
        return invalid("priority {}: {} is not a pattern; put it in quotes", key, quote(pattern.dump()));
      }
      if (priorities.patterns_.size() == kMaxPatterns) return invalid("over the limit of {} patterns", kMaxPatterns);
      auto compiled = std::make_shared<RE2>(pattern.str(), options);
      if (!compiled->ok()) {
        return invalid("priority {}: {} is not an RE2 pattern: {}", key, quote(pattern.text()),
                       shorten(compiled->error(), 200));
      }
      priorities.patterns_.emplace_back(*priority, std::move(compiled));
    }
  }
  return priorities;
}

std::optional<int64_t> Priorities::of(std::string_view group_id) const {
  std::optional<int64_t> highest;
  for (const auto& [priority, pattern] : patterns_) {
    if (highest < priority && RE2::PartialMatch({group_id.data(), group_id.size()}, *pattern)) highest = priority;
  }
  return highest;
}

}  // namespace plimsoll
