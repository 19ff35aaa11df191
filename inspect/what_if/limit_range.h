// The server's LimitRanger: it gives containers their default requests and limits, and refuses pods out of bounds.
#pragma once

#include "kube/message.h"

namespace plimsoll {

// Throws kube::DecodeError for an amount that is not a quantity.
void check_limit_range(const kube::Value& range);

// Before any range is asked, a limit stands for a request that is missing.
void default_requests_to_limits(Json& spec);
void add_range_defaults(const Json& range, Json& spec);

// These say why the server would refuse the pod, and are empty if it would not.
std::string why_out_of_range(const Json& range, const Json& spec);
std::string why_requests_exceed_limits(const Json& spec);

}  // namespace plimsoll
