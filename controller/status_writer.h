// Writes the status ConfigMap: the status for people, and the record and the daemon's info under keys of their own.
#pragma once

#include "controller/daemon_info.h"
#include "controller/record_reader.h"
#include "controller/report/status.h"

namespace plimsoll {

class StatusWriter {
 public:
  // Nothing is written before the reader has seen what the ConfigMap holds.
  StatusWriter(kube::Client& client, RecordReader& reader, const Record& record, const Status& status, DaemonInfo& info,
               std::function<std::vector<Problem>()> problems);

  using Amendment = std::function<Result<>(Json& config_map)>;

  // Writes in the background, if anything has changed. From then on it also writes at each heartbeat.
  void save_soon();
  // With an amendment it writes whether or not anything else has changed.
  Task<Result<>> save(Amendment amend = nullptr);
  bool has_saved() const { return !saved_.empty(); }

 private:
  Task<> keep_saved();
  bool has_new_problems();
  Task<Result<>> write(const std::string& text, const Amendment& amend);

  kube::Client& client_;
  RecordReader& reader_;
  const Record& record_;
  const Status& status_;
  DaemonInfo& info_;
  std::function<std::vector<Problem>()> problems_;
  bool wanted_ = false;
  std::string saved_;
  std::string saved_info_;
  uint64_t saved_status_ = 0;
  Time heartbeat_ = kNever;
  Json object_;  // As last written; null when it must be read first.
  std::string problem_;
  Signal wanted_signal_{client_.executor()};
  Turns writes_{client_.executor()};
  Scope scope_;
};

}  // namespace plimsoll
