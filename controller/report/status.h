// The `status` key of the status ConfigMap, in Cluster Autoscaler's shape.
#pragma once

#include "scaling/plan/plan.h"
#include "support/json.h"

namespace plimsoll {

class Status {
 public:
  void follow(const Plan& plan);

  // Goes up with every change other than the time.
  uint64_t version() const { return version_; }
  // Leaves out the groups if it would be longer than `limit` bytes.
  std::string render(Time now, size_t limit) const;
  // As Go prints a time.
  static std::string timestamp(Time now);

 private:
  struct Condition {
    std::string_view status;
    Time changed;
    bool operator==(const Condition&) const = default;
  };
  // Of the cluster, or of one group.
  struct Block {
    NodeCounts nodes;
    Condition health;
    Condition scale_up;
    Condition scale_down;
    int candidates = 0;
    int min_size = 0;
    int max_size = 0;
    int target = 0;
    BackOff back_off;
    bool operator==(const Block&) const = default;
  };

  template <typename T>
  void update(T& field, const T& value) {
    if (field != value) ++version_;
    field = value;
  }
  void update(Condition& condition, std::string_view status, Time now);
  void set_candidates(Block& block, int candidates, Time now);
  static Json to_json(const Block& block, const GroupId& group, Time now);

  Block cluster_;
  std::map<GroupId, Block> groups_;
  uint64_t version_ = 1;
};

}  // namespace plimsoll
