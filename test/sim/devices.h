// The simulated device driver and claim controller, and the scheduler's allocator.
//
// Each node of one group has a few devices, and each pod that claims wants one, through a template.
#pragma once

#include "test/sim/fleet.h"

namespace plimsoll::sim {

// With two, a node that has one in use would never be light enough to drain.
constexpr int kDevicesPerNode = 3;

inline bool has_claim(const Json& pod) { return !pod["spec"]["resourceClaims"].is_null(); }
// Empty while it is not allocated.
std::string node_of_claim(const Json& claim);
std::string device_of_claim(const Json& claim);
// Those that its slice lists and no claim has.
std::vector<std::string> free_devices(ApiServer& server, const std::string& node);

// A claim has its pod's name, and a slice its node's.
class Devices {
 public:
  Devices(Stage& stage, Fleet& fleet);

  void on_join(const Vm& vm);
  void reconcile();

  void create_claim(const std::string& pod);
  void allocate(const std::string& pod, const std::string& node);
  void release(const std::string& pod);

 private:
  void publish(const std::string& node);

  Stage& stage_;
  Fleet& fleet_;
  ApiServer& server_ = stage_.server;
};

}  // namespace plimsoll::sim
