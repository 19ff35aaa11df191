#include "controller/history/entries.h"

#include "scaling/plan/plan_json.h"
#include "support/text.h"

namespace plimsoll {
namespace {

constexpr size_t kMostNamedPods = 2000;

void put_pods(Json& entry, std::span<const PodRef> pods) {
  if (pods.empty()) return;
  entry.edit("podCount") = std::ssize(pods);
  Json::Array& names = entry.edit("pods").edit_items();
  for (const PodRef& pod : pods.first(std::min(pods.size(), kMostNamedPods))) names.emplace_back(pod.str());
}

void put_hourly(Json& entry, std::string_view key, const Price& price, int nodes) {
  entry.edit(key) = money(price.hourly * nodes);
  if (price.is_estimate()) entry.edit("priceIsEstimate") = true;
}

std::string cause_of_removal(const Removal& removal, Time now) {
  if (!removal.unneeded_since) return "an earlier leader had begun it";
  const std::string how_long = format_age(now - *removal.unneeded_since);
  if (removal.consolidates && !removal.audit) return "cheaper nodes had been bought for its pods";
  if (removal.kind == Removal::Kind::Unready)
    return fmt::format("it was unready, and had been unneeded for {}", how_long);
  return fmt::format("{} {:.0f}% utilization, and had been unneeded for {}",
                     removal.pods.empty() ? "it had no pod to move, was at" : "its pods fitted elsewhere; it was at",
                     100 * removal.utilization, how_long);
}

}  // namespace

Json group_entry(HistoryKind kind, Time time, const GroupId& group, std::string_view summary) {
  Json entry = new_history_entry(kind, time, summary);
  if (!group.empty()) entry.edit("group") = group.view();
  return entry;
}

Json order_entry(const Resize& resize, const Price& price, Time now) {
  Json entry = group_entry(HistoryKind::Order, now, resize.group,
                           fmt::format("grew {} from {} to {}", resize.group, resize.from, resize.to));
  entry.edit("id") =
      fmt::format("{:x}", stable_hash(fmt::format("{} {}", resize.group, format_micro_time(resize.planned))));
  entry.edit("cause") = resize.origin == Origin::PendingPods && !resize.pods.empty()
                            ? name_first(resize.pods) + " could not be scheduled"
                            : shorten(resize.cause.str(), 1000);
  entry.edit("from") = resize.from;
  entry.edit("to") = resize.to;
  entry.edit("nodes") = resize.nodes;
  put_hourly(entry, "hourlyCost", price, resize.nodes);
  put_pods(entry, resize.pods);
  for (const Refusal& refusal : resize.passed_over) {
    entry.edit("passedOver")
        .edit_items()
        .push_back(Json::object({{"group", refusal.group.view()}, {"reason", shorten(refusal.why.str(), 300)}}));
  }
  if (resize.unexamined > 0) entry.edit("morePassedOver") = resize.unexamined;
  return entry;
}

Json removal_entry(const Removal& removal, const Price& price, Time now) {
  Json entry = group_entry(HistoryKind::Removal, now, removal.group,
                           fmt::format("began to remove node {} from {}", removal.node.name, removal.group));
  entry.edit("id") = removal.node.uid;
  entry.edit("node") = removal.node.name.view();
  entry.edit("machine") = removal.instance.view();
  entry.edit("cause") = cause_of_removal(removal, now);
  if (removal.unneeded_since) {
    entry.edit("utilization") = Json::Number{fmt::format("{:.3f}", removal.utilization)};
    entry.edit("unneededSeconds") = unix_seconds(now) - unix_seconds(*removal.unneeded_since);
  } else {
    entry.edit("resumed") = true;
  }
  put_hourly(entry, "hourlySaving", price, 1);
  put_pods(entry, removal.pods);
  if (!removal.surging.empty()) entry.edit("podsReplacedFirst") = std::ssize(removal.surging);
  return entry;
}

Json result_entry(const Json& of, std::string_view outcome, Time now, std::string_view summary) {
  Json entry = new_history_entry(HistoryKind::Result, now, summary);
  for (const char* key : {"id", "group", "node"}) {
    if (!of[key].is_null()) entry.edit(key) = of[key];
  }
  entry.edit("outcome") = outcome;
  return entry;
}

}  // namespace plimsoll
