#include "inspect/what_if/daemons.h"

#include <algorithm>

#include "informers/decoders.h"
#include "inspect/layout.h"
#include "inspect/what_if/kinds.h"
#include "inspect/what_if/pod_template.h"
#include "inspect/what_if/preemption.h"
#include "inspect/what_if/workload_spec.h"
#include "scaling/fit/node_ports.h"
#include "scaling/fit/node_resources.h"
#include "scaling/groups/node_template.h"

namespace plimsoll {
namespace {

bool is_own(const Pod& pod, const DaemonSet& daemon_set) {
  const PodShape& shape = *pod.shape;
  return shape.ns == daemon_set.ns && shape.controller.name == daemon_set.name &&
         shape.controller.known_kind() == OwnerKind::DaemonSet;
}

class DaemonRollout {
 public:
  DaemonRollout(const kube::Overlay::Object& object, PodMaker& maker, Snapshot& snapshot)
      : object_(object), maker_(maker), snapshot_(snapshot), title_(title_of(object.applied)) {
    const Json& source = object.applied["spec"]["template"];
    if (source.is_null()) throw kube::DecodeError("it has no spec.template");
    daemon_set_ = decode_daemon_set(kube::Value(object.applied));
    kube::Value(object.applied).for_field("spec", 0, [&](const kube::Value& spec) {
      spec.for_field("template", 0, [&](const kube::Value& value) { model_ = maker.model_of(value, daemon_set_.ns); });
    });
    if (!is_unchanged()) {
      Json admitted = object.applied;
      admitted.edit("spec").edit("template") = maker.admitted(source, daemon_set_.ns);
      daemon_set_ = decode_daemon_set(kube::Value(admitted));
      ++daemon_set_.generation;
    }
    model_.shape = daemon_set_.pod;
  }

  void run() {
    const ObjectKey key{daemon_set_.ns, daemon_set_.name};
    if (is_unchanged()) return;
    maker_.review(object_.applied["spec"]["template"], model_, title_);
    // If its pods are refused, new nodes run none either.
    snapshot_.cluster.daemon_sets.erase(key);
    if (model_.refusal.empty()) snapshot_.cluster.daemon_sets.put(key, daemon_set_);
    snapshot_.new_daemon_sets.push_back(key);
    std::vector<Symbol> nodes;
    for (const auto& [name, info] : snapshot_.cluster.node_infos()) {
      if (info.present) nodes.push_back(name);
    }
    const Json& strategy = object_.applied["spec"]["updateStrategy"];
    const auto count = static_cast<int>(nodes.size());
    most_stuck_ = std::max({scaled(strategy["rollingUpdate"]["maxUnavailable"], count, Rounding::Up),
                            scaled(strategy["rollingUpdate"]["maxSurge"], count, Rounding::Up), 1});
    surges_ = scaled(strategy["rollingUpdate"]["maxSurge"], count, Rounding::Up) > 0;
    if (strategy["type"].text() == "OnDelete") most_stuck_ = 0;
    find_waiting_pods();
    for (const Symbol& node : nodes) visit(*snapshot_.cluster.node_info(node));
    if (refused_.pods > 0 || !model_.refusal.empty()) {
      snapshot_.findings.refused.push_back(
          {title_, refused_.pods, refused_.pods > 0 ? refused_.reason : model_.refusal});
    }
    if (kept_ > 0) {
      snapshot_.findings.left_out.insert(
          {title_, fmt::format("its old pod stays on {}, since {}", counted(kept_, "node"),
                               most_stuck_ == 0 ? "its update strategy is OnDelete" : "the rollout gets stuck")});
    }
  }

 private:
  bool is_unchanged() const {
    return !object_.existing.is_null() &&
           is_same_template(object_.existing["spec"]["template"], object_.applied["spec"]["template"]);
  }

  const Pod* own_pod_on(const NodeInfo& info) const {
    for (const auto* pods : {&info.pods, &info.expendable_pods}) {
      for (const Pod* pod : *pods) {
        if (is_own(*pod, daemon_set_)) return pod;
      }
    }
    const auto waiting = waiting_.find(info.node.name);
    return waiting != waiting_.end() ? snapshot_.cluster.pod({daemon_set_.ns, waiting->second}) : nullptr;
  }

  // Each is pinned to its node by name.
  void find_waiting_pods() {
    for (const Pod* pod : snapshot_.cluster.waiting_pods()) {
      const NodeTerms& terms = pod->shape->nodes.affinity;
      if (!is_own(*pod, daemon_set_) || !terms || terms->empty()) continue;
      for (const Requirement& pin : terms->front().name) {
        for (const Symbol& node : pin.values) waiting_[node] = pod->name.view();
      }
    }
  }

  void visit(const NodeInfo& info) {
    const Pod* own = own_pod_on(info);
    const std::optional<ObjectKey> old = own != nullptr ? std::optional(own->key()) : std::nullopt;
    if (!daemon_set_.runs_on(info.node)) {
      // A taint that only keeps new pods away leaves a running one alone.
      if (old && !daemon_set_.pod.nodes.allows(info.node)) maker_.remove(*old);
      return;
    }
    if (old && object_.existing.is_null() && may_come_from(*own->shape, daemon_set_.pod, false)) return;
    if (old && stuck_ >= most_stuck_) {
      ++kept_;
      return;
    }
    if (old && !surges_) maker_.remove(*old);
    const bool has_started = try_start_on(info);
    if (old && surges_ && has_started) maker_.remove(*old);
    if (old && !has_started) ++stuck_;
  }

  bool try_start_on(const NodeInfo& info) {
    std::vector<ObjectKey> victims;
    std::string why;
    {
      Simulation simulation(snapshot_.cluster);
      const Fitter fitter(model_.shape, simulation);
      const auto found = find_victims(fitter, simulation, info);
      for (const Pod* pod : found.value_or(std::vector<const Pod*>())) victims.push_back(pod->key());
      if (const auto rejection = found ? std::nullopt : fitter.check(info))
        why = describe(*rejection, model_.shape, info);
    }
    PodModel model = model_;
    model.pod.node = why.empty() ? info.node.name : Symbol();
    model.pod.unschedulable = !why.empty();
    const std::string name = maker_.free_name({daemon_set_.ns, daemon_set_.name});
    if (std::string refusal = maker_.add(model, name); !refusal.empty()) {
      ++refused_.pods;
      refused_.reason = std::move(refusal);
      return false;
    }
    for (const ObjectKey& victim : victims) displace(victim, "is preempted by " + title_, snapshot_);
    if (why.empty()) return true;
    snapshot_.stranded.push_back(
        {{NoScaleUpReason::BelongsToNode, {"it does not fit node {}: {}", info.node.name, why}},
         {PodRef::of(*snapshot_.cluster.pod({daemon_set_.ns, name}))}});
    return false;
  }

  const kube::Overlay::Object& object_;
  PodMaker& maker_;
  Snapshot& snapshot_;
  const std::string title_;
  DaemonSet daemon_set_;
  PodModel model_;
  std::map<Symbol, Symbol> waiting_;  // By node.
  bool surges_ = false;
  int most_stuck_ = 1;
  int stuck_ = 0;
  size_t kept_ = 0;
  Findings::Refused refused_;
};

// Empty if the pod is not meant for such a node, or runs there.
std::string why_not_on(const NodeInfo& next, const DaemonSet& daemon_set) {
  const auto is_its_pod = [&](const Pod* pod) { return is_own(*pod, daemon_set); };
  if (!daemon_set.runs_on(next.node) || std::ranges::any_of(next.pods, is_its_pod) ||
      std::ranges::any_of(next.expendable_pods, is_its_pod))
    return {};
  std::optional<Rejection> rejection = check_resources(daemon_set.pod, next);
  if (!rejection) rejection = check_ports(daemon_set.pod, next);
  return rejection ? describe(*rejection, daemon_set.pod, next) : "its running pods request more than is free there";
}

}  // namespace

void roll_out_daemon_set(const kube::Overlay::Object& object, PodMaker& maker, Snapshot& snapshot) {
  DaemonRollout(object, maker, snapshot).run();
}

void add_stranded_daemons(const Snapshot& snapshot, Plan& plan) {
  std::vector<NoScaleUp>& unserved = plan.scale_up.unserved;
  std::set<std::string> told;
  for (const NoScaleUp& stranded : snapshot.stranded) told.insert(unserved.emplace_back(stranded).pods.front().uid);
  std::erase_if(plan.scale_up.skipped, [&](const NoScaleUp& each) { return told.contains(each.pods.front().uid); });

  for (const ObjectKey& key : snapshot.new_daemon_sets) {
    const DaemonSet* daemon_set = snapshot.cluster.daemon_sets.find(key);
    int number = 0;
    for (const GroupSummary& group : plan.groups) {
      if (daemon_set == nullptr || group.to <= group.from || !group.node_template) continue;
      const std::string why = why_not_on(group.node_template->node_info(), *daemon_set);
      if (why.empty()) continue;
      NoScaleUp& stranded = unserved.emplace_back(
          NoScaleUp{{NoScaleUpReason::BelongsToNode, {"it does not fit a new node of {}: {}", group.id, why}}});
      for (int size = group.from; size < group.to; ++size)
        stranded.pods.push_back({key.ns, fmt::format("{}-new-{}", key.name, number++), "", key.name});
    }
  }
}

}  // namespace plimsoll
