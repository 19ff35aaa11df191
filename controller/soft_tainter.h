// Keeps the soft taint on exactly the unneeded nodes, so that the scheduler prefers the others.
#pragma once

#include <map>

#include "controller/node_marks.h"
#include "scaling/groups/group_states.h"

namespace plimsoll {

struct SoftTaintSettings {
  int batch_size = 10;
  Duration batch_time = 3s;
};

class SoftTainter {
 public:
  SoftTainter(kube::Client& client, SoftTaintSettings settings, std::function<void()> on_done)
      : client_(client), settings_(settings), on_done_(std::move(on_done)) {}

  // Starts one batch of changes, unless one is running.
  void follow(const GroupStates& states, std::span<const Node* const> unneeded);
  void stop() { scope_.stop(); }

 private:
  struct Change {
    Symbol name;
    std::string uid;
    NodeMark mark;
  };

  Task<> apply(std::vector<Change> changes);

  kube::Client& client_;
  SoftTaintSettings settings_;
  std::function<void()> on_done_;
  bool running_ = false;
  std::map<std::string, Time> refused_until_;  // By UID, so that such nodes do not fill every batch.
  Scope scope_;
};

}  // namespace plimsoll
