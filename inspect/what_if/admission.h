// What the API server's default admission does to a new pod, quotas apart.
//
// An object that a pod names and that is not found refuses the pod only if all of its kind are known. Otherwise it is
// taken to exist, with a warning, since files often leave such things out.
#pragma once

#include "inspect/snapshot.h"

namespace plimsoll {

class Admission {
 public:
  Admission(Snapshot& snapshot, kube::Overlay& objects) : snapshot_(snapshot), objects_(objects) {}

  // Completes the pod, which has its namespace. Returns why it would be refused, if so. Throws kube::DecodeError.
  std::string admit(Json& pod);
  // The part of that which a pod with a UID may still lack, if it was written by hand.
  std::string add_priority(Json& pod);
  // Notes the admission that cannot be predicted.
  void note_unknowns(const Json& pod);

 private:
  std::string add_runtime_class(Json& spec);
  std::string check_account(const Json& pod);
  const Json* default_priority_class();

  Snapshot& snapshot_;
  kube::Overlay& objects_;
};

}  // namespace plimsoll
