// The priority expander's table: for each priority, the patterns of the group ids that have it.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "support/result.h"

namespace re2 {
class RE2;
}

namespace plimsoll {

constexpr std::string_view kPrioritiesConfigMap = "cluster-autoscaler-priority-expander";

class Priorities {
 public:
  // YAML: a map from an integer to a list of RE2 patterns.
  static Result<Priorities> parse(std::string_view text);

  // The highest priority with a pattern that is found anywhere in the id.
  std::optional<int64_t> of(std::string_view group_id) const;

  // As it was parsed.
  const std::string& text() const { return text_; }

 private:
  std::string text_;
  std::vector<std::pair<int64_t, std::shared_ptr<const re2::RE2>>> patterns_;
};

}  // namespace plimsoll
