#include "test/sim/progress.h"

namespace plimsoll::sim {
namespace {

constexpr int kMostTries = 12;
constexpr const char* kIncreases = "increases of";
constexpr const char* kDecreases = "decreases of";

}  // namespace

void Progress::count(const char* what, const std::string& subject) {
  if (stage_.weather.stormy) return;
  last_try_ = stage_.now();
  if (++tries_[{what, subject}] == kMostTries + 1)
    stage_.violation("a loop without progress: over {} {} {} had no result", kMostTries, what, subject);
}

void Progress::on_attempt(const Call& call, const Json& before, const Json& after) {
  if (call.dry_run) return;
  if (call.subresource == "scale") on_resize(call.name, replicas_of(before), replicas_of(after));
  if (call.resource == "machines" && is_marked(after) && !is_marked(before)) count("marks on", call.name);
  if (call.resource != "nodes") return;
  if (has_taint(after, kSoftTaint) && !has_taint(before, kSoftTaint)) count("soft taints on", call.name);
  if (has_taint(after, kHardTaint) && !has_taint(before, kHardTaint)) {
    count("taints on", call.name);
    draining_.erase(call.name);
  }
}

void Progress::on_resize(const std::string& group, int from, int to) {
  if (to != from) count(to > from ? kIncreases : kDecreases, group);
}

void Progress::on_eviction(const std::string& node) {
  count("evictions from", node);
  if (stage_.weather.stormy || !draining_.insert(node).second) return;
  std::vector<Time>& drains = drains_[node];
  if (drains.size() >= 2 && stage_.now() < drains.back() + 1h)
    stage_.violation("a loop without progress: {} was drained again within an hour of two drains in vain", node);
  drains.push_back(stage_.now());
}

void Progress::on_join(const Vm& vm) { tries_.erase({kIncreases, vm.group}); }

void Progress::on_removal(const Vm& vm) { tries_.erase({kDecreases, vm.group}); }

}  // namespace plimsoll::sim
