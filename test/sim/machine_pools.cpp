// The MachinePool controller and its provider, which picks the instances to remove and need not honour a mark.
#include "test/sim/machines.h"

namespace plimsoll::sim {
namespace {

class MachinePools final : public Machines {
 public:
  explicit MachinePools(Stage& stage) : Machines(stage, "MachinePool") {}

  bool ignores_marks(const std::string& group) override { return deaf_.contains(group); }

  void disturb(const std::string& group) override {
    if (timeline_.chance(0.5)) {
      Machines::disturb(group);
      return;
    }
    stage_.say("the infrastructure of {} is not ready for a while", group);
    frozen_until_[group] = stage_.now() + 30s + timeline_.up_to(150s);
  }

  // The operator upgrades the provider, and then lifts the stop as the log asks.
  void mend() override {
    deaf_.clear();
    for (const auto& [group, spec] : groups_) {
      server_.change(resource_, group, [&](Json& pool) {
        pool.edit("metadata").edit("annotations").edit("plimsoll.io/resume-scale-down") = format_time(stage_.now());
      });
    }
  }

 protected:
  void create_group(const GroupSpec& group) override {
    Json pool = group_object(group);
    pool.edit("spec").erase("selector");
    server_.store(resource_, std::move(pool));
    if (timeline_.chance(0.55)) deaf_.insert(group.name);
  }

  // Its Machine is made when the pool next lists its instances.
  void on_launch(const Vm& /*vm*/) override {}

  void reconcile() override {
    reconcile_machines();
    for (const auto& [group, spec] : groups_) {
      if (cached(group) == nullptr) continue;
      resize(group, cached(group)->replicas);
      const bool ready = stage_.now() >= frozen_until_[group];
      set_infrastructure_ready(group, ready);
      if (ready) {
        list_instances(group);
        report(resource_, group, static_cast<int>(live(group).size()), count_ready(live(group)));
      } else {
        const Json& pool = server_.get(resource_, group);
        const int listed = static_cast<int>(pool["spec"]["providerIDList"].items().size());
        if (listed < std::ssize(live(group))) stage_.count(Seen::ShortListing);
        report(resource_, group, listed, static_cast<int>(pool["status"]["readyReplicas"].integer().value_or(0)));
      }
    }
  }

 private:
  // The cloud counts only the instances that are not being terminated.
  void resize(const std::string& group, int replicas) {
    std::vector<std::string> names = live(group);
    for (auto size = std::ssize(names); size < replicas; ++size) launch(group, group, draw_fate(group));
    if (std::ssize(names) <= replicas) return;
    const bool listens = !deaf_.contains(group);
    std::ranges::stable_sort(names, std::greater(), [&](const std::string& name) {
      return std::tuple(listens && is_marked(server_.get("machines", name)), !vms_.at(name).has_node(),
                        pods_on(server_, name).size());
    });
    names.resize(names.size() - static_cast<size_t>(replicas));
    for (const std::string& name : names) remove_surplus(name, listens);
  }

  void set_infrastructure_ready(const std::string& group, bool ready) {
    if (server_.get(resource_, group)["status"]["initialization"]["infrastructureProvisioned"].boolean() == ready)
      return;
    server_.change(resource_, group, [&](Json& pool) {
      Json& status = pool.edit("status");
      status.edit("initialization").edit("infrastructureProvisioned") = ready;
      status.edit("deprecated").edit("v1beta1").edit("conditions") =
          Json::Array{Json::object({{"type", "InfrastructureReady"}, {"status", ready ? "True" : "False"}})};
    });
  }

  void list_instances(const std::string& group) {
    Json::Array ids;
    for (const std::string& name : live(group)) {
      if (server_.get("machines", name).is_null()) create_machine(vms_.at(name), "MachinePool");
      ids.emplace_back("sim:///" + name);
    }
    const auto same = [](const Json& a, const Json& b) { return a.text() == b.text(); };
    if (std::ranges::equal(ids, server_.get(resource_, group)["spec"]["providerIDList"].items(), same)) return;
    server_.change(resource_, group, [&](Json& pool) { pool.edit("spec").edit("providerIDList") = ids; });
  }

  std::set<std::string> deaf_;
  std::map<std::string, Time> frozen_until_;
};

}  // namespace

std::unique_ptr<Fleet> make_machine_pools(Stage& stage) { return std::make_unique<MachinePools>(stage); }

}  // namespace plimsoll::sim
