#include "scaling/pass.h"

#include "scaling/batch/quota_room.h"
#include "scaling/consolidation/audit.h"
#include "scaling/consolidation/consolidation.h"
#include "scaling/down/leftovers.h"
#include "scaling/down/scale_down.h"
#include "scaling/groups/allowance.h"
#include "scaling/groups/failures.h"
#include "scaling/groups/record_times.h"
#include "scaling/plan/summary.h"
#include "scaling/question.h"
#include "scaling/up/scale_up.h"
#include "scaling/up/steering.h"

namespace plimsoll {

Plan plan_pass(Cluster& cluster, Record& record, const PassInputs& inputs, const ScalingSettings& settings) {
  Deadline deadline(inputs.now);
  Plan plan{.made = inputs.now, .backlog = inputs.backlog};
  const int64_t work_before = cluster.work.done();

  correct_impossible_times(record, inputs.groups, settings, inputs.now);
  GroupStates states = observe_groups(cluster, record, inputs, settings.groups, deadline);
  const Holds holds(inputs.pauses, settings.schedules, deadline);
  plan.pauses = holds.pauses_in_force();
  plan.pause_fault = inputs.pauses.fault;
  plan.resumed = clear_back_offs(states, inputs.pauses, record);
  decide_allowances(states, holds, deadline);
  const Pass pass{cluster, states, inputs, settings, deadline, plan.backlog};
  plan.mismatches = std::move(states.mismatches);
  inputs.on_phase_end(PassPhase::Observe);

  if (inputs.caches_live) {
    adopt_interrupted_surges(states, cluster, settings.scale_down, record, inputs.now);
    plan.leftovers = find_leftovers(states, settings.scale_down);
    plan.stranded_pods = find_stranded_pods(pass);
  }
  plan.failures = plan_failures(states, settings.back_off, inputs.caches_live, deadline);
  decide_allowances(states, holds, deadline);  // A failure starts a back-off.

  DemandList demand = collect_demand(pass, record);
  HeldRoom held;
  plan.scale_up = plan_scale_up(pass, demand, record.pods, held);
  for (const Resize& resize : plan.scale_up.resizes) states.find(resize.group)->resize = &resize;
  plan.steering = plan_steering(pass, plan.scale_up);
  inputs.on_phase_end(PassPhase::ScaleUp);

  if (inputs.judges_nodes) {
    const ConsolidationProgress progress = follow_consolidation(pass, record);
    plan.scale_down = plan_scale_down(pass, progress.retiring, held, record);
    plan.consolidation = plan_consolidation(pass, progress, *plan.scale_down, record);
    plan.consolidation.results = close_audits(pass, record.consolidation);
    inputs.on_phase_end(PassPhase::ScaleDown);
  }
  plan.soft_taints = plan_soft_taints(pass, plan.scale_down);

  summarise_groups(pass, plan);
  if (inputs.question) answer_question(*inputs.question, pass, plan);
  plan.quotas = measure_quotas(cluster, settings.limits.gpu_label);
  plan.work = cluster.work.done() - work_before;
  plan.wake = deadline.earliest();
  return plan;
}

}  // namespace plimsoll
