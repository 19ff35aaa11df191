// What a pass makes of each ProvisioningRequest, CapacityBuffer and CapacityQuota.
#pragma once

#include "scaling/model/storage.h"
#include "scaling/plan/reasons.h"

namespace plimsoll {

// An object for which room is held with pods that do not exist.
struct HolderRef {
  enum class Kind { Request, Buffer };

  Kind kind{};
  ObjectKey key;
  std::string uid;

  const char* kind_name() const { return kind == Kind::Request ? "ProvisioningRequest" : "CapacityBuffer"; }
  std::string str() const { return fmt::format("{} {}/{}", kind_name(), key.ns, key.name); }
};

// Each request that is ours and not closed has one.
struct RequestVerdict {
  enum class State {
    Found,            // Every pod fits nodes that are ready, so it is to be marked as provisioned.
    AwaitingNodes,    // Every pod fits once the nodes that are ordered, in this pass or before, are ready.
    NoCapacity,       // It is looked at again in each pass.
    Refused,          // The same, for a check that is not to be retried.
    TemplateMissing,  // From the cache, which may be behind. It may be provisioned already.
    Expired,          // It was not provisioned in seven days.
    Booked,
    BookingConsumed,
    BookingExpired,
  };

  HolderRef request;
  State state{};
  Sentence why;  // It changes only when the facts do, so it can be a condition's message.
  int64_t pods = 0;
  int awaited_nodes = 0;
  Symbol missing_template;
};

struct BufferVerdict {
  HolderRef buffer;
  int ready = 0;     // Its pods that fit nodes which exist,
  int awaited = 0;   // those that fit nodes which are ordered,
  int unserved = 0;  // and the rest.
  Sentence why;      // For the rest.
};

struct QuotaUse {
  Symbol name;
  std::map<Symbol, int64_t> used;  // By the nodes that exist, for each of its limits, in the same units.
};

// The part of a resize that is for one holder.
struct HeldShare {
  HolderRef holder;
  std::vector<std::pair<std::string, int>> slots;  // For each of its pods, the UID and the slot as in PodRecord.
};

}  // namespace plimsoll
