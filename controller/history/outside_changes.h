// Notices the sizes that someone else has changed, and the nodes that have left without being removed by us.
//
// A change of size is ours if we asked for that number, or if it is a fall that our removals account for. In doubt it
// is taken for ours, so that nobody is blamed wrongly.
#pragma once

#include <absl/container/flat_hash_map.h>

#include "controller/history/history.h"
#include "scaling/pass_inputs.h"

namespace plimsoll {

class OutsideChanges {
 public:
  // After each pass. It looks at a group's machines only if its size has changed.
  std::vector<Json> find_resizes(const PassInputs& inputs, const Plan& plan);
  std::vector<Json> find_departures(const Cluster& cluster, std::span<const Group> groups, Time now);
  void note_removed(const Symbol& node);

 private:
  struct SeenGroup {
    int target = 0;
    bool was_in_service = false;
    std::map<int, Time> asked;        // The numbers, and until when each may yet show.
    std::map<Symbol, Time> removing;  // The same for instances.
  };
  struct SeenNode {
    GroupId group;
    std::string uid;
    bool is_removed = false;
  };

  static bool is_our_doing(SeenGroup& seen, const Group& group);
  void note_requests(const Plan& plan);

  std::map<GroupId, SeenGroup> groups_;
  absl::flat_hash_map<Symbol, SeenNode> nodes_;
};

}  // namespace plimsoll
