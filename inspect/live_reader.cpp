#include "inspect/live_reader.h"

#include <algorithm>

#include "scaling/batch/buffer_sizes.h"
#include "support/log.h"

namespace plimsoll {

LiveReader::LiveReader(kube::Client& workload, Provider& provider, Snapshot& snapshot, Duration timeout,
                       std::function<void(Result<>)> on_end)
    : workload_(workload),
      executor_(workload.executor()),
      provider_(provider),
      snapshot_(snapshot),
      on_end_(std::move(on_end)),
      watch_(workload, snapshot.cluster, [] {}),
      batch_watch_(workload, snapshot.cluster, batch_sources_, snapshot.settings.batch, [] {}),
      buffer_reader_(workload, snapshot.cluster, batch_sources_.buffers, false, [] {}),
      pauses_(workload, snapshot.settings.ns, [] {}),
      record_reader_(workload, snapshot.settings.ns, snapshot.settings.status_name, snapshot.settings.write_status,
                     snapshot.record),
      events_(workload, std::nullopt, false) {
  watch_.start(ClusterKind::Use::ForDraining);
  if (snapshot.settings.scale_down.eviction.surges) watch_.start(ClusterKind::Use::ForSurges);
  events_.mute();
  if (std::ranges::count(snapshot.settings.scale_up.expanders, Expander::Priority) > 0)
    priorities_.emplace(workload, snapshot.settings.ns, [] {});
  provider.start({[] {}, [this](const Error& error) { end(Failure(error)); }, &write_log_});
  record_reader_.start();
  scope_.spawn(run(executor_.now() + timeout));
}

// What has been read may call for more: pods for their groups, and buffers for their targets.
bool LiveReader::has_read_all() {
  batch_watch_.follow_gangs();
  if (!provider_.health().settled || !watch_.health().settled || !batch_watch_.health().settled ||
      !pauses_.health().settled || (priorities_ && !priorities_->settled()))
    return false;
  if (snapshot_.settings.batch.resolves_buffers) buffer_reader_.follow();
  return buffer_reader_.has_tried_all();
}

Task<> LiveReader::run(Time limit) {
  while (!has_read_all()) {
    const std::string problem = watch_.problem().empty() ? provider_.why_unreachable() : watch_.problem();
    if (!problem.empty() || executor_.now() >= limit) {
      end(invalid("{}", problem.empty() ? "the cluster could not be read within --timeout" : problem));
      co_return;
    }
    co_await sleep_for(executor_, 20ms);
    provider_.warm_up();
  }
  co_await record_reader_.wait_briefly();
  refresh();
  end({});
}

void LiveReader::refresh() {
  std::ignore = has_read_all();
  if (priorities_) snapshot_.priorities = priorities_->read(events_);
  snapshot_.pauses = pauses_.pauses();
  snapshot_.settings.limits.gpu_label = provider_.gpu_label();
  snapshot_.cluster.knows_budgets = watch_.knows_budgets();
  for (const auto& [key, size] :
       size_buffers(batch_sources_.buffers, snapshot_.settings.batch, snapshot_.cluster.batch)) {
    if (!size.why.empty() && warnings_.insert(fmt::format("{}/{} {}", key.ns, key.name, size.why)).second)
      log::warning("CapacityBuffer {}/{} in the cluster: {}", key.ns, key.name, size.why);
  }
  provider_.refresh();
  snapshot_.groups = provider_.groups_for(workload_);
  snapshot_.now = workload_.server_time();
}

void LiveReader::end(Result<> outcome) {
  if (on_end_) std::exchange(on_end_, nullptr)(std::move(outcome));
}

}  // namespace plimsoll
