#include "scaling/up/refusal.h"

namespace plimsoll {

// Not fitting is told first, since lifting a limit would not help such a pod.
std::optional<Refusal> refusal_of(const GroupState& group, const SharedShape& shape, const Fitter& fitter,
                                  Simulation& simulation, const RemainingQuota& quota) {
  std::optional<Refusal> refusal = quota.refusal(group);
  if (!group.node_template || (refusal && refusal->obstacle == Obstacle::SetAside)) return refusal;
  const Simulation::Mark before = simulation.mark();
  const auto variants = quota.next_variants(group);
  const auto takes_it = [&](const NodeTemplate* variant) {
    const bool fits = !fitter.check(simulation.add_copy(variant->node_info()));
    simulation.rewind(before);
    return fits;
  };
  if (group.variants.are_several() && std::ranges::any_of(variants, takes_it)) return refusal;
  const NodeInfo& alone = group.node_template->node_info();
  const NodeInfo& info = fitter.depends_on_others() && fitter.fits_alone(alone) ? simulation.add_copy(alone) : alone;
  if (const auto rejection = fitter.check(info)) {
    refusal = {.group = group.id(),
               .why = sentence_for(*rejection, shape, group.node_template),
               .rule = rejection->rule,
               .subject = subject_of(*rejection, *shape, info)};
  }
  simulation.rewind(before);
  const auto suits = [&](const auto& variant) { return fitter.fits_alone(variant->node_info()); };
  const bool suits_a_zone = std::ranges::any_of(group.variants.usual, suits);
  if (suits_a_zone && variants.size() < group.variants.usual.size() && quota.may_grow(group)) {
    return Refusal{.group = group.id(),
                   .why =
                       "its next machine is not expected in a zone that suits the pod; it is tried again once the "
                       "machines on their way have arrived"};
  }
  if (refusal && !suits_a_zone && std::ranges::any_of(group.variants.hoped, suits))
    refusal->why = {"{}, unless a node that is bought to find out shows otherwise", refusal->why};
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
