// What a pod says about getting its replacement before it is evicted.
#pragma once

#include "support/symbol.h"
#include "support/time.h"

namespace plimsoll {

constexpr std::string_view kSurgeChoiceAnnotation = "plimsoll.io/surge-before-evict";
constexpr std::string_view kSurgeMarkAnnotation = "plimsoll.io/surge";
inline const Symbol kTemplateHashLabel = "pod-template-hash";
// It holds the hash meanwhile, so that kubectl can find the pod and put the label back.
inline const Symbol kDetachedLabel = "plimsoll.io/detached";

// Written with the removal of the pod's hash label. It has all that it takes to go on with the move, or to undo it.
struct SurgeMark {
  Symbol replica_set;
  std::string replica_set_uid;
  Symbol hash;
  int awaits = 1;  // Ready pods of that ReplicaSet on nodes that stay.
  Time deadline;

  static std::optional<SurgeMark> parse(std::string_view annotation);
  std::string str() const;
  bool operator==(const SurgeMark&) const = default;
};

struct SurgeAnnotations {
  std::optional<bool> wanted;
  std::optional<SurgeMark> mark;
  Symbol fault;  // In words that follow the pod's name.

  bool operator==(const SurgeAnnotations&) const = default;
};

}  // namespace plimsoll
