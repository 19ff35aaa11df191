// What `plan` and `explain` say of ProvisioningRequests, CapacityBuffers and CapacityQuotas.
#pragma once

#include "inspect/explain.h"

namespace plimsoll {

// One object for each, with its kind, namespace, name, verdict and reason, and the figures of its kind.
Json::Array batch_answers(const Plan& plan, const Cluster& cluster);
// "ProvisioningRequest default/train".
std::string batch_title(const Json& answer);

// The pods of requests and buffers that get no room, by the holder's title.
std::map<std::string, int64_t> unserved_placeholders(const ScaleUpPlan& plan);

// Null unless the word, written as for kubectl, is one of the three kinds.
const char* as_batch_kind(std::string_view written);
Result<std::string> explain_batch_object(Snapshot& snapshot, std::string_view kind, std::string_view name,
                                         ExplainAs form);

}  // namespace plimsoll
