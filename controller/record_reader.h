// Reads the record that an earlier leader left in the status ConfigMap.
//
// Without the ConfigMap the autoscaler still works; what it has learned then lasts only as long as the process.
#pragma once

#include "kube/client.h"
#include "scaling/model/record.h"

namespace plimsoll {

constexpr std::string_view kRecordKey = "plimsoll-record";
constexpr std::string_view kWithoutRecord =
    "learned node sizes, back-offs and unneeded timers last only as long as this process";

class RecordReader {
 public:
  RecordReader(kube::Client& client, std::string ns, std::string name, bool enabled, Record& record)
      : ns(std::move(ns)), name(std::move(name)), client_(client), enabled_(enabled), record_(record) {}

  // Of the ConfigMap.
  const std::string ns;
  const std::string name;

  // Reads in the background, until it succeeds. What arrives after wait_briefly() is merged into the record.
  void start();
  // A pass without the record could repeat a known mistake, so this waits for it, but only for a few seconds.
  Task<> wait_briefly();
  Task<> wait_until_read();
  // It has been read, and holds no record of a later release.
  bool may_overwrite() const { return enabled_ && loaded_; }
  // Waiting will not change that: it is switched off, of a later release, or refused to this account.
  bool is_unavailable() const { return !enabled_ || refused_; }

 private:
  Task<> load();
  void take_stored(std::string_view text);

  kube::Client& client_;
  bool enabled_;
  Record& record_;
  bool loaded_ = false;
  bool refused_ = false;
  bool in_use_ = false;
  Signal read_again_{client_.executor()};
  Signal was_read_{client_.executor()};
  Scope scope_;
};

}  // namespace plimsoll
