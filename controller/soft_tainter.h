// Carries out the plan's changes to the soft taint, a batch at a time.
#pragma once

#include <map>

#include "controller/node_marks.h"
#include "scaling/plan/plan.h"

namespace plimsoll {

struct SoftTaintSettings {
  int batch_size = 10;
  Duration batch_time = 3s;
};

class SoftTainter {
 public:
  SoftTainter(kube::Client& client, SoftTaintSettings settings, std::function<void()> on_done)
      : client_(client), settings_(settings), on_done_(std::move(on_done)) {}

  // Does nothing while a batch is running.
  void start(std::vector<SoftTaintChange> changes);
  void stop() { scope_.stop(); }

 private:
  static constexpr Duration kRefusalPause = 10min;

  Task<> apply(std::vector<SoftTaintChange> changes);
  Task<> remind();

  kube::Client& client_;
  SoftTaintSettings settings_;
  std::function<void()> on_done_;
  bool running_ = false;
  std::map<std::string, Time> refused_until_;  // By UID, so that such nodes do not fill every batch.
  Scope scope_;
};

}  // namespace plimsoll
