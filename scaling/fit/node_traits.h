// The rules that read only the node itself, so that no other pod can change their answer.
#pragma once

#include "scaling/fit/rejection.h"

namespace plimsoll {

std::optional<Rejection> check_cordon(const PodShape& shape, const Node& node);
std::optional<Rejection> check_taints(const PodShape& shape, const Node& node);
std::optional<Rejection> check_node_affinity(const PodShape& shape, const Node& node);
std::optional<Rejection> check_declared_features(const PodShape& shape, const Node& node);

}  // namespace plimsoll
