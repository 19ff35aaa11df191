// The MachineDeployment controller: a rolling update with a surge of one and none unavailable.
#include "test/sim/machine_sets.h"

namespace plimsoll::sim {
namespace {

constexpr std::string_view kOutdated = "node.cluster.x-k8s.io/outdated-revision";

std::string version_of(const Json& object) { return object["spec"]["template"]["spec"]["version"].str(); }

class MachineDeployments final : public MachineSets {
 public:
  explicit MachineDeployments(Stage& stage) : MachineSets(stage, "MachineDeployment") {}

  bool has_caught_up(const std::string& group) override {
    return Machines::has_caught_up(group) &&
           std::ranges::all_of(sets_[group], [&](const std::string& name) { return is_observed(set(name)); });
  }

  bool is_rolling_out(const std::string& group) override {
    const std::string version = version_of(server_.get(resource_, group));
    return std::ranges::any_of(sets_[group], [&](const std::string& name) {
      return version_of(set(name)) != version && (replicas_of(set(name)) > 0 || !machines_of(name).empty());
    });
  }

  void set_paused(const std::string& group, bool paused) override {
    stage_.say("someone {} {}", paused ? "pauses" : "resumes", group);
    server_.change(resource_, group, [&](Json& object) { object.edit("spec").edit("paused") = paused; });
  }

  void disturb(const std::string& group) override {
    if (timeline_.chance(0.6)) {
      Machines::disturb(group);
      return;
    }
    stage_.say("someone starts a rollout of {}", group);
    stage_.count(Seen::Rollout);
    server_.change(resource_, group, [&](Json& object) {
      object.edit("spec").edit("template").edit("spec").edit("version") = fmt::format("v1.31.{}", ++revision_);
    });
  }

 protected:
  void create_group(const GroupSpec& group) override {
    server_.store(resource_, group_object(group));
    add_set(group.name, version_of(server_.get(resource_, group.name)), group.first_size);
  }

  void reconcile() override {
    MachineSets::reconcile();
    for (const auto& [group, spec] : groups_) {
      const Cached* wanted = cached(group);
      if (wanted == nullptr || timeline_.chance(0.3)) continue;
      if (wanted->paused) {
        follow(group, wanted->replicas);
      } else {
        if (version_of(set(sets_[group].back())) != wanted->version) add_set(group, wanted->version, 0);
        grow_newest(group, wanted->replicas);
        shrink_old(group, wanted->replicas);
      }
      int machines = 0;
      for (const std::string& name : sets_[group]) machines += static_cast<int>(machines_of(name).size());
      report(resource_, group, machines, count_ready(live(group)));
    }
  }

 private:
  const Json& set(const std::string& name) { return server_.get("machinesets", name); }

  void add_set(const std::string& group, const std::string& version, int replicas) {
    Json object = group_object(groups_.at(group));
    const std::string& name = sets_[group].emplace_back(fmt::format("{}-r{}", group, ++revision_));
    Json& metadata = object.edit("metadata");
    metadata.edit("name") = name;
    metadata.edit("labels") = Json::object({{"group", group}, {"cluster.x-k8s.io/deployment-name", group}});
    metadata.edit("annotations").edit("machinedeployment.clusters.x-k8s.io/revision") = std::to_string(revision_);
    metadata.edit("ownerReferences") =
        Json::Array{Json::object({{"kind", "MachineDeployment"}, {"name", group}, {"controller", true}})};
    object.edit("spec").edit("replicas") = replicas;
    object.edit("spec").edit("template").edit("spec").edit("version") = version;
    server_.store("machinesets", std::move(object));
  }

  void scale(const std::string& name, int replicas) {
    if (replicas == replicas_of(set(name))) return;
    stage_.say("set {} is scaled to {}", name, replicas);
    server_.change("machinesets", name, [&](Json& object) { object.edit("spec").edit("replicas") = replicas; });
  }

  int total_replicas(const std::string& group) {
    int total = 0;
    for (const std::string& name : sets_[group]) total += replicas_of(set(name));
    return total;
  }

  // A pause stops the rollout, but not scaling.
  void follow(const std::string& group, int replicas) {
    int surplus = total_replicas(group) - replicas;
    if (surplus < 0) {
      stage_.count(Seen::PausedGrowth);
      scale(sets_[group].back(), replicas_of(set(sets_[group].back())) - surplus);
    }
    for (const std::string& name : sets_[group]) {
      const int cut = std::clamp(surplus, 0, replicas_of(set(name)));
      scale(name, replicas_of(set(name)) - cut);
      surplus -= cut;
    }
  }

  void grow_newest(const std::string& group, int replicas) {
    int room = replicas + 1;
    for (const std::string& name : sets_[group])
      room -= std::max(replicas_of(set(name)), static_cast<int>(machines_of(name).size()));
    const std::string& newest = sets_[group].back();
    scale(newest, std::min(replicas, replicas_of(set(newest)) + std::max(room, 0)));
  }

  void shrink_old(const std::string& group, int replicas) {
    std::vector<std::string>& sets = sets_[group];
    if (sets.size() == 1) return;
    const int unavailable = std::max(0, replicas_of(set(sets.back())) - count_ready(machines_of(sets.back())));
    int spare = total_replicas(group) - replicas - unavailable;
    for (const std::string& name : std::vector(sets.begin(), sets.end() - 1)) {
      const int cut = std::clamp(spare, 0, replicas_of(set(name)));
      scale(name, replicas_of(set(name)) - cut);
      spare -= cut;
      for (const std::string& node : machines_of(name)) {
        if (!has_taint(server_.get("nodes", node), kOutdated))
          server_.change("nodes", node, [](Json& object) { add_taint(object, kOutdated, "PreferNoSchedule"); });
      }
      if (replicas_of(set(name)) > 0 || !machines_of(name).empty() || !is_observed(set(name))) continue;
      server_.erase("machinesets", name);
      std::erase(sets, name);
    }
  }

  std::map<std::string, std::vector<std::string>> sets_;  // By group, the oldest first.
  int revision_ = 0;
};

}  // namespace

std::unique_ptr<Fleet> make_machine_deployments(Stage& stage) { return std::make_unique<MachineDeployments>(stage); }

}  // namespace plimsoll::sim
