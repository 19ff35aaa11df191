// What happens to nodes' labels and taints once they exist: agents finish their start-up, and people meddle.
#pragma once

#include "test/sim/fleet.h"

namespace plimsoll::sim {

class NodeChanges {
 public:
  explicit NodeChanges(Stage& stage, Fleet& fleet);

  // No flag or spec tells of the agents' taint and label.
  void on_join(const Vm& vm);
  // Labels or taints one node, or all that a group has.
  void meddle(const std::string& group);
  void label_by_hand(const std::string& node, bool leaves_sign);
  // As on the real server, whoever writes the taints next owns them all.
  static void on_client_write(const Json& before, Json& after);

 private:
  bool record_knows(const std::string& group);

  Stage& stage_;
  Fleet& fleet_;
  Timeline& timeline_ = stage_.timeline;
  ApiServer& server_ = stage_.server;
  bool has_mesh_;
  bool has_labeller_;
};

}  // namespace plimsoll::sim
