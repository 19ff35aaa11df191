#include "cloud/warnings.h"

#include <utility>

#include "support/log.h"
#include "support/text.h"

namespace plimsoll {

std::string list_a_few(std::vector<std::string> items, std::string_view separator) {
  constexpr size_t kMostListed = 8;
  if (items.size() > kMostListed) {
    const size_t left_out = items.size() - kMostListed;
    items.resize(kMostListed);
    items.push_back(fmt::format("and {} more", left_out));
  }
  return join(items, separator);
}

void NoGroupWarning::found_none(const std::string& search) {
  if (std::exchange(said_, search) != search) log::warning("no node group was found. {}", search);
}

void NoGroupWarning::found_some() {
  if (!std::exchange(said_, {}).empty()) log::info("a node group has been found");
}

std::optional<std::string> doubt_about_threshold(std::string_view source, double value) {
  if (value <= 1) return std::nullopt;
  return fmt::format(
      "{} is {}, which is above 1, so even a full node counts as underused and may be drained; write a fraction, such "
      "as 0.5 for 50%",
      source, value);
}

}  // namespace plimsoll
