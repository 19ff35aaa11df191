// Turns a count of nodes and cores into replicas, by Cluster Proportional Autoscaler's "linear" or "ladder" parameters.
#pragma once

#include <variant>

#include "scaling/proportional/census.h"
#include "support/json.h"

namespace plimsoll {

struct Linear {
  double cores_per_replica = 0;  // Zero means that the ratio is not used.
  double nodes_per_replica = 0;
  int min = 1;
  int max = 0;  // Zero means no limit.
  bool prevent_single_point_failure = false;

  bool operator==(const Linear&) const = default;
};

struct Ladder {
  struct Step {
    int threshold = 0;
    int replicas = 0;
    bool operator==(const Step&) const = default;
  };

  // By threshold.
  std::vector<Step> cores;
  std::vector<Step> nodes;

  bool operator==(const Ladder&) const = default;
};

struct Formula {
  std::variant<Linear, Ladder> mode;
  bool counts_unschedulable = false;
  std::vector<std::string> unknown_fields;  // They are ignored, but may be misspellings.

  // From a ConfigMap's data. An error names the field and its value.
  static Result<Formula> parse(const Json& data);

  const Headcount& counted(const Census& census) const {
    return counts_unschedulable ? census.total : census.schedulable;
  }
  int replicas(const Census& census) const;
  // Whether each further node asks for a whole further replica. If each replica takes a node, that never ends.
  bool feeds_on_itself(const Census& census) const;

  bool operator==(const Formula&) const = default;
};

}  // namespace plimsoll
