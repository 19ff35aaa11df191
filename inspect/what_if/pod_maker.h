// Creates and deletes the pods of a what-if, as the API server would: through admission and the quotas.
#pragma once

#include "inspect/what_if/admission.h"
#include "inspect/what_if/quotas.h"

namespace plimsoll {

// What each pod of a template will be.
struct PodModel {
  Pod pod;
  PodShape shape;
  PodUse use;
  std::string refusal;  // Empty if admission lets it in.
};

class PodMaker {
 public:
  static constexpr int kMostPods = 200'000;

  // Call it once the snapshot has all other objects.
  PodMaker(Snapshot& snapshot, kube::Overlay& objects, Quotas& quotas);

  // From a pod, or a template. Throws kube::DecodeError.
  PodModel model_of(const kube::Value& source, const Symbol& ns, const Labels& more_labels = {});
  // The pod or template as admission leaves it.
  Json admitted(const Json& source, const Symbol& ns);
  // Says what is doubtful about a model of which pods will be made.
  void review(const Json& source, const PodModel& model, const std::string& title);
  // For more pods like one that exists.
  PodModel model_like(const Pod& pod);

  // Throws kube::DecodeError if so many more would pass the limit.
  void reserve(int pods);
  // The name and the first free number, counting from 0.
  std::string free_name(const ObjectKey& workload);
  // Returns why the pod is refused, if it is. The claims are a StatefulSet's templates, by name.
  std::string add(const PodModel& model, const std::string& name, const std::map<Symbol, VolumeClaim>& claims = {});
  void remove(const ObjectKey& pod);

  // The cluster's own pods that are not terminating, by shape.
  const std::map<SharedShape, std::vector<std::string>>& existing_in(const Symbol& ns) { return existing_[ns]; }
  static bool made(const Pod& pod) { return pod.uid.str().starts_with("what-if-"); }

 private:
  bool is_provisioned_anywhere(const Symbol& ns, const ClaimUse& use);
  void mark_waiting(Pod& pod) const;

  Snapshot& snapshot_;
  kube::Overlay& objects_;
  Quotas& quotas_;
  Admission admission_;
  std::map<Symbol, std::map<SharedShape, std::vector<std::string>>> existing_;
  std::map<ObjectKey, int> next_numbers_;
  int reserved_ = 0;
  int added_ = 0;
};

}  // namespace plimsoll
