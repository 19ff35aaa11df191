// What has been read of one group. After a failure the last good reading stays.
#pragma once

#include "cloud/grpc/service.h"
#include "cloud/polled/pending_writes.h"
#include "cloud/polled/polling.h"

namespace plimsoll::grpc {

// Names an instance after its Node, where the server's own ids match no Node.
constexpr std::string_view kByNode = "node/";

enum class NodeSign { Gone, Unready, Ready };
using NodeLookup = std::function<NodeSign(const Symbol& name)>;

class NodeGroup {
 public:
  NodeGroup(GroupId id, Service& service, const Settings& settings, Executor& executor);

  const GroupId id;
  std::optional<ListedGroup> listed;  // Empty once the server no longer lists it.
  Turns turns;                        // For a reading or a write.

  // The target and the instances. The caller holds the turn, and had the server refresh at that time.
  Task<Result<>> read(Time refreshed);
  Task<> read_options();
  // It does nothing while they are recent. Without a template, the price is that of the Node that `sample` gives.
  Task<> read_template_and_price(std::function<Task<std::optional<NodeDescription>>()> sample);

  // Its options are read last.
  bool has_been_tried() const { return options_health_.has_been_tried() || health_.is_failing(); }
  std::vector<Problem> problems() const;
  int target() const { return target_; }
  const std::vector<ListedInstance>& instances() const { return instances_; }
  int live() const;
  bool awaits_machines() const;

  // Brings the writes up to date with the last reading. `lead` is how far their clock is ahead of this host's.
  void follow(PendingWrites& writes, Duration lead, const NodeLookup& look_up) const;
  // As read: with no write laid over it, and no instance linked to a Node.
  Group report(Duration lead) const;

 private:
  polled::Evidence evidence_for(const PendingWrite& write, const NodeLookup& look_up) const;
  std::string why_set_aside() const;

  Service& service_;
  Executor& executor_;
  polled::ReadHealth health_;
  Time read_at_;
  int target_ = 0;
  std::vector<ListedInstance> instances_;
  polled::FirstSightings first_seen_;
  polled::ReadHealth options_health_;
  ServerOptions options_;
  polled::ReadHealth template_health_;
  std::optional<Hints> hints_;
  polled::ReadHealth price_health_;
  std::optional<double> price_;
  Time template_due_;
  Time price_due_;
};

}  // namespace plimsoll::grpc
