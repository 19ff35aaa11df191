// The history as its readers see it: each decision in order of time, with the result that was written later.
//
// An entry is a JSON object with a `time`, a `kind` and a `summary`. It may have a `group`, a `node`, `pods`, a `cause`
// and fields of its kind, which docs/history.md lists. So an entry of a kind that came later can still be shown.
#pragma once

#include "controller/history/blocks.h"
#include "kube/client.h"

namespace plimsoll {

enum class HistoryKind {
  Order,
  Removal,
  Cancellation,
  Decrease,
  Consolidation,
  Failure,
  BackOff,
  BackOffsCleared,
  Pause,
  Resume,
  ResizedByOthers,
  NodeLeft,
  Leader,
  Result,  // Of the entry whose `id` it has. Readers find it there, as `result`.
  Sample,  // The cluster's size and cost, which is no decision.
};

std::string_view name_of(HistoryKind kind);
inline bool is_of_kind(const Json& entry, HistoryKind kind) { return entry["kind"].text() == name_of(kind); }
Json new_history_entry(HistoryKind kind, Time time, std::string_view summary);
Time time_of_entry(const Json& entry);

struct History {
  std::vector<Json> entries;
  std::vector<Json> samples;          // With the last one from before the time that was asked for, if it was at hand.
  Time begins = kNever;               // The oldest that is stored, whatever was asked for.
  std::vector<std::string> warnings;  // Of the parts that could not be read.
};

// From the ConfigMaps that hold it, in any order.
History decode_history(std::span<const Json> config_maps, Time since);
// Keeps a copy of the ConfigMaps that hold the history.
class HistoryReader {
 public:
  HistoryReader(std::string ns, std::string status_name) : ns_(std::move(ns)), status_name_(std::move(status_name)) {}

  // After the first time, it reads only those that may have changed. It fails only if the server does not answer.
  Task<Result<>> update(kube::Client& client);
  History decode(Time since) const;
  // It changes whenever the history does.
  uint64_t revision() const { return revision_; }

 private:
  // Returns whether it has changed. The status ConfigMap comes after the slots.
  Task<Result<bool>> read(kube::Client& client, int place);

  std::string ns_;
  std::string status_name_;
  std::vector<Json> config_maps_;
  std::string refused_;
  uint64_t revision_ = 0;
};

}  // namespace plimsoll
