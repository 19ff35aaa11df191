// Fills a snapshot through the daemon's own watches and provider. It writes nothing.
#pragma once

#include "cloud/provider.h"
#include "controller/batch/batch_watch.h"
#include "controller/batch/buffer_reader.h"
#include "controller/pause_watch.h"
#include "controller/priority_watch.h"
#include "controller/record_reader.h"
#include "informers/cluster_watch.h"
#include "inspect/snapshot.h"

namespace plimsoll {

class LiveReader {
 public:
  // on_end is called once. To keep the snapshot as it is, stop the executor then.
  LiveReader(kube::Client& workload, Provider& provider, Snapshot& snapshot, Duration timeout,
             std::function<void(Result<>)> on_end);

  // While the executor runs, the cluster follows its watches. This brings the rest up to date, all but the record.
  void refresh();
  bool is_live() const { return watch_.health().live && provider_.health().live; }
  const BufferSources& buffers() const { return batch_sources_.buffers; }

 private:
  Task<> run(Time limit);
  bool has_read_all();
  void end(Result<> outcome);

  kube::Client& workload_;
  Executor& executor_;
  Provider& provider_;
  Snapshot& snapshot_;
  std::function<void(Result<>)> on_end_;
  ClusterWatch watch_;
  BatchSources batch_sources_;
  BatchWatch batch_watch_;
  BufferReader buffer_reader_;
  PauseWatch pauses_;
  std::optional<PriorityWatch> priorities_;
  RecordReader record_reader_;
  WriteLog write_log_{snapshot_.record};
  Events events_;
  std::set<std::string> warnings_;
  Scope scope_;
};

}  // namespace plimsoll
