// Two pods on a node may not listen on the same host port.
#pragma once

#include "scaling/fit/rejection.h"

namespace plimsoll {

const HostPort* first_taken_port(const PodShape& shape, const NodeInfo& info);
std::optional<Rejection> check_ports(const PodShape& shape, const NodeInfo& info);

}  // namespace plimsoll
