// Writes the status ConfigMap: the status for people, and the record under a key of its own.
//
// Without the ConfigMap the autoscaler still works; what it has learned then lasts only as long as the process.
#pragma once

#include "controller/report/status.h"
#include "kube/client.h"
#include "scaling/model/record.h"

namespace plimsoll {

class RecordStore {
 public:
  RecordStore(kube::Client& client, std::string ns, std::string name, bool enabled);

  Record& record() { return record_; }
  Status& status() { return status_; }

  // Reads in the background, until it succeeds. Nothing is written before that.
  void start_loading();
  // A pass without the record could repeat a known mistake, so this waits for it, but only for a few seconds.
  Task<> wait_for_record();
  // It still loads.
  void stop_writing() { read_only_ = true; }

  // Writes in the background, if anything has changed. From then on it also writes every few minutes.
  void save_soon();
  Task<> save();

 private:
  Task<> load();
  Task<> keep_saved();
  Task<Result<>> write(std::string text);
  Task<Result<>> write_once(const std::string& text);
  void take_stored(const Json& config_map);

  kube::Client& client_;
  std::string ns_;
  std::string name_;
  bool enabled_;
  bool read_only_ = false;
  bool loaded_ = false;
  bool refused_ = false;
  bool in_use_ = false;
  bool wanted_ = false;
  Record record_;
  Status status_;
  std::string saved_;
  uint64_t saved_status_ = 0;
  Time heartbeat_ = kNever;
  Json object_;  // As last written; null when it must be read first.
  std::string problem_;
  Signal wanted_signal_;
  Signal read_again_;
  Signal was_read_;
  Turns writes_;
  Scope scope_;
};

}  // namespace plimsoll
