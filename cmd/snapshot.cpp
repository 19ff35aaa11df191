#include "cmd/answers.h"
#include "cmd/sources.h"
#include "inspect/live_objects.h"
#include "inspect/snapshot_file/snapshot_file.h"

namespace plimsoll {

Result<int> run_snapshot(const QuestionOptions& options) {
  const Result<Visit> visit = visit_cluster(options);
  if (!visit) return failure_of(visit);
  const Result<std::unique_ptr<LiveCluster>> read = LiveCluster::read(*visit);
  if (!read) return failure_of(read);
  LiveCluster& live = **read;
  // On the visit's connection, where no watch would go on changing the snapshot.
  const kube::ListObjects list = list_and_wait(visit->connection->workload, *visit->connection->loop, options.timeout);
  const auto write = [](std::string_view text) { std::fwrite(text.data(), 1, text.size(), stdout); };
  const Result<> written =
      write_snapshot(*live.snapshot, live.reader->buffers(), visit->options.cloud.group_defaults, list, write);
  if (!written) return failure_of(written);
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0)
    return invalid("the snapshot could not be written whole; check the room where it goes");
  return 0;
}

}  // namespace plimsoll
