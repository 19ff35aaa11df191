#include "inspect/plan_output.h"

#include <cmath>

#include "inspect/layout.h"
#include "scaling/plan/plan_json.h"
#include "support/text.h"

namespace plimsoll {
namespace {

std::string signed_price(double amount) { return (amount < 0 ? "-" : "+") + format_price(std::abs(amount)); }

std::string groups_table(const Plan& plan) {
  if (plan.groups.empty()) return "There are no node groups.\n";
  Rows rows{{"GROUP", "NODES", "PRICE", "CHANGE", "FOR"}};
  for (const GroupSummary& group : plan.groups) {
    std::vector<std::string> causes = plan.other_causes(group.id);
    if (const auto pods = plan.pods_served_by(group.id); !pods.empty())
      causes.insert(causes.begin(), summarise_pods(pods));
    if (!group.set_aside.empty()) causes.push_back("set aside: " + group.set_aside);
    const bool changes = group.to != group.from;
    rows.push_back({group.id.str(),
                    changes ? fmt::format("{} -> {}", group.from, group.to) : std::to_string(group.from),
                    group.node_template || !group.price.is_estimate() ? price_text(group.price) : "unknown",
                    changes ? signed_price(group.cost_change()) : "", shorten(join(causes, "; "), 300)});
  }
  return table_of(rows);
}

// Pods with the same reasons are told of together.
std::string unserved_text(const ScaleUpPlan& plan) {
  std::map<Rows, std::vector<PodRef>> by_reasons;
  for (const NoScaleUp& unserved : plan.unserved) {
    Rows reasons;
    if (unserved.refusals.empty()) reasons.push_back({unserved.str()});
    for (const Refusal& refusal : unserved.refusals) reasons.push_back({refusal.group.str(), refusal.why.str()});
    std::vector<PodRef>& pods = by_reasons[reasons];
    pods.insert(pods.end(), unserved.pods.begin(), unserved.pods.end());
  }
  std::string text;
  for (const auto& [reasons, pods] : by_reasons)
    text += "\n" + line_of(fmt::format("Nothing serves {}:", summarise_pods(pods))) + table_of(reasons, "  ");
  return text;
}

std::string unneeded_text(const Plan& plan) {
  if (!plan.scale_down) return {};
  Rows rows;
  double saving = 0;
  for (const auto& [node, waits_for] : plan.scale_down->unneeded) {
    if (!waits_for) continue;
    rows.push_back({node.name.str(), waits_for->why.str()});
    saving += plan.group(node.group).price.hourly;
  }
  if (rows.empty()) return {};
  return fmt::format("\n{} could go later, and save {} an hour:\n{}", counted(rows.size(), "node"),
                     format_price(saving), table_of(rows, "  "));
}

}  // namespace

std::string plan_as_table(Snapshot& snapshot) {
  const Plan plan = snapshot.plan();
  std::string text = groups_table(plan) + unserved_text(plan.scale_up) + unneeded_text(plan) + "\n";
  if (const size_t fitting = plan.scale_up.fitting.size(); fitting > 0)
    text += fmt::format("Nodes that exist or are on their way have room for {}.\n", counted(fitting, "pending pod"));
  if (plan.consolidation.news) text += line_of(fmt::format("Consolidation: {}.", plan.consolidation.news->why));
  const HourlyCost cost = plan.hourly_cost();
  text += fmt::format("Hourly cost: {} -> {} ({}){}\n", format_price(cost.before),
                      format_price(std::abs(cost.before + cost.change)), signed_price(cost.change),
                      cost.is_estimate ? ", with estimates (~) for groups that state no price" : "");
  std::vector<std::string> skipped;
  skipped.reserve(snapshot.skipped.size());
  for (const auto& [kind, count] : snapshot.skipped) skipped.push_back(fmt::format("{} {}", count, kind));
  return skipped.empty() ? text
                         : text + line_of(fmt::format("Skipped, as no decision reads them: {}.", join(skipped, ", ")));
}

std::string plan_as_json(Snapshot& snapshot) {
  Json json = to_json(snapshot.plan());
  json.edit("skippedKinds") = Json::Object(snapshot.skipped.begin(), snapshot.skipped.end());
  return json.dump() + "\n";
}

}  // namespace plimsoll
