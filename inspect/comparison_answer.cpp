#include "inspect/comparison_answer.h"

#include <span>

#include "controller/compare/comparison.h"
#include "inspect/layout.h"
#include "support/text.h"

namespace plimsoll {
namespace {

constexpr const char* kLimitsOfADryRun[] = {
    "Plimsoll decided on the cluster that the incumbent had made. Its own choices would have led to other ones later.",
    "It ordered and evicted nothing, so it cannot know whether the machines would have come or the drains ended.",
    "It cannot know where the scheduler would have put the pods, which decides what can be removed later.",
    "Every change of a group's size is taken for the incumbent's, a person's too.",
    "Its waits began when it started, and no order of its own began a cool-down. Consolidation is not compared."};

Rows totals_in_words(const Json& answer) {
  Rows rows{{"", "AGREED", "DIFFERED", "ONLY PLIMSOLL", "ONLY INCUMBENT", "SOONER"}};
  for (const auto& [name, key] : {std::pair("Scale-ups", "scaleUp"), std::pair("Removals", "scaleDown")}) {
    const Json& totals = answer[key];
    std::string sooner =
        fmt::format("Plimsoll {}, incumbent {}", totals["plimsollSooner"].text(), totals["incumbentSooner"].text());
    if (const std::optional<double> lead = parse_number(totals["medianLeadSeconds"].text())) {
      sooner +=
          fmt::format("; Plimsoll was {} by a median of {:.1f} s", *lead >= 0 ? "ahead" : "behind", std::abs(*lead));
    }
    rows.push_back({name, totals["agreed"].str(), totals["differed"].str(), totals["onlyPlimsoll"].str(),
                    totals["onlyIncumbent"].str(), sooner});
  }
  return rows;
}

std::string pairings_in_words(std::string_view heading, std::span<const Json> pairings) {
  std::string text = pairings.empty() ? "" : "\n" + line_of(heading);
  for (const Json& pairing : pairings) {
    Rows rows;
    for (const auto& [name, key] : {std::pair("Plimsoll", "plimsoll"), std::pair("incumbent", "incumbent")}) {
      const Json& side = pairing[key];
      const double cost = parse_number(side["hourlyCost"].text()).value_or(0);
      rows.push_back({name, side["time"].is_null() ? "-" : side["time"].str(),
                      side["what"].str() + (cost != 0 ? fmt::format(" ({:+.2f} an hour)", cost) : "")});
    }
    text += line_of("  " + pairing["subject"].str()) + table_of(rows, "    ");
  }
  return text;
}

}  // namespace

Result<Json> comparison_answer(std::string_view findings) {
  Json answer = Json::parse(findings).value_or(Json());
  if (answer["kind"].text() != "Comparison")
    return invalid("its reply is not a dry run's findings; give the URL of a dry run's --address");
  if (answer["version"].integer() != kComparisonVersion) {
    return invalid("its findings have version {}, and this release reads {}; use the dry run's release",
                   quote(answer["version"].text()), kComparisonVersion);
  }
  answer.edit("limits") = Json::Array(std::begin(kLimitsOfADryRun), std::end(kLimitsOfADryRun));
  return answer;
}

std::string comparison_in_words(const Json& answer) {
  const double difference = parse_number(answer["hourlyCostDifference"].text()).value_or(0);
  const std::string amount = price_text(
      {std::abs(difference), answer["priceIsEstimate"].is_true() ? Price::Source::Estimate : Price::Source::Provider});
  std::string text = line_of(fmt::format("The dry run has watched since {}.", answer["since"].text())) + "\n" +
                     table_of(totals_in_words(answer)) + "\n";
  text += difference == 0 ? "Both sides' decisions cost the same.\n"
                          : fmt::format("Added up, Plimsoll's decisions cost {} an hour {}.\n", amount,
                                        difference < 0 ? "less" : "more");
  text += pairings_in_words("Disagreements:", answer["disagreements"].items()) +
          pairings_in_words("Still open, and not counted:", answer["open"].items());
  text += "\nWhat a dry run cannot know:\n";
  for (const Json& limit : answer["limits"].items()) text += line_of("  - " + limit.str());
  return text;
}

}  // namespace plimsoll
