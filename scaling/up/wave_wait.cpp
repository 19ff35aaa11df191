#include "scaling/up/wave_wait.h"

namespace plimsoll {

WaveWait::WaveWait(const Pass& pass, PodRecords& pods)
    : pass_(pass), pods_(pods), is_filling_(std::ranges::any_of(pass.states.groups, &GroupState::awaits_nodes)) {
  for (const Resize* resize : pass.inputs.resizing) {
    if (!resize->wave) continue;
    for (const PodRef& pod : resize->pods) being_ordered_.insert(pod.uid);
    being_ordered_.insert(resize->wave->bystanders.begin(), resize->wave->bystanders.end());
  }
}

bool WaveWait::must_wait(const Pod& pod) {
  if (being_ordered_.contains(pod.uid.str())) return true;
  const auto found = pods_.find(pod.uid);
  if (found == pods_.end() || found->second.wave_until == Time()) return false;
  const GroupState* seller = pass_.states.find(found->second.group);
  const bool has_failed = seller != nullptr && seller->record->back_off_at(pass_.inputs.now) != nullptr;
  if (is_filling_ && !has_failed && !pass_.deadline.passed(found->second.wave_until)) return true;
  found->second.wave_until = {};
  return false;
}

int WaveWait::waves_of(const Pod& pod) const {
  const auto found = pods_.find(pod.uid);
  return found != pods_.end() ? found->second.waves : 0;
}

bool WaveWait::is_in_wave(const Pod& pod) const {
  const auto found = pods_.find(pod.uid);
  return being_ordered_.contains(pod.uid.str()) ||
         (found != pods_.end() && found->second.wave_until > pass_.inputs.now);
}

void WaveWait::resume(const Pod& pod) {
  if (being_ordered_.contains(pod.uid.str())) return;
  PodRecord& entry = pods_[pod.uid];
  if (entry.waves > 0) return;
  entry.waves = 1;
  entry.wave_until = pass_.inputs.now + pass_.settings.scale_up.max_wave_wait;
}

}  // namespace plimsoll
