#include "controller/pod_restorer.h"

#include "controller/pod_marks.h"

namespace plimsoll {

void PodRestorer::start(std::span<const PodRef> pods) {
  std::erase_if(failures_, [&](const auto& entry) { return std::ranges::count(pods, entry.first, &PodRef::uid) == 0; });
  for (const PodRef& pod : pods) {
    if (under_way_.insert(pod.uid).second) scope_.spawn(restore(pod));
  }
}

Task<> PodRestorer::restore(PodRef pod) {
  const Result<bool> changed = co_await reattach_pod(wiring_.client, pod, wiring_.may_evict);
  const int failures = changed ? 0 : ++failures_[pod.uid];
  const bool is_routine = changed ? !*changed : changed.error().kind == ErrorKind::Conflict && failures < 3;
  if (!is_routine) wiring_.reporter.reattached(pod, changed ? Result<>() : failure_of(changed));
  // After a success, this is time for the cache to show it.
  co_await sleep_for(wiring_.client.executor(), changed ? 1s : growing_pause(failures, 1, 250ms, 1min));
  under_way_.erase(pod.uid);
  wiring_.on_done();
}

}  // namespace plimsoll
