#include "test/sim/storm.h"

namespace plimsoll::sim {
namespace {

constexpr std::array<const char*, 4> kApps{"small", "medium", "budgeted", "unevictable"};

}  // namespace

void Storm::start() {
  using enum Workloads::Kind;
  wiring_.workloads.add(kApps[0], 1, Averse);
  wiring_.workloads.add(kApps[1], 3, has_machines(stage_.world) ? Selective : Plain);
  wiring_.workloads.add(kApps[2], 1, Budgeted);
  wiring_.workloads.add(kApps[3], 1, Unevictable);
  disturb();
  if (stage_.loads.claims) wiring_.workloads.add("claiming", 1, Claiming);
  if (stage_.loads.claims || stage_.loads.requests) change_batch_load();
  if (!stage_.loads.surges) return;
  wiring_.workloads.add("lone", 1, Lone);
  wiring_.workloads.add("pinned", 1, Pinned);
  change_lone_load();
}

// Mostly there is one pod of each.
void Storm::change_lone_load() {
  if (!stage_.weather.stormy) return;
  timeline_.after(20s + batch_dice_.up_to(120s), [this] { change_lone_load(); });
  for (const char* app : {"lone", "pinned"}) {
    const int replicas = batch_dice_.chance(0.7) ? 1 : batch_dice_.between(0, 3);
    stage_.say("{} scales to {}", app, replicas);
    wiring_.workloads.scale(app, replicas);
  }
}

std::string Storm::any(const std::string& resource) {
  return stage_.any_of(names_where(server_.all(resource), [](const Json& /*any*/) { return true; }));
}

void Storm::disturb() {
  if (!stage_.weather.stormy) return;
  timeline_.after(load_dice_.up_to(11s), [this] { disturb(); });
  const int roll = load_dice_.between(0, 103);
  if (roll < 50) {
    change_load();
  } else if (roll < 78) {
    trouble_the_cluster(roll - 50);
  } else {
    std::vector<std::string> groups;
    for (const auto& [name, spec] : fleet_.groups()) groups.push_back(name);
    trouble_a_group(roll - 78, stage_.any_of(groups));
  }
}

void Storm::change_load() {
  const auto app = static_cast<size_t>(load_dice_.between(0, kApps.size() - 1));
  const int replicas = load_dice_.chance(0.35) ? 0 : load_dice_.between(1, app == 3 ? 2 : 5);
  stage_.say("{} scales to {}", kApps.at(app), replicas);
  wiring_.workloads.scale(kApps.at(app), replicas);
}

void Storm::change_batch_load() {
  constexpr size_t kMostJobs = 3;
  if (!stage_.weather.stormy) return;
  timeline_.after(10s + batch_dice_.up_to(80s), [this] { change_batch_load(); });
  if (stage_.loads.claims) {
    const int replicas = batch_dice_.between(0, 6);
    stage_.say("claiming scales to {}", replicas);
    wiring_.workloads.scale("claiming", replicas);
  }
  const int pods = batch_dice_.between(1, 5);
  const std::string_view class_name = batch_dice_.chance(0.25) ? kCheckClass : kAtomicClass;
  const Duration delay = batch_dice_.up_to(60s);
  if (stage_.loads.requests && wiring_.jobs.open() < kMostJobs) wiring_.jobs.submit(pods, class_name, delay);
}

void Storm::trouble_the_cluster(int roll) {
  if (roll < 16) {
    for (const char* resource : {"machinesets", "machinedeployments", "machinepools", "nodes"})
      server_.change(resource, any(resource), [&](Json& object) { object.edit("status").edit("noise") = roll; });
  } else if (roll < 19) {
    cordon_as_administrator(any("nodes"));
  } else if (roll < 21) {
    const Duration span = timeline_.up_to(100s);
    stage_.say("the controllers stall for {}", format_duration(span));
    fleet_.stall(span);
  } else if (roll < 24) {
    server_.compact();
  } else if (roll < 26) {
    wiring_.terminate_process();
  } else {
    partition();
  }
}

void Storm::trouble_a_group(int roll, const std::string& group) {
  if (roll < 7) {
    // Nobody could tell whether a size that is written during a detach is from before it or after.
    if (is_oci(stage_.world) && !fleet_.has_caught_up(group)) return;
    const int from = fleet_.target(group);
    fleet_.resize_as_someone_else(group, std::clamp(from + (timeline_.chance(0.5) ? 1 : -1), 0, std::max(from, 3)));
  } else if (roll < 11) {
    if (const std::string name = stage_.any_of(fleet_.live(group)); !name.empty()) fleet_.delete_as_someone_else(name);
  } else if (roll < 18) {
    fleet_.disturb(group);
  } else if (roll < 22) {
    wiring_.node_changes.meddle(group);
  } else {
    const Obstacle obstacle = wiring_.obstacles.pick();
    const int id = wiring_.obstacles.raise(obstacle, timeline_.chance(0.5) ? group : "");
    timeline_.after(10s + timeline_.up_to(60s), [this, id] { wiring_.obstacles.lift(id); });
  }
}

void Storm::cordon_as_administrator(const std::string& node) {
  if (node.empty() || is_cordoned(server_.get("nodes", node))) return;
  stage_.say("an administrator cordons {}", node);
  wiring_.referee.note_foreign_cordon(node);
  server_.change("nodes", node, [](Json& object) { object.edit("spec").edit("unschedulable") = true; });
}

void Storm::partition() {
  const auto cut_off =
      names_where(server_.all("nodes"), [&](const Json& node) { return is_ready(node) && timeline_.chance(0.9); });
  stage_.say("a partition cuts off {} nodes", cut_off.size());
  for (const std::string& node : cut_off) fleet_.set_ready(node, false);
  timeline_.after(30s + timeline_.up_to(90s), [this, cut_off] {
    for (const std::string& node : cut_off) fleet_.set_ready(node, true);
  });
}

}  // namespace plimsoll::sim
