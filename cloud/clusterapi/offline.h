// Node groups from objects in files, by the rules that the provider applies to those on a server.
#pragma once

#include <array>

#include "cloud/clusterapi/catalogue.h"

namespace plimsoll::clusterapi {

class OfflineGroups {
 public:
  explicit OfflineGroups(const Settings& settings);
  OfflineGroups(const OfflineGroups&) = delete;
  OfflineGroups& operator=(const OfflineGroups&) = delete;

  // Returns false for a kind that is not read. Throws kube::DecodeError.
  bool put(const Json& object);

  std::vector<Group> groups(Time now);

 private:
  Templates::Answer look_up(const Scalable& scalable) const;

  // Cluster API's own dialect, and OpenShift's.
  std::array<Settings, 2> settings_;
  std::vector<Catalogue> catalogues_;
  std::map<std::pair<std::string, ObjectKey>, MachineTemplate> templates_;  // By kind and name.
};

}  // namespace plimsoll::clusterapi
