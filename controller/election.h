// Leader election on the Lease that upstream uses, so that the two never act together during a rolling update.
//
// No two clocks are compared. A standby takes the Lease once it has seen it unchanged for the lease duration. The
// leader writes only until the renew deadline, which is shorter, counted from before its last renewal left.
//
// Give it a client with an executor and a transport of its own: renewal must wait on neither the planner nor the
// rate limit.
#pragma once

#include <atomic>

#include "kube/client.h"

namespace plimsoll {

struct ElectionSettings {
  bool enabled = true;
  std::string ns;
  std::string name = "cluster-autoscaler";
  std::string identity;
  Duration lease_duration = 15s;
  Duration renew_deadline = 10s;
  Duration retry_period = 2s;
};

class Election {
 public:
  // All are called on the election's executor, the first two at most once.
  struct Listener {
    std::function<void()> on_elected;
    std::function<void()> on_lost;
    std::function<bool()> is_stuck;  // The Lease is not renewed for a leader that does no work.
  };

  Election(kube::Client& client, ElectionSettings settings, Listener listener);

  // Whether it is safe to write now. Any thread may ask.
  bool holds() const { return client_.executor().now() < safe_until_.load(); }

  // Stops campaigning, and frees the Lease if it is ours so that a standby need not wait for it to expire.
  Task<> resign();

 private:
  Task<> campaign();
  Task<Result<>> acquire_or_renew();
  Task<Result<>> read();
  Task<Result<>> claim();
  bool is_ours() const { return lease_["spec"]["holderIdentity"].text() == settings_.identity; }

  kube::Client& client_;
  ElectionSettings settings_;
  Listener listener_;
  std::string path_;
  Json lease_;  // As last seen; null if there is none.
  Time changed_;
  std::atomic<Time> safe_until_ = Time();
  Scope scope_;
};

}  // namespace plimsoll
