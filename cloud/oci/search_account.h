// Tells why discovery has found no pool: what a rule asks for, and what each pool in its compartment lacks.
#pragma once

#include "cloud/oci/settings.h"

namespace plimsoll::oci {

// Whole sentences, of a bounded length. `pools` is null if they could not be listed.
std::string account_of(const DiscoveryRule& rule, const Json::Array* pools);

}  // namespace plimsoll::oci
