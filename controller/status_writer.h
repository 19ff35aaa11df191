// Writes the status ConfigMap: the status for people, and the record under a key of its own.
#pragma once

#include "controller/record_reader.h"
#include "controller/report/status.h"

namespace plimsoll {

class StatusWriter {
 public:
  // Nothing is written before the reader has seen what the ConfigMap holds.
  StatusWriter(kube::Client& client, RecordReader& reader, const Record& record, const Status& status);

  // Writes in the background, if anything has changed. From then on it also writes every few minutes.
  void save_soon();
  Task<> save();

 private:
  Task<> keep_saved();
  Task<Result<>> write(const std::string& text);

  kube::Client& client_;
  RecordReader& reader_;
  const Record& record_;
  const Status& status_;
  bool wanted_ = false;
  std::string saved_;
  uint64_t saved_status_ = 0;
  Time heartbeat_ = kNever;
  Json object_;  // As last written; null when it must be read first.
  std::string problem_;
  Signal wanted_signal_{client_.executor()};
  Turns writes_{client_.executor()};
  Scope scope_;
};

}  // namespace plimsoll
