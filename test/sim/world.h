// The kinds of cluster that a seed can pick, and the node groups in them.
#pragma once

#include <array>
#include <string>

namespace plimsoll::sim {

enum class World { MachineSets, MachineDeployments, MachinePools, OpenShift, InstancePools, NodePools, Grpc };

inline constexpr std::array kWorldNames{"MachineSets",        "MachineDeployments", "MachinePools", "OpenShift",
                                        "OCI instance pools", "OKE node pools",     "external gRPC"};

inline bool is_oci(World world) { return world == World::InstancePools || world == World::NodePools; }
inline bool has_machines(World world) { return !is_oci(world) && world != World::Grpc; }

struct GroupSpec {
  std::string name;
  int cpus = 0;
  int min = 0;
  int max = 0;
  int first_size = 0;
  int devices = 0;  // On each node, offered through a slice.
};

// What a seed has beside plain pods.
struct Loads {
  bool claims = false;
  bool requests = false;
  bool controls = false;  // Pauses, windows and a limit on evictions.
  bool surges = false;
  bool steering = false;
};

inline std::string ocid(const std::string& type, const std::string& name) {
  return "ocid1." + type + ".oc1.phx." + name;
}
inline std::string name_in_ocid(const std::string& id) { return id.substr(id.rfind('.') + 1); }
inline std::string pool_ocid(World world, const std::string& group) {
  return ocid(world == World::NodePools ? "nodepool" : "instancepool", group);
}

}  // namespace plimsoll::sim
