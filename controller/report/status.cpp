#include "controller/report/status.h"

#include <absl/container/flat_hash_set.h>
#include "support/yaml.h"

namespace plimsoll {

namespace {

Json counts_to_json(const NodeCounts& nodes) {
  Json registered = Json::object(
      {{"beingDeleted", nodes.being_deleted},
       {"notStarted", nodes.not_started},
       {"ready", nodes.ready},
       {"suspended", nodes.suspended},
       {"total", nodes.registered()},
       {"unready", Json::object({{"resourceUnready", nodes.resource_unready}, {"total", nodes.unready}})}});
  if (nodes.being_deleted == 0) registered.erase("beingDeleted");
  return Json::object({{"longUnregistered", nodes.long_unregistered},
                       {"registered", registered},
                       {"unregistered", nodes.unregistered}});
}

}  // namespace

void Status::update(Condition& condition, std::string_view status, Time now) {
  if (condition.status != status) update(condition, Condition{status, now});
}

void Status::set_candidates(Block& block, int candidates, Time now) {
  update(block.candidates, candidates);
  update(block.scale_down, candidates > 0 ? "CandidatesPresent" : "NoCandidates", now);
}

void Status::follow(const Plan& plan) {
  const Time now = plan.made;
  std::map<GroupId, int> candidates;
  if (plan.scale_down) {
    for (const UnneededNode& unneeded : plan.scale_down->unneeded) ++candidates[unneeded.node.group];
  }
  std::map<GroupId, Block> listed;
  bool any_growing = false;
  int all_candidates = 0;
  for (const GroupSummary& group : plan.groups) {
    listed.insert(groups_.extract(group.id));
    Block& block = listed[group.id];
    update(block.nodes, group.nodes);
    update(block.min_size, group.allowance.min_size);
    update(block.max_size, group.allowance.max_size);
    update(block.target, group.target);
    update(block.health, group.healthy ? "Healthy" : "Unhealthy", now);
    update(block.back_off, group.backing_off ? group.last_failure : BackOff());
    const bool growing = group.upcoming + group.nodes.not_started > 0;
    std::string_view scale_up = block.back_off.code.empty() ? "NoActivity" : "Backoff";
    if (!group.healthy) scale_up = "Unhealthy";
    update(block.scale_up, growing ? "InProgress" : scale_up, now);
    set_candidates(block, plan.scale_down ? candidates[group.id] : block.candidates, now);
    any_growing = any_growing || growing;
    all_candidates += block.candidates;
  }
  if (!groups_.empty()) ++version_;
  groups_ = std::move(listed);

  update(cluster_.nodes, plan.nodes);
  update(cluster_.health, plan.mass_unready ? "Unhealthy" : "Healthy", now);
  update(cluster_.scale_up, any_growing ? "InProgress" : "NoActivity", now);
  set_candidates(cluster_, all_candidates, now);
}

Json Status::to_json(const Block& block, const GroupId& group, Time now) {
  // Its keys come sorted, as upstream's do.
  const auto with = [&](const Condition& condition, Json::Object members) -> Json {
    const bool known = !condition.status.empty();
    members.emplace_back("lastProbeTime", known ? format_time(now) : Json());
    members.emplace_back("lastTransitionTime", known ? format_time(condition.changed) : Json());
    if (known) members.emplace_back("status", condition.status);
    std::ranges::sort(members, {}, &Json::Member::first);
    return members;
  };
  Json::Object health{{"nodeCounts", counts_to_json(block.nodes)}};
  Json::Object scale_down;
  Json::Object scale_up;
  if (block.candidates > 0) scale_down.emplace_back("candidates", block.candidates);
  if (!group.empty()) {
    health.insert(health.end(),
                  {{"cloudProviderTarget", block.target}, {"maxSize", block.max_size}, {"minSize", block.min_size}});
    const BackOff& back_off = block.back_off;
    scale_up.emplace_back("backoffInfo", back_off.code.empty() ? Json::object()
                                                               : Json::object({{"errorCode", back_off.code},
                                                                               {"errorMessage", back_off.message}}));
  }
  Json json = Json::object({{"health", with(block.health, health)},
                            {"name", group.view()},
                            {"scaleDown", with(block.scale_down, scale_down)},
                            {"scaleUp", with(block.scale_up, scale_up)}});
  if (group.empty()) json.erase("name");
  return json;
}

std::string Status::timestamp(Time now) {
  const std::string time = format_time(now);
  return fmt::format("{} {} +0000 UTC", time.substr(0, 10), time.substr(11, 8));
}

std::string Status::render(Time now, size_t limit) const {
  const std::string head =
      write_yaml(Json::object({{"autoscalerStatus", cluster_.health.status.empty() ? "Initializing" : "Running"},
                               {"clusterWide", to_json(cluster_, {}, now)}}));
  Json::Array groups;
  for (const auto& [id, block] : groups_) groups.push_back(to_json(block, id, now));
  std::string middle = groups.empty() ? "" : write_yaml(Json::object({{"nodeGroups", std::move(groups)}}));
  if (head.size() + middle.size() > limit) middle = "message: there are too many node groups to list here\n";
  return fmt::format("{}{}time: {}\n", head, middle, timestamp(now));
}

}  // namespace plimsoll
