// The daemon's part in requests, buffers, quotas and gangs: it fills Cluster::batch before a pass, and writes the
// verdicts back after it.
#pragma once

#include "controller/batch/batch_watch.h"
#include "controller/batch/batch_writes.h"
#include "controller/batch/buffer_reader.h"
#include "controller/settings.h"
#include "kube/permission.h"

namespace plimsoll {

class BatchController {
 public:
  BatchController(kube::Client& client, Cluster& cluster, const AutoscalerSettings& settings,
                  const std::function<void()>& on_change);

  void note_change() { watch_.follow_gangs(); }
  CacheHealth health() const { return watch_.health(); }
  // False while a buffer may hold room that is not known yet.
  bool knows_buffers() const;
  std::vector<kube::Permission> needed_permissions() const;

  // Call it just before each pass. The sizes last until the caches next change.
  const BufferSizes& prepare();
  // What differs from the plan, of what the caches hold. Nothing final is said on the word of a cache that is down.
  std::vector<WantedWrite> writes_for(const Plan& plan, bool caches_live) const;
  void start(std::vector<WantedWrite> writes) { writer_.want(std::move(writes)); }
  void stop();

 private:
  std::optional<WantedWrite> write_for(const RequestVerdict& verdict, const BatchKind& kind, bool caches_live) const;
  void add_buffer_writes(const ObjectKey& key, const BufferSize& size, const BatchKind& kind,
                         std::vector<WantedWrite>& writes) const;
  Result<StoredPod> store_pod(const ObjectKey& key, const PodSample& sample, const BatchKind& kind,
                              std::vector<WantedWrite>& writes) const;

  kube::Client& client_;
  Cluster& cluster_;
  BatchSettings settings_;
  bool is_dry_run_;
  BatchSources sources_;
  BufferSizes sizes_;
  BatchWatch watch_;
  BufferReader reader_;
  PacedWriter writer_;
};

}  // namespace plimsoll
