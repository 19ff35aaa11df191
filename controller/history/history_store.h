// Writes the history to the cluster in the background, a few seconds after each entry.
//
// Where the role allows, it fills a ring of ConfigMaps, and the oldest makes way. Otherwise it uses what room the
// status ConfigMap has. A full block is compressed once, so a write costs the main thread about a millisecond however
// much is stored.
#pragma once

#include "controller/history/history.h"
#include "controller/status_writer.h"

namespace plimsoll {

class HistoryStore {
 public:
  HistoryStore(kube::Client& client, const RecordReader& names, StatusWriter& status);

  // `on_found` is given what the last leader wrote in its last hours.
  void start(std::function<void(const History&)> on_found);
  void append(const Json& entry);
  Task<> flush();
  // Absent unless entries are being lost.
  const std::optional<Problem>& problem() const { return problem_; }

 private:
  Task<> keep_stored(std::function<void(const History&)> on_found);
  Task<> recall(std::function<void(const History&)> on_found);
  // A new, empty one if there is none.
  Task<Result<Json>> read(std::string name);
  Task<Result<>> choose_place();
  Task<Result<>> write(const std::vector<HistoryBlock>& blocks);
  Task<Result<>> write_to_ring(const std::vector<HistoryBlock>& blocks, int64_t first_turn);

  kube::Client& client_;
  std::string ns_;
  std::string status_name_;
  StatusWriter& status_;
  std::vector<HistoryBlock> unsaved_;  // The last is still being filled, and may have been saved as it is.
  bool is_dirty_ = false;
  std::optional<int64_t> turn_;  // In the ring. Absent while the status ConfigMap is used.
  Time next_choice_;
  size_t written_bytes_ = 0;
  std::optional<Problem> problem_;
  Signal appended_;
  Turns writes_;
  Scope scope_;
};

}  // namespace plimsoll
