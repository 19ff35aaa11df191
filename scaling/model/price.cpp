#include "scaling/model/price.h"

#include <algorithm>
#include <cmath>

#include "scaling/model/group_name.h"
#include "scaling/model/limits.h"
#include "support/text.h"

namespace plimsoll {

double Rates::estimate(const Resources& resources) const {
  constexpr double kBytesInGib = 1U << 30U;
  return (cpu * static_cast<double>(resources.cpu()) / 1000) +
         (memory_gib * static_cast<double>(resources.memory()) / kBytesInGib) +
         (gpu * static_cast<double>(count_gpus(resources)));
}

Price PriceSettings::of(const Symbol& group, std::optional<double> stated, const Resources& capacity) const {
  auto flag = given.find(group);
  if (flag == given.end())
    flag = std::ranges::find_if(given, [&](const auto& entry) { return names_group(entry.first, group); });
  if (flag != given.end()) return {flag->second, Price::Source::Flag};
  return stated ? Price{*stated, Price::Source::Provider} : Price{rates.estimate(capacity)};
}

Result<double> parse_price(std::string_view text) {
  const std::optional<double> amount = parse_number(trim(text));
  if (!amount || *amount < 0 || *amount > 1e9)
    return invalid("{} is not a price; write a plain number from 0 to 1e9, such as 0.192", quote(text));
  return std::abs(*amount);  // Not -0.
}

std::string format_price(double amount) {
  std::string text = fmt::format("{:.4f}", amount);
  for (int spare = 2; spare > 0 && text.ends_with('0'); --spare) text.pop_back();
  return text;
}

}  // namespace plimsoll
