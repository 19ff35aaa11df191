#include "scaling/up/refusal.h"

namespace plimsoll {

// Not fitting is told first, since lifting a limit would not help such a pod.
std::optional<Refusal> refusal_of(const GroupState& group, const Fitter& fitter, Simulation& simulation,
                                  const RemainingQuota& quota) {
  const std::optional<Obstacle> obstacle = quota.obstacle(group);
  std::optional<Refusal> refusal;
  if (obstacle) refusal = {group.id(), *obstacle, quota.describe(*obstacle, group)};
  if (!group.node_template || obstacle == Obstacle::SetAside) return refusal;
  const Simulation::Mark before = simulation.mark();
  const NodeInfo& alone = group.node_template->node_info();
  const NodeInfo& info = !fitter.fits_alone(alone) || !fitter.depends_on_others() ? alone : simulation.add_copy(alone);
  if (const auto rejection = fitter.check(info)) {
    refusal = {group.id(), Obstacle::DoesNotFit, describe(*rejection, fitter.shape(), info), rejection->rule,
               subject_of(*rejection, fitter.shape(), info)};
  }
  simulation.rewind(before);
  return refusal;
}

}  // namespace plimsoll
