#include "test/sim/obstacles.h"

namespace plimsoll::sim {
namespace {

constexpr std::array kNames{"a webhook strips marks",  "a webhook holds replicas",  "a webhook strips taints",
                            "someone puts sizes back", "the cloud has no capacity", "rollouts are paused"};

}  // namespace

Obstacle Obstacles::pick() {
  using enum Obstacle;
  if (stage_.world == World::MachineDeployments && stage_.timeline.chance(0.45)) return Paused;
  const Obstacle first = has_machines(stage_.world) ? StripsMark : StripsTaint;
  return static_cast<Obstacle>(stage_.timeline.between(static_cast<int>(first), static_cast<int>(OutOfStock)));
}

int Obstacles::raise(Obstacle obstacle, const std::string& group) {
  standing_[++serial_] = {obstacle, group};
  stage_.say("obstacle {}: {} in {}", serial_, kNames.at(static_cast<size_t>(obstacle)),
             group.empty() ? "every group" : group);
  if (obstacle == Obstacle::Paused) set_pauses();
  return serial_;
}

void Obstacles::lift(int id) {
  stage_.say("obstacle {} is lifted", id);
  if (standing_.extract(id).mapped().first == Obstacle::Paused) set_pauses();
}

void Obstacles::set_pauses() {
  for (const auto& [group, spec] : fleet_.groups()) fleet_.set_paused(group, stands(Obstacle::Paused, group));
}

bool Obstacles::stands(Obstacle obstacle, const std::string& group) const {
  return std::ranges::any_of(standing_, [&](const auto& entry) {
    const auto& [kind, where] = entry.second;
    return kind == obstacle && (where.empty() || where == group);
  });
}

bool Obstacles::strip_mark(const Json& before, Json& after) const {
  if (is_marked(before) || !is_marked(after)) return false;
  Json::Object annotations = after["metadata"]["annotations"].members();
  std::erase_if(annotations, [&](const Json::Member& entry) {
    return is_delete_annotation(entry) || (thorough_ && entry.first == kOwnMark);
  });
  after.edit("metadata").edit("annotations") = std::move(annotations);
  return true;
}

bool Obstacles::strip_taints(const Json& before, Json& after) const {
  bool stripped = false;
  for (const std::string_view key : {kHardTaint, kSoftTaint}) {
    if (has_taint(before, key) || !has_taint(after, key) || (key == kSoftTaint && !thorough_)) continue;
    remove_taint(after, key);
    stripped = true;
  }
  return stripped;
}

bool Obstacles::admit(const Call& call, const Json& before, Json& after) {
  using enum Obstacle;
  if (standing_.empty() || (call.dry_run && spares_dry_runs_)) return false;
  const std::string group = call.name.substr(0, call.name.find('-'));
  if (call.subresource == "scale" && stands(HoldsReplicas, group)) {
    after = before;
    stage_.count(Seen::ReplicasHeld);
  } else if (call.resource == "machines" && stands(StripsMark, group) && strip_mark(before, after)) {
    stage_.count(Seen::MarkStripped);
  } else if (call.resource == "nodes" && stands(StripsTaint, group) && strip_taints(before, after)) {
    stage_.count(Seen::TaintStripped);
  } else {
    return false;
  }
  stage_.say("a webhook alters the {} {}", call.dry_run ? "dry run of" : "write to", call.path);
  return true;
}

void Obstacles::on_resize(const std::string& group, int from, int to) {
  const bool just_this_once = stage_.weather.stormy && to < from && stage_.timeline.chance(0.1);
  if (!just_this_once && !stands(Obstacle::PutsBack, group)) return;
  stage_.timeline.after(stage_.timeline.up_to(4s), [this, group, from, to] {
    if (fleet_.target(group) != to) return;
    stage_.count(Seen::PutBack);
    fleet_.resize_as_someone_else(group, from);
  });
}

}  // namespace plimsoll::sim
