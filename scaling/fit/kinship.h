// Sorts pending pods into classes that the scheduler's rules treat alike, although their shapes differ.
//
// The pods of a StatefulSet or an indexed Job differ in labels that no rule reads, and in claims of their own that are
// on the same terms. As one class they cost a pass no more than a Deployment's pods do.
#pragma once

#include "scaling/state/simulation.h"

namespace plimsoll {

// For each of the pods' shapes that has kin, the first shape of its class.
absl::flat_hash_map<const PodShape*, const PodShape*> find_kin(std::span<const Pod* const> pods,
                                                               Simulation& simulation);

}  // namespace plimsoll
