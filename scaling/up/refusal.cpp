#include "scaling/up/refusal.h"

namespace plimsoll {

// Not fitting is told first, since lifting a limit would not help such a pod.
std::optional<Refusal> refusal_of(const GroupState& group, const SharedShape& shape, const Fitter& fitter,
                                  Simulation& simulation, const RemainingQuota& quota) {
  std::optional<Refusal> refusal = quota.refusal(group);
  if (!group.node_template || (refusal && refusal->obstacle == Obstacle::SetAside)) return refusal;
  const Simulation::Mark before = simulation.mark();
  const NodeInfo& alone = group.node_template->node_info();
  const NodeInfo& info = fitter.depends_on_others() && fitter.fits_alone(alone) ? simulation.add_copy(alone) : alone;
  if (const auto rejection = fitter.check(info)) {
    refusal = {.group = group.id(),
               .why = sentence_for(*rejection, shape, group.node_template),
               .rule = rejection->rule,
               .subject = subject_of(*rejection, *shape, info)};
  }
  simulation.rewind(before);
  return refusal;
}

Sentence sentence_for(Rejection rejection, SharedShape shape, std::shared_ptr<const NodeTemplate> node_template) {
  return Sentence([rejection, subject = rejection.subject != nullptr ? *rejection.subject : Symbol(),
                   shape = std::move(shape), node = std::move(node_template)] {
    const NodeInfo none;
    return describe({rejection.rule, rejection.wording, &subject}, *shape, node ? node->node_info() : none);
  });
}

}  // namespace plimsoll
