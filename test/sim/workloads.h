// The simulated ReplicaSet and disruption controllers, scheduler and kubelets.
#pragma once

#include "test/sim/devices.h"

namespace plimsoll::sim {

class Workloads {
 public:
  enum class Kind {
    Plain,
    Budgeted,
    Unevictable,
    Selective,    // Needs the label that reaches a node late.
    Tolerant,     // Of every taint, so that it comes back to a node that is being drained.
    Averse,       // To the label that people put on nodes.
    Debugging,    // Needs that label.
    Refused,      // By a plugin of the scheduler, everywhere.
    Claiming,     // Needs a device.
    Provisioned,  // Consumes the atomic request of its name.
    Checked,      // Consumes the check of its name.
    Lone,         // A Deployment's, which takes time to be ready.
    Pinned,       // The same, under `minAvailable: 1`.
  };

  Workloads(Timeline& timeline, ApiServer& server, Devices& devices);

  void add(const std::string& name, int cpus, Kind kind);
  void scale(const std::string& name, int replicas);
  // Scales it down to one pod on each node that has any.
  void thin_out(const std::string& name);
  void reconcile();
  int pending();

 private:
  struct App {
    int cpus = 0;
    Kind kind = Kind::Plain;

    bool is_deployed() const { return kind == Kind::Lone || kind == Kind::Pinned; }
  };

  void reconcile(const std::string& name, const App& app);
  std::vector<std::string> claim_pods(const std::string& name);
  void report_health(const std::string& name, const App& app);
  void set_ready(const std::string& pod_name, bool ready);
  void create_pod(const std::string& name, const App& app);
  void schedule(const std::string& pod_name);
  void bind(const std::string& pod_name);
  int disruptions_allowed(const std::string& app);

  Timeline& timeline_;
  ApiServer& server_;
  Devices& devices_;
  std::map<std::string, App> apps_;
  // Pods whose node has been chosen and whose binding is on its way.
  std::map<std::string, std::string> assumed_;
  int serial_ = 0;
  int64_t idle_at_ = 0;  // The server's version when there was last nothing to do.
};

}  // namespace plimsoll::sim
