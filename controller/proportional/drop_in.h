// The loop that stands in for Cluster Proportional Autoscaler, with no permission beyond the ones that it has.
#pragma once

#include <mutex>

#include "controller/proportional/node_counter.h"
#include "controller/proportional/pace.h"
#include "controller/proportional/rule.h"

namespace plimsoll {

struct DropInSettings {
  RuleSettings rule;
  std::string node_selector;
  Json default_data;  // For a ConfigMap that is missing; null if none is to be created.
  Duration poll_period = 10s;
  int max_failures = 0;  // In a row. Zero means no limit.
};

// The outcome of the latest poll, for any thread.
class LastPoll {
 public:
  void set(Result<> outcome) {
    const std::scoped_lock lock(mutex_);
    outcome_ = std::move(outcome);
  }
  Result<> get() const {
    const std::scoped_lock lock(mutex_);
    return outcome_;
  }

 private:
  mutable std::mutex mutex_;
  Result<> outcome_ = fail(ErrorKind::Busy, "the nodes have not been listed yet");
};

class DropIn {
 public:
  DropIn(kube::Client& client, Metrics& metrics, LastPoll& last_poll, DropInSettings settings,
         std::function<void(const Error&)> on_fatal);

 private:
  Task<> run();
  Task<> warn_of_missing_permissions();
  Task<Result<>> poll();
  Task<Result<Json>> read_config_map();
  void publish(const Result<>& outcome);

  kube::Client& client_;
  Metrics& metrics_;
  LastPoll& last_poll_;
  DropInSettings settings_;
  std::function<void(const Error&)> on_fatal_;
  Pace pace_;
  NodeCounter nodes_;
  ProportionalRule rule_;
  std::string config_version_;
  bool has_formula_ = false;
  bool would_create_config_map_ = false;
  Scope scope_;
};

}  // namespace plimsoll
