// Fills a snapshot from where a question's flags point: a cluster, files, or both. Nothing here can write.
#pragma once

#include "cmd/question.h"
#include "controller/history/history.h"
#include "inspect/live_reader.h"

namespace plimsoll {

// A cluster that answers, and what its daemon says of itself.
struct Visit {
  QuestionOptions options;  // With the daemon's settings.
  Presence daemon;
  std::unique_ptr<Connection> connection;  // To the workload cluster alone. Its loop is not running.
};

// Says on standard error if no daemon is alive.
Result<Visit> visit_cluster(const QuestionOptions& options);
// With a provider, which has not been started.
Result<std::unique_ptr<Connection>> open_for_reading(QuestionOptions options);
// Says on standard error which parts cannot be read.
Result<History> load_history(const Visit& visit, Time since);

// A cluster that has been read once. Its snapshot follows it whenever the connection's loop runs again.
struct LiveCluster {
  std::unique_ptr<Connection> connection;
  std::unique_ptr<Snapshot> snapshot;
  std::unique_ptr<LiveReader> reader;
  Result<> outcome;

  static Result<std::unique_ptr<LiveCluster>> read(const Visit& visit);
};

// The visit is null if no cluster is to be read. One of the files may then be a snapshot.
Result<std::unique_ptr<Snapshot>> load_snapshot(const QuestionOptions& options, const Visit* visit);

}  // namespace plimsoll
