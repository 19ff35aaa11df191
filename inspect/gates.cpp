#include "inspect/gates.h"

#include <algorithm>

#include "inspect/layout.h"
#include "support/text.h"

namespace plimsoll {

Result<CostLimit> CostLimit::parse(std::string_view text) {
  const bool is_percentage = text.ends_with('%');
  const std::optional<double> amount = parse_number(trim(is_percentage ? text.substr(0, text.size() - 1) : text));
  if (!amount || *amount < 0)
    return invalid("{} is not a limit; give a price for an hour, such as 1.50, or a share, such as 10%", quote(text));
  return CostLimit{*amount, is_percentage};
}

std::vector<Gates::Breach> Gates::check(const Prediction& prediction) const {
  std::vector<Breach> breaches;
  if (fails_on_unserved && prediction.caused_unserved > 0) {
    breaches.push_back({Kind::Unserved, fmt::format("--fail-on-unserved: {} would not run",
                                                    counted(static_cast<size_t>(prediction.caused_unserved), "pod"))});
  }
  if (!most_cost_increase) return breaches;
  const auto& [amount, is_percentage] = *most_cost_increase;
  const double most = is_percentage ? prediction.cost_without_files * amount / 100 : amount;
  constexpr double kRounding = 1e-9;
  const auto grows_unpriced = [&](const GroupSummary& group) {
    return !has_price(group) && group.to > prediction.target_without_files(group);
  };
  const std::vector<GroupSummary>& groups = prediction.plan.groups;
  if (prediction.caused_cost > most + kRounding) {
    breaches.push_back(
        {Kind::Cost, fmt::format("--max-cost-increase: the hourly cost would rise by {}, and the limit is {}",
                                 format_price(prediction.caused_cost), format_price(most))});
  } else if (const auto unpriced = std::ranges::find_if(groups, grows_unpriced); unpriced != groups.end()) {
    breaches.push_back(
        {Kind::Cost,
         fmt::format("--max-cost-increase: {} grows, and its price is unknown; give it with --price", unpriced->id)});
  }
  return breaches;
}

}  // namespace plimsoll
