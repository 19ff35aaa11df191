// The simulated machine controller and cloud. A Machine and its Node share a name.
#pragma once

#include "test/sim/objects.h"

namespace plimsoll::sim {

class Machines {
 public:
  Machines(Timeline& timeline, ApiServer& server) : timeline_(timeline), server_(server) {}

  double failure_rate = 0;  // Of new machines: half of these fail for good, and half never join.
  // Hears that the controller is about to remove a machine because its group has too many.
  std::function<void(const Json& machine)> on_surplus;

  void add_group(const std::string& name, int cpus, int min, int max, int replicas);
  void reconcile();
  void set_ready(const std::string& node, bool ready);

 private:
  void reconcile(const std::string& group);
  void create(const Json& group);
  void join(const std::string& name, const std::string& cpus);
  void finish_deleting(const std::string& name);

  Timeline& timeline_;
  ApiServer& server_;
  int serial_ = 0;
};

}  // namespace plimsoll::sim
