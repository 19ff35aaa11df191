#include "inspect/what_if/controllers.h"

#include <algorithm>

#include "inspect/layout.h"
#include "inspect/what_if/preemption.h"
#include "scaling/groups/pending_pods.h"
#include "support/text.h"

namespace plimsoll {
namespace {

using Names = std::vector<std::string>;

// Each step costs a pass, and a pass about one unit for each node and each waiting pod. This is a few seconds.
constexpr size_t kMostStepWork = 500'000;

class ControllerBase : public PlayedController {
 public:
  ControllerBase(WorkloadState state, PodMaker& maker, Snapshot& snapshot)
      : state_(std::move(state)), maker_(maker), snapshot_(snapshot) {}

 protected:
  const Pod* pod(const std::string& name) const { return snapshot_.cluster.pod({state_.spec.key.ns, name}); }
  bool is_ready(const std::string& name, const Readiness& readiness) const {
    return readiness.of(pod(name), snapshot_.cluster);
  }
  void remove(const std::string& name) { maker_.remove({state_.spec.key.ns, name}); }

  void report_missing(Findings& findings, int refused, int missing, std::string_view why) const {
    if (refused > 0) findings.refused.push_back({state_.spec.title, refused, refusal_});
    if (missing <= refused) return;
    findings.left_out.insert(
        {state_.spec.title, fmt::format("{} of it would not be created, since {}",
                                        counted(static_cast<size_t>(missing - refused), "more pod"), why)});
  }

  WorkloadState state_;
  PodMaker& maker_;
  Snapshot& snapshot_;
  std::string refusal_;  // Of the last pod that it tried to create.
};

// Deployments and their like. A kind that never replaces a pod is one with no old pods.
class ReplicaController final : public ControllerBase {
 public:
  ReplicaController(WorkloadState state, PodMaker& maker, Snapshot& snapshot)
      : ControllerBase(std::move(state), maker, snapshot),
        surge_(scaled(state_.spec.max_surge, state_.replicas, Rounding::Up)),
        unavailable_(scaled(state_.spec.max_unavailable, state_.replicas, Rounding::Down)),
        asked_(size(state_.current)) {
    if (surge_ + unavailable_ == 0) unavailable_ = 1;
    if (state_.old.empty()) return;
    if (state_.spec.update == WorkloadSpec::Update::Recreate) {
      drop(state_.old, size(state_.old));
      return;
    }
    if (state_.current.empty()) scale_old_pods();
    if (!is_paused()) note_lingering();
  }

  bool step(const Readiness& readiness) override {
    bool has_acted = false;
    if (std::exchange(has_stepped_, true) && state_.replicas > state_.final_replicas) {
      state_.replicas = state_.final_replicas;
      // By now the pods that have found a node run.
      std::ranges::stable_partition(state_.current, [&](const auto& name) { return is_ready(name, readiness); });
      for (; size(state_.current) > state_.replicas; state_.current.pop_back()) remove(state_.current.back());
      has_acted = true;
    }
    while (!is_paused() && (scale_up() || scale_down(readiness))) has_acted = true;
    return has_acted;
  }

  bool is_waiting() const override {
    return !is_paused() && (!state_.old.empty() || size(state_.current) != state_.final_replicas);
  }

  void report(Findings& findings) const override {
    if (is_paused()) return;
    report_missing(findings, asked_ - size(state_.current), state_.replicas - size(state_.current),
                   fmt::format("its rollout gets stuck with {} left", counted(state_.old.size(), "old pod")));
  }

 private:
  static int size(const Names& pods) { return static_cast<int>(pods.size()); }
  bool is_paused() const { return state_.spec.update == WorkloadSpec::Update::Never && !state_.old.empty(); }

  // When the replicas change with the template, the controller first scales the ReplicaSet that it has.
  void scale_old_pods() {
    drop(state_.old, size(state_.old) - state_.replicas);
    if (state_.old.empty()) return;
    const PodModel model = maker_.model_like(*pod(state_.old.front()));
    while (size(state_.old) < state_.replicas) {
      const std::string name = maker_.free_name(state_.spec.key);
      if (!maker_.add(model, name).empty()) break;
      state_.old.push_back(name);
    }
  }

  void note_lingering() {
    const int at_once = std::min(state_.replicas, surge_ + unavailable_ + std::max(surge_, unavailable_));
    if (state_.old.empty() || pod(state_.old.front())->shape->grace_period == Duration() ||
        has_room_for(state_.model.shape, at_once, snapshot_.cluster))
      return;
    snapshot_.findings.assumed.insert(
        {state_.spec.title,
         fmt::format("its old pods are taken to stop at once; while they linger, up to {} may buy nodes too",
                     counted(static_cast<size_t>(int64_t{surge_} + unavailable_), "more pod"))});
  }

  // As a ReplicaSet does: pods without a node go first, then unready ones, those with most siblings, and the newest.
  void drop(Names& pods, int count) {
    if (count <= 0) return;
    std::erase_if(pods, [&](const std::string& name) { return pod(name) == nullptr; });
    absl::flat_hash_map<Symbol, int> siblings;
    for (const std::string& name : pods) ++siblings[pod(name)->node];
    std::vector<std::tuple<bool, bool, int, Time, size_t, std::string>> ranked;
    for (std::string& name : pods) {
      const Pod& each = *pod(name);
      ranked.emplace_back(each.node.empty(), each.health != PodHealth::Ready, siblings[each.node], each.created,
                          name.size(), std::move(name));
    }
    std::ranges::sort(ranked);
    std::ranges::transform(ranked, pods.begin(), [](auto& entry) { return std::get<std::string>(std::move(entry)); });
    for (; count > 0 && !pods.empty(); --count, pods.pop_back()) remove(pods.back());
  }

  bool scale_up() {
    const int before = size(state_.current);
    asked_ = std::min(std::max(asked_, state_.replicas + surge_ - size(state_.old)), state_.replicas);
    drop(state_.current, before - asked_);
    while (size(state_.current) < asked_) {
      if (next_name_.empty() || pod(next_name_) != nullptr) next_name_ = maker_.free_name(state_.spec.key);
      refusal_ = maker_.add(state_.model, next_name_);
      if (!refusal_.empty()) break;
      state_.current.push_back(next_name_);
    }
    return size(state_.current) != before;
  }

  bool scale_down(const Readiness& readiness) {
    if (state_.old.empty()) return false;
    const auto ready =
        std::ranges::count_if(state_.current, [&](const auto& name) { return is_ready(name, readiness); });
    // Old pods that do not run are the first to go, so they need not be counted apart.
    const int spare = size(state_.old) + static_cast<int>(ready) - (state_.replicas - unavailable_);
    drop(state_.old, spare);
    return spare > 0;
  }

  int surge_;
  int unavailable_;
  int asked_;  // The replicas of the new ReplicaSet, whether or not it may create them.
  std::string next_name_;
  bool has_stepped_ = false;
};

class StatefulSetController final : public ControllerBase {
 public:
  StatefulSetController(WorkloadState state, PodMaker& maker, Snapshot& snapshot)
      : ControllerBase(std::move(state), maker, snapshot), pods_(static_cast<size_t>(state_.replicas)) {
    for (const std::string& name : state_.current) adopt(name, false);
    for (const std::string& name : state_.old) adopt(name, state_.spec.update == WorkloadSpec::Update::Rolling);
  }

  bool step(const Readiness& readiness) override {
    bool has_acted = false;
    while (create_missing(readiness) || update_one()) has_acted = true;
    return has_acted;
  }

  bool is_waiting() const override { return !outdated_.empty() || count_missing() > 0; }

  void report(Findings& findings) const override {
    const int missing = count_missing();
    const int refused = refusal_.empty() ? 0 : missing;
    report_missing(findings, refused, missing, "it creates its pods in order and one cannot run");
    if (outdated_.empty()) return;
    findings.left_out.insert(
        {state_.spec.title, fmt::format("its rollout gets stuck with {} left", counted(outdated_.size(), "old pod"))});
  }

 private:
  int count_missing() const { return static_cast<int>(std::ranges::count(pods_, "")); }

  void adopt(const std::string& name, bool is_outdated) {
    const std::optional<int> ordinal = parse_size(std::string_view(name).substr(name.rfind('-') + 1));
    const int index = ordinal.value_or(-1) - state_.spec.first_ordinal;
    if (index < 0 || index >= state_.replicas) {
      remove(name);
      return;
    }
    pods_[static_cast<size_t>(index)] = name;
    if (is_outdated && index >= state_.spec.partition) outdated_.insert(static_cast<size_t>(index));
  }

  bool create_missing(const Readiness& readiness) {
    bool has_created = false;
    for (size_t index = running_; index < pods_.size(); ++index) {
      if (pods_[index].empty()) {
        if (!try_create(index)) break;
        has_created = true;
      }
      const bool runs = is_ready(pods_[index], readiness);
      if (runs && index == running_) ++running_;
      if (!runs && state_.spec.is_ordered) break;
    }
    return has_created;
  }

  bool try_create(size_t index) {
    std::string name =
        fmt::format("{}-{}", state_.spec.key.name, static_cast<size_t>(state_.spec.first_ordinal) + index);
    // Another workload of the same name may have taken it, whose real pods would have random names.
    if (pod(name) != nullptr && PodMaker::made(*pod(name))) name = maker_.free_name(state_.spec.key);
    refusal_ = maker_.add(state_.model, name, state_.claim_templates);
    if (refusal_.empty()) pods_[index] = name;
    return refusal_.empty();
  }

  // From the highest ordinal down, and only while all pods run.
  bool update_one() {
    if (outdated_.empty() || running_ < pods_.size()) return false;
    running_ = outdated_.extract(std::prev(outdated_.end())).value();
    remove(std::exchange(pods_[running_], ""));
    return true;
  }

  Names pods_;  // By ordinal, from the first. Empty where there is none.
  std::set<size_t> outdated_;
  size_t running_ = 0;  // So many from the first are known to run.
};

std::optional<int> lowest_running_priority(const Cluster& cluster) {
  std::optional<int> lowest;
  for (const auto& [name, info] : cluster.node_infos()) {
    for (const Pod* pod : info.pods) lowest = std::min(lowest.value_or(INT32_MAX), pod->shape->priority.value_or(0));
  }
  return lowest;
}

// No pass follows them, since they buy nothing.
void note_expendable_pods(Snapshot& snapshot) {
  if (std::ranges::none_of(snapshot.cluster.waiting_pods(), [](const Pod* pod) { return PodMaker::made(*pod); }))
    return;
  size_t pods = 0;
  for (const auto& [name, info] : snapshot.cluster.node_infos()) pods += info.expendable_pods.size();
  if (pods == 0) return;
  snapshot.findings.left_out.insert(
      {"Expendable pods",
       fmt::format("{} below --expendable-pods-priority-cutoff may give way to the new ones, and stay pending",
                   counted(pods, "running pod"))});
}

void preempt_above(int priority, Snapshot& snapshot) {
  std::vector<const Pod*> pods = pending_pods(snapshot.cluster);
  // The scheduler has already tried this for the cluster's own.
  std::erase_if(pods,
                [&](const Pod* pod) { return !PodMaker::made(*pod) || pod->shape->priority.value_or(0) <= priority; });
  if (!pods.empty()) preempt_for(pods, snapshot);
}

}  // namespace

void Readiness::note(const ScaleUpPlan& plan) {
  for (const Fitting& fitting : plan.fitting) served.insert(fitting.pod.uid);
  for (const Resize& resize : plan.resizes) {
    for (const PodRef& pod : resize.pods) served.insert(pod.uid);
  }
  for (const NoScaleUp& left : plan.unserved) {
    for (const PodRef& pod : left.pods) unserved.insert(pod.uid);
  }
}

bool Readiness::of(const Pod* pod, const Cluster& cluster) const {
  if (pod == nullptr) return false;
  if (!pod->node.empty() || !pod->nominated_node.empty() || served.contains(pod->uid.str())) return true;
  // No pass judges an expendable pod.
  return pod->unschedulable &&
         (cluster.is_expendable(*pod->shape) || (is_presumed && !unserved.contains(pod->uid.str())));
}

std::unique_ptr<PlayedController> PlayedController::make(WorkloadState state, PodMaker& maker, Snapshot& snapshot) {
  if (state.spec.owner.known_kind() == OwnerKind::StatefulSet)
    return std::make_unique<StatefulSetController>(std::move(state), maker, snapshot);
  return std::make_unique<ReplicaController>(std::move(state), maker, snapshot);
}

void play(std::span<const std::unique_ptr<PlayedController>> controllers, Snapshot& snapshot) {
  const std::optional<int> lowest = lowest_running_priority(snapshot.cluster);
  Readiness readiness;
  for (size_t work = 0;;) {
    bool has_acted = false;
    for (const auto& controller : controllers) has_acted = controller->step(readiness) || has_acted;
    if (lowest) preempt_above(*lowest, snapshot);
    if ((!has_acted && work > 0) || std::ranges::none_of(controllers, &PlayedController::is_waiting)) break;
    if (readiness.is_presumed) continue;
    readiness.note(snapshot.advance());
    work += 1 + snapshot.cluster.node_infos().size() + snapshot.cluster.waiting_pods().size();
    readiness.is_presumed = work > kMostStepWork;
  }
  note_expendable_pods(snapshot);
  if (readiness.is_presumed) {
    snapshot.findings.assumed.insert(
        {"Rollouts and StatefulSets", "they take too many steps to follow, so their last pods are planned together"});
  }
  for (const auto& controller : controllers) controller->report(snapshot.findings);
}

}  // namespace plimsoll
