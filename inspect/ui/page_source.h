// Answers the page's requests from a snapshot, which may be following a cluster. All of it runs on one thread.
//
// A plan is made only when a viewer asks, and then serves all viewers for a while.
#pragma once

#include "controller/history/history.h"
#include "inspect/live_reader.h"
#include "net/listener.h"

namespace plimsoll {

class PageSource {
 public:
  // For files, which never change.
  explicit PageSource(Snapshot& snapshot);
  PageSource(Snapshot& snapshot, LiveReader& reader, kube::Client& client);

  net::Routes routes();

 private:
  Task<> follow();
  void take_status(const Result<Json>& status);
  Snapshot& current();
  const History& history_since(Time since);
  net::Page cluster();
  net::Page node(const std::string& name);
  net::Page history(const net::Query& query);

  Snapshot& snapshot_;
  Record record_;  // As it was read. A plan writes to the snapshot's.
  LiveReader* reader_ = nullptr;
  kube::Client* client_ = nullptr;
  std::optional<std::vector<std::string>> first_flags_;  // The daemon's.
  std::string trouble_;                                  // With the cluster.
  HistoryReader history_reader_{snapshot_.settings.ns, snapshot_.settings.status_name};
  std::optional<History> history_;
  std::pair<uint64_t, Time> decoded_;  // Its revision, and where it starts.
  bool has_asked_for_history_ = false;
  std::string cluster_;
  Time cluster_expires_;
  Scope scope_;
};

}  // namespace plimsoll
