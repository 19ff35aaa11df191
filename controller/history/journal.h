// Makes the history: an entry for each decision as it is carried out, and one for its result.
//
// Whatever must be looked for, such as whether an order's pods run, is looked for between passes, about once a second
// and only while something has changed or is awaited.
#pragma once

#include "cloud/provider.h"
#include "controller/history/open_orders.h"
#include "controller/history/outside_changes.h"

namespace plimsoll {

class Journal {
 public:
  struct Wiring {
    kube::Client& client;
    const Cluster& cluster;
    const Provider& provider;
    std::function<void(const Json& entry)> store;
  };

  explicit Journal(Wiring wiring) : wiring_(std::move(wiring)), changed_(wiring_.client.executor()) {}

  // Nothing is noted before this, as in a standby or a dry run.
  void open(const std::string& identity, const std::string& release);
  void close();
  // Takes over what the last leader left without a result.
  void inherit(const History& history);
  // Before the plan is carried out.
  void follow(const PassInputs& inputs, const Plan& plan);

  void note(HistoryKind kind, const GroupId& group, std::string_view summary);
  void ordered(const Resize& resize, bool is_certain);
  void cancelled(const Cancellation& cancellation);
  void began_removal(const Removal& removal);
  // The failure is why the node stays.
  void ended_removal(const Removal& removal, const Result<>& outcome);

 private:
  struct Sample {
    int nodes = 0;
    int64_t pending = 0;
    double cost = 0;
    bool operator==(const Sample&) const = default;
  };

  void write(const Json& entry);
  void note_back_offs(const Plan& plan);
  Task<> keep_looking();
  void look();
  void write_sample();
  Time now() const { return wiring_.client.server_time(); }

  Wiring wiring_;
  std::optional<std::string> identity_;  // While it is open.
  std::map<GroupId, Price> prices_;
  std::optional<std::map<GroupId, Time>> back_offs_;  // When each began.
  std::set<std::string> begun_;                       // The removals that have an entry, by their node's UID.
  std::vector<Json> inherited_removals_;
  OpenOrders orders_;
  OutsideChanges outside_;
  Sample sample_;
  int64_t most_pending_ = 0;  // Since the last sample that was written.
  std::optional<Sample> written_sample_;
  Time next_sample_;
  bool has_changed_ = false;
  Signal changed_;
  Scope scope_;
};

}  // namespace plimsoll
