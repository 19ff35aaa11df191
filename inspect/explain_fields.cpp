#include "inspect/explain_fields.h"

#include <cmath>

#include "inspect/layout.h"
#include "support/text.h"

namespace plimsoll {

Json new_answer(std::string_view kind, std::string_view name) {
  constexpr int kAnswerVersion = 1;
  return Json::object({{"version", kAnswerVersion}, {"kind", kind}, {"name", name}});
}

std::string render_answer(const Json& answer, ExplainAs form, std::string (*as_text)(const Json&)) {
  return form == ExplainAs::Json ? answer.dump() + "\n" : as_text(answer);
}

Json amounts_field(const Resources& resources) {
  Json amounts = Json::object();
  for (const auto& [name, amount] : resources.all()) {
    if (name != kPodSlots) amounts.edit(name.view()) = format_amount(name, amount);
  }
  return amounts;
}

std::string amounts_in_words(const Json& amounts) {
  std::vector<std::string> parts;
  for (const auto& [name, amount] : amounts.members()) parts.push_back(fmt::format("{} {}", amount.text(), name));
  return parts.empty() ? "nothing" : join(parts, ", ");
}

void put_price_fields(Json& object, const Price& price) {
  object.edit("hourlyPrice") = Json::Number{fmt::format("{}", std::round(price.hourly * 1e6) / 1e6)};
  object.edit("priceIsEstimate") = price.is_estimate();
}

std::string price_in_words(const Json& object) {
  return price_text({parse_number(object["hourlyPrice"].text()).value_or(0),
                     object["priceIsEstimate"].is_true() ? Price::Source::Estimate : Price::Source::Provider});
}

}  // namespace plimsoll
