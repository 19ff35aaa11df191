// The stored form of pauses: a ConfigMap that `plimsoll pause`, kubectl and GitOps tools all write.
#pragma once

#include "scaling/model/controls.h"
#include "support/json.h"

namespace plimsoll {

constexpr std::string_view kPauseConfigMap = "plimsoll-pause";
constexpr size_t kMostPauses = 200;
constexpr size_t kLongestPauseReason = 300;

// Whatever is not understood becomes the fault, and the entries that are still hold.
Pauses decode_pauses(const Json& config_map);
// The ConfigMap's data.
Json encode_pauses(const Pauses& pauses);

}  // namespace plimsoll
