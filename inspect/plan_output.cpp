#include "inspect/plan_output.h"

#include <cmath>

#include "inspect/layout.h"
#include "support/text.h"

namespace plimsoll {
namespace {

constexpr int kOutputVersion = 1;

std::string signed_price(double amount) { return (amount < 0 ? "-" : "+") + format_price(std::abs(amount)); }

std::string groups_table(const Forecast& forecast) {
  if (forecast.changes.empty()) return "There are no node groups.\n";
  Rows rows{{"GROUP", "NODES", "PRICE", "CHANGE", "FOR"}};
  for (const Forecast::Change& change : forecast.changes) {
    const GroupState& group = *change.group;
    std::vector<std::string> causes = change.causes;
    if (!change.pods.empty()) causes.insert(causes.begin(), summarise_pods(change.pods));
    if (!group.reported->set_aside.empty()) causes.push_back("set aside: " + group.reported->set_aside);
    const bool changes = change.to != change.from;
    rows.push_back({group.id().str(),
                    changes ? fmt::format("{} -> {}", change.from, change.to) : std::to_string(change.from),
                    group.node_template || !group.price.is_estimate() ? price_text(group.price) : "unknown",
                    changes ? signed_price(change.cost()) : "", shorten(join(causes, "; "), 300)});
  }
  return table_of(rows);
}

// Pods with the same reasons are told of together.
std::string unserved_text(const ScaleUpPlan& growth) {
  std::map<Rows, std::vector<const Pod*>> by_reasons;
  for (const NoScaleUp& unserved : growth.unserved) {
    Rows reasons;
    if (!unserved.reason.empty()) reasons.push_back({unserved.reason});
    for (const Refusal& refusal : unserved.refusals) reasons.push_back({refusal.group.str(), refusal.reason});
    std::vector<const Pod*>& pods = by_reasons[reasons];
    pods.insert(pods.end(), unserved.pods.begin(), unserved.pods.end());
  }
  std::string text;
  for (const auto& [reasons, pods] : by_reasons)
    text += "\n" + line_of(fmt::format("Nothing serves {}:", summarise_pods(pods))) + table_of(reasons, "  ");
  return text;
}

std::string unneeded_text(const Forecast& forecast) {
  Rows rows;
  double saving = 0;
  for (const auto& [node, group, waits_for] : forecast.unneeded) {
    if (waits_for.empty()) continue;
    rows.push_back({node->name.str(), waits_for});
    saving += group->price.hourly;
  }
  if (rows.empty()) return {};
  return fmt::format("\n{} could go later, and save {} an hour:\n{}", counted(rows.size(), "node"),
                     format_price(saving), table_of(rows, "  "));
}

Json money(double amount) { return Json::Number{fmt::format("{}", (std::round(amount * 1e6) / 1e6) + 0.0)}; }

Json names_of(std::span<const Pod* const> pods) {
  Json::Array names;
  for (const Pod* pod : pods) names.emplace_back(pod->str());
  return names;
}

Json to_json(const Forecast::Change& change) {
  const Group& reported = *change.group->reported;
  return Json::object({{"id", reported.id.view()},
                       {"from", change.from},
                       {"to", change.to},
                       {"min", reported.min_size},
                       {"max", reported.max_size},
                       {"hourlyPrice", money(change.group->price.hourly)},
                       {"priceIsEstimate", change.group->price.is_estimate()},
                       {"pods", names_of(change.pods)},
                       {"otherCauses", Json::Array(change.causes.begin(), change.causes.end())},
                       {"setAside", reported.set_aside}});
}

Json to_json(const NoScaleUp& unserved) {
  Json::Array groups;
  for (const Refusal& refusal : unserved.refusals) {
    groups.push_back(Json::object({{"id", refusal.group.view()},
                                   {"rule", refusal.rule ? name_of(*refusal.rule) : ""},
                                   {"reason", refusal.reason}}));
  }
  return Json::object({{"pods", names_of(unserved.pods)}, {"reason", unserved.str()}, {"groups", std::move(groups)}});
}

Json to_json(const Forecast::Unneeded& unneeded) {
  return Json::object({{"name", unneeded.node->name.view()},
                       {"group", unneeded.group->id().view()},
                       {"goesNow", unneeded.waits_for.empty()},
                       {"waitsFor", unneeded.waits_for}});
}

Json to_json(const Fitting& seat) { return Json::object({{"pod", seat.pod->str()}, {"node", seat.node.view()}}); }

Json list_of(const auto& items) {
  Json::Array list;
  for (const auto& item : items) list.push_back(to_json(item));
  return list;
}

}  // namespace

std::string plan_as_table(const Forecast& forecast) {
  std::string text = groups_table(forecast) + unserved_text(forecast.growth) + unneeded_text(forecast) + "\n";
  if (const size_t seated = forecast.growth.fitting.size(); seated > 0)
    text += fmt::format("Nodes that exist or are on their way have room for {}.\n", counted(seated, "pending pod"));
  if (!forecast.consolidation.news.empty())
    text += line_of(fmt::format("Consolidation: {}.", forecast.consolidation.news));
  const double before = forecast.cost_before();
  text += fmt::format("Hourly cost: {} -> {} ({}){}\n", format_price(before),
                      format_price(std::abs(before + forecast.cost_change())), signed_price(forecast.cost_change()),
                      forecast.cost_is_estimate() ? ", with estimates (~) for groups that state no price" : "");
  std::vector<std::string> skipped;
  skipped.reserve(forecast.snapshot.skipped.size());
  for (const auto& [kind, count] : forecast.snapshot.skipped) skipped.push_back(fmt::format("{} {}", count, kind));
  return skipped.empty() ? text
                         : text + line_of(fmt::format("Skipped, as no decision reads them: {}.", join(skipped, ", ")));
}

std::string plan_as_json(const Forecast& forecast) {
  const double before = forecast.cost_before();
  const Json cost = Json::object({{"before", money(before)},
                                  {"after", money(before + forecast.cost_change())},
                                  {"change", money(forecast.cost_change())},
                                  {"isEstimate", forecast.cost_is_estimate()}});
  const auto& skipped = forecast.snapshot.skipped;
  return Json::object({{"version", kOutputVersion},
                       {"groups", list_of(forecast.changes)},
                       {"unserved", list_of(forecast.growth.unserved)},
                       {"fitting", list_of(forecast.growth.fitting)},
                       {"unneededNodes", list_of(forecast.unneeded)},
                       {"hourlyCost", cost},
                       {"skippedKinds", Json::Object(skipped.begin(), skipped.end())}})
             .dump() +
         "\n";
}

}  // namespace plimsoll
