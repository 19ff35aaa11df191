// The server's ResourceQuota admission, for pods and for the claims that a StatefulSet makes with them.
#pragma once

#include <span>

#include "informers/pod_use.h"
#include "inspect/snapshot.h"
#include "kube/message.h"

namespace plimsoll {

// Throws kube::DecodeError for an amount that is not a quantity.
void check_quota(const kube::Value& quota);

class Quotas {
 public:
  Quotas(Snapshot& snapshot, kube::Overlay& objects) : snapshot_(snapshot), objects_(objects) {}

  // For a pod that exists. Those of a live cluster are read when a quota needs them.
  void note_pod(const Json& pod);
  // What an existing pod uses, as far as that is known.
  PodUse use_by(const Pod& pod);

  // Returns why the pod is refused, or else counts it and its new claims.
  std::string take(const ObjectKey& pod, const PodUse& use, std::span<const VolumeClaim> claims);
  void release(const ObjectKey& pod);

 private:
  struct Ceiling {
    std::string key;
    std::string text;
    int64_t hard = 0;
    int64_t used = 0;
  };
  struct Quota {
    const Json* object;
    Selector scopes;
    std::vector<Ceiling> ceilings;
  };

  std::vector<Quota>& quotas_of(const Symbol& ns);
  Quota read(const kube::Overlay::Object& object, const Symbol& ns);
  int64_t charge(const Quota& quota, std::string_view key, const PodUse* use,
                 std::span<const VolumeClaim> claims) const;

  Snapshot& snapshot_;
  kube::Overlay& objects_;
  std::map<Symbol, std::vector<Quota>> quotas_;
  std::map<Symbol, std::map<Symbol, PodUse>> uses_;  // By namespace and name.
};

}  // namespace plimsoll
