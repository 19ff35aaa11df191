#include "scaling/question.h"

#include "scaling/down/eviction_rules.h"
#include "scaling/up/refusal.h"

namespace plimsoll {

void answer_question(const Question& question, const Pass& pass, Plan& plan) {
  for (const Pod* resident : question.node != nullptr ? question.node->pods : std::vector<const Pod*>()) {
    PodRuling ruling = rule_on(*resident, pass.cluster, pass.settings.scale_down.eviction, pass.deadline);
    if (ruling.fate == PodFate::Surges) {
      Sentence note{"pod {} gets its replacement first", PodRef::of(*resident)};
      plan.surge_notes.push_back(std::move(note));
    }
    if (!ruling.no_surge.empty()) plan.surge_notes.push_back(std::move(ruling.no_surge));
    if (!ruling.reason.empty()) plan.holding_pods.push_back(std::move(ruling.reason));
  }
  const Pod* pod = question.pod;
  Simulation simulation(pass.cluster);
  const NodeInfo* home = pod != nullptr ? pass.cluster.node_info(pod->node) : nullptr;
  if (home != nullptr && std::ranges::count(home->pods, pod) > 0) simulation.unplace(*pod, *home);
  if (home != nullptr) simulation.release_claims(*pod);
  const RemainingQuota quota(pass.cluster, pass.states, pass.settings.limits, 0);
  for (size_t i = 0; i < plan.groups.size(); ++i) {
    const GroupState& group = pass.states.groups[i];
    plan.groups[i].refusal = pod != nullptr
                                 ? refusal_of(group, pod->shape, Fitter(*pod->shape, simulation), simulation, quota)
                                 : quota.refusal(group);
  }
}

}  // namespace plimsoll
