#include "scaling/up/refusal.h"

namespace plimsoll {

// Not fitting is told first, since lifting a limit would not help such a pod.
std::optional<Refusal> refusal_of(const GroupView& view, const Fitter& fitter, Simulation& simulation,
                                  const Headroom& headroom) {
  const std::optional<Obstacle> obstacle = headroom.obstacle(view);
  std::optional<Refusal> refusal;
  if (obstacle) refusal = {view.group->id, *obstacle, headroom.describe(*obstacle, view)};
  if (!view.node_template || obstacle == Obstacle::SetAside) return refusal;
  const Simulation::Mark before = simulation.mark();
  const Host& alone = view.node_template->host();
  const Host& host = fitter.check_alone(alone) || !fitter.depends_on_others() ? alone : simulation.add_copy(alone);
  if (const Verdict verdict = fitter.check(host)) {
    refusal = {view.group->id, Obstacle::DoesNotFit, describe(*verdict, fitter.shape(), host), verdict->rule,
               subject_of(*verdict, fitter.shape(), host)};
  }
  simulation.rewind(before);
  return refusal;
}

}  // namespace plimsoll
