// Jobs that are admitted as Kueue does it: each has no pods until its ProvisioningRequest is provisioned.
#pragma once

#include "test/sim/stage.h"
#include "test/sim/workloads.h"

namespace plimsoll::sim {

// Of every job's pods, so that room can be counted without packing.
constexpr int kJobCpus = 2;

// Null unless it is true.
const Json& true_condition(const Json& request, std::string_view type);
inline bool holds(const Json& request, std::string_view type) { return !true_condition(request, type).is_null(); }
inline int pods_asked_by(const Json& request) { return number(request["spec"]["podSets"].items().at(0)["count"]); }

// A job, its request, its template and its pods' ReplicaSet share a name.
class Jobs {
 public:
  Jobs(Stage& stage, Workloads& workloads);

  // Its booking then stands unused for `delay`.
  void submit(int pods, std::string_view class_name, Duration delay);
  void reconcile();
  size_t open() const { return jobs_.size(); }
  // Empty if every job has ended.
  std::string unsettled() const { return jobs_.empty() ? "" : jobs_.begin()->first + " has not run"; }

 private:
  struct Job {
    Duration delay{};
    Time admission = kNever;
    bool admitted = false;
    Time end = kNever;
  };

  // Says whether it has ended.
  bool advance(const std::string& name, Job& job);

  Stage& stage_;
  Workloads& workloads_;
  ApiServer& server_ = stage_.server;
  std::map<std::string, Job> jobs_;
  int serial_ = 0;
};

}  // namespace plimsoll::sim
