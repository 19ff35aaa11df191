// Tells whether a pod template has changed, which is what starts a rollout.
#pragma once

#include "scaling/model/pod.h"
#include "support/json.h"

namespace plimsoll {

// As the server would store them: its defaults, the order of keys and the spelling of a quantity make no difference.
bool is_same_template(const Json& a, const Json& b);

// For a pod whose template is not known: whether it may have come from one that makes `wanted`. Only what scheduling
// reads can be compared. If the template is the server's own, whatever the pod has beyond it is put down to admission.
bool may_come_from(const PodShape& pod, const PodShape& wanted, bool is_servers_own);

}  // namespace plimsoll
