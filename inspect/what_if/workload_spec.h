// How many pods a workload wants, and how its controller replaces them, in terms that are the same for every kind.
#pragma once

#include "inspect/snapshot.h"
#include "kube/message.h"

namespace plimsoll {

struct WorkloadSpec {
  enum class Update { Never, Recreate, Rolling };

  std::string title;
  ObjectKey key;
  Owner owner;                  // As its pods name it, without the hash or the time that the real name ends in.
  std::optional<int> replicas;  // Absent if they stay as they are.
  Update update = Update::Never;
  Json max_surge;  // Each is a number or a percentage.
  Json max_unavailable;

  // A StatefulSet's.
  bool is_ordered = false;
  int first_ordinal = 0;
  int partition = 0;
};

// Notes why a workload runs nothing. Throws kube::DecodeError.
WorkloadSpec read_workload_spec(const kube::Overlay::Object& object, Findings& findings);

// The HorizontalPodAutoscalers and KEDA's ScaledObjects act only after some seconds, and pods beyond their maximum have
// bought nodes by then.
struct AutoscaledReplicas {
  int at_first = 0;
  int in_the_end = 0;
};
AutoscaledReplicas autoscaled_replicas(const Json& workload, int replicas, kube::Overlay& objects, Findings& findings);

// For an autoscaler's scaleTargetRef. KEDA's may leave the kind out.
bool is_target_kind(const Json& target, const kube::Kind& kind);

enum class Rounding { Down, Up };
// A number as it is, or a percentage of the total. Null counts as 0. Throws kube::DecodeError.
int scaled(const Json& amount, int total, Rounding rounding);

}  // namespace plimsoll
