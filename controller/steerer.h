// Carries out a SteeringPlan: holds new nodes, and lets them go once their pods' nominations stand.
//
// Each node that opens makes the scheduler try all pending pods, and clear the nominations of those that fail. So nodes
// go in a few rounds, and a round's nominations are written once the round before has been filled. A release has a
// deadline, after which the remaining nodes go without any.
#pragma once

#include "controller/node_marks.h"
#include "controller/pod_hints.h"
#include "scaling/state/cluster.h"

namespace plimsoll {

class Steerer {
 public:
  Steerer(kube::Client& client, const Cluster& cluster, std::function<void()> on_done)
      : client_(client), cluster_(cluster), on_done_(std::move(on_done)) {}

  // False for a while after the server has refused a nomination.
  bool is_allowed() const { return client_.executor().now() >= refused_until_; }
  Task<> check_permission();
  void start(const SteeringPlan& plan);
  // Lets go of all that is held or hinted.
  Task<> stop();

 private:
  struct Turn {
    Time next;
    Duration wait{};
  };

  bool try_take_turn(const std::string& uid);
  Task<> wake_later();
  Task<> hold(NodeRef node);
  Task<> release(std::vector<SteeringPlan::Release> releases, std::vector<PodRef> hinted);
  Task<> play_round(std::vector<SteeringPlan::Release> releases, Time deadline);
  int64_t count_pending(std::span<const Hint> hints) const;
  Task<> nominate(std::vector<Hint> hints, Time deadline);
  Task<> let_go(NodeRef node);
  Task<> take_back(std::vector<PodRef> pods);
  void note_refusal(const Error& error);

  kube::Client& client_;
  const Cluster& cluster_;
  std::function<void()> on_done_;
  std::map<std::string, NodeRef> holding_;  // By UID: those that the cache may not show as held yet.
  std::vector<PodRef> nominated_;           // By the release that is under way.
  std::map<std::string, Turn> turns_;       // By the UID of a node or pod.
  bool has_led_ = false;
  bool is_releasing_ = false;
  bool will_wake_ = false;
  Time refused_until_;
  Scope scope_;
};

}  // namespace plimsoll
