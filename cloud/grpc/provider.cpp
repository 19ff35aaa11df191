#include "cloud/grpc/provider.h"

#include <algorithm>

#include "cloud/grpc/writer.h"
#include "cloud/warnings.h"
#include "support/text.h"

namespace plimsoll::grpc {
namespace {

constexpr size_t kGroupsAtATime = 8;
// For a group that has just been written to, and after a failure.
constexpr Duration kShortInterval = 2s;
constexpr Duration kWatchfulTime = 30s;

// The cloud may still have that machine first in line, and take it when another is named.
std::optional<Problem> ignored_removal(const PendingWrites& writes) {
  const auto found = std::ranges::find(writes, PendingWrite::Standing::Ignored, &PendingWrite::standing);
  if (found == writes.end()) return std::nullopt;
  return Problem{
      fmt::format("the gRPC server agreed to delete {} and has not, so its group does not shrink", found->instance),
      "drain and delete that machine by hand"};
}

class ExternalGrpc final : public Provider {
 public:
  ExternalGrpc(kube::Client& workload, net::Transport& transport, Settings settings)
      : Provider(kDescriptor),
        workload_(workload),
        settings_(std::move(settings)),
        service_(workload, transport, settings_) {}

  void start(Listener listener) override {
    listener_ = std::move(listener);
    membership_ = std::make_unique<Membership>(workload_, service_, read_, [this] { nodes_changed(); });
    writer_ = std::make_unique<Writer>(
        Writer::Wiring{workload_, service_, *listener_.write_log, *membership_,
                       [this](NodeGroup& group) { return reread(group); },
                       [this](const GroupId& id) { return current(id); }, [this] { written(); }},
        settings_.timeout);
    poller_ = std::make_unique<polled::Poller>(executor_, [this] { return poll(); });
  }

  void refresh() override {
    if (!settled_ || (!std::exchange(stale_, false) && writes() == writes_seen_)) return;
    // A predecessor's writes arrive with the record.
    if (follow_writes() && writes() != writes_seen_ && writes_seen_.empty()) poller_->hurry();
    writes_seen_ = writes();
    membership_->match();
    const std::vector<Group> before = std::exchange(groups_, {});
    for (const auto& [id, read] : read_) {
      if (read.listed && read.has_been_tried()) groups_.push_back(assemble(read));
    }
    has_news_ = has_news_ || groups_ != before;
  }
  void warm_up() override {}

  CacheHealth health() const override {
    return {settled_, settled_ && !server_.is_down() && membership_->informer().live()};
  }
  const std::vector<Group>& groups() const override { return groups_; }
  std::string account_of_search() const override {
    return fmt::format("The gRPC server at {} lists none; check its own settings.", settings_.authority);
  }
  std::vector<Problem> problems() const override {
    if (server_.is_failing())
      return {{server_problem(), "check that it runs, and the address and TLS in --cloud-config"}};
    std::vector<Problem> found;
    if (gpu_label_health_.is_failing()) found.push_back({gpu_label_health_.problem(), "see the gRPC server's log"});
    for (const auto& [id, read] : read_) {
      if (!read.listed) continue;
      std::ranges::move(read.problems(), std::back_inserter(found));
      if (const std::optional<Problem> ignored = ignored_removal(pending_for(id))) found.push_back(*ignored);
    }
    return found;
  }
  std::string why_unreachable() const override { return server_.is_down() && !settled_ ? server_problem() : ""; }
  // The server stamps nothing, and this is the clock that all leaders share.
  Duration clock_lead() const override { return workload_.clock_lead(); }
  Symbol gpu_label() const override { return gpu_label_; }

  // Groups are never forgotten, since a task may still be at work on one.
  Task<Result<>> resize(GroupId group, int from, int to) override { return writer_->resize(read_.at(group), from, to); }
  Task<Result<>> rehearse(Victim victim) override { return writer_->rehearse(victim); }
  Task<Result<>> remove(Victim victim) override { return writer_->remove(read_.at(victim.group), victim); }
  Task<Result<Fate>> release(Victim victim) override {
    const auto found = read_.find(victim.group);
    return writer_->release(found != read_.end() ? &found->second : nullptr, victim);
  }

 private:
  std::map<GroupId, PendingWrites>& writes() const { return listener_.write_log->writes(); }
  std::string server_problem() const {
    return fmt::format("the gRPC server at {} cannot be read: {}", settings_.authority, server_.problem());
  }

  const Group* current(const GroupId& id) {
    refresh();
    return find_group(id);
  }

  // True if any is open.
  bool follow_writes() {
    const Time now = workload_.server_time();
    bool any_is_open = false;
    for (auto& [id, pending] : writes()) {
      for (PendingWrite& write : pending) {
        // A stored time may be nonsense.
        if (write.sent > now + 1min) write.sent = now;
        write.until = std::min(write.until, write.sent + settings_.timeout + 1h);
      }
      if (const auto read = read_.find(id); read != read_.end() && read->second.listed) {
        read->second.follow(pending, clock_lead(), [this](const Symbol& node) { return membership_->sign_of(node); });
      } else {
        std::erase_if(pending, [&](const PendingWrite& write) { return now > write.until + polled::kLongestRemoval; });
      }
      for (const PendingWrite& write : pending) {
        std::string_view node = write.instance.view();
        if (remove_prefix(node, kByNode) && write.listed != PendingWrite::Listed::Live && polled::counts_as_made(write))
          membership_->note_removed(node, write.standing == PendingWrite::Standing::Accepted);
      }
      any_is_open = any_is_open || std::ranges::any_of(pending, polled::is_open);
    }
    return any_is_open;
  }

  const PendingWrites& pending_for(const GroupId& id) const {
    static const PendingWrites kNone;
    const auto found = writes().find(id);
    return found != writes().end() ? found->second : kNone;
  }

  Group assemble(const NodeGroup& read) const {
    const PendingWrites& pending = pending_for(read.id);
    Group group = read.report(clock_lead());
    membership_->link(group, read, pending);
    group.target = polled::target_with(pending, group.target);
    // Until an increase has had time to show, a list that is as long as the size may only be an old one.
    const bool is_full = read.live() == group.target && std::ranges::all_of(pending, &PendingWrite::is_removal);
    for (Instance& instance : group.instances) {
      polled::lay_over(pending, instance);
      // If the size has been put back, the cloud takes this machine for one of the group's, and makes no other.
      const PendingWrite* removal = polled::removal_of(pending, instance.id);
      if (removal != nullptr && removal->lowered && polled::counts_as_made(*removal) &&
          removal->listed == PendingWrite::Listed::Live && is_full)
        instance.holds_place_since = removal->sent;
    }
    if (std::ranges::none_of(pending, polled::is_open) && has_unexplained_surplus(group, pending)) {
      for (Instance& instance : group.instances) instance.pinned = kUnexplainedSurplus;
    }
    if (const std::optional<Problem> ignored = ignored_removal(pending)) {
      group.keeps_target = fmt::format("{}; {}", ignored->what, ignored->advice);
      for (Instance& instance : group.instances) instance.pinned = group.keeps_target;
    }
    if (server_.is_down()) group.set_aside = server_problem();
    return group;
  }

  void nodes_changed() {
    if (!settled_ && poller_ && membership_->informer().synced() && !std::exchange(has_nodes_, true)) poller_->hurry();
    stale_ = true;
    listener_.on_change();
  }

  void written() {
    stale_ = true;
    poller_->hurry();
    listener_.on_change();
  }

  // Most readings find nothing new, and must not wake the loop.
  void note_reading() {
    stale_ = true;
    refresh();
    writer_->note_reading();
    const std::vector<Problem> before = std::exchange(told_problems_, problems());
    if (std::exchange(has_news_, false) || before != told_problems_) listener_.on_change();
  }

  bool is_watched(const NodeGroup& read) const {
    return read.listed && std::ranges::any_of(pending_for(read.id), [&](const PendingWrite& write) {
             const bool is_awaited =
                 write.is_removal() ? write.listed == PendingWrite::Listed::Live : read.awaits_machines();
             return polled::is_open(write) || (is_awaited && workload_.server_time() < write.sent + kWatchfulTime);
           });
  }

  std::vector<NodeGroup*> groups_to_read(bool all) {
    std::vector<NodeGroup*> due;
    for (auto& [id, read] : read_) {
      if (all ? read.listed.has_value() : is_watched(read)) due.push_back(&read);
    }
    return due;
  }

  Task<Duration> poll() {
    const Time began = executor_.now();
    const bool is_scan = began >= next_scan_ || !settled_;
    if (is_scan) {
      co_await scan(began);
      // The first failures come quickly, so that a server that is down soon shows as that.
      const bool is_in_doubt = server_.is_failing() && (!server_.is_down() || !settled_);
      next_scan_ = executor_.now() + std::min(settings_.scan_interval, is_in_doubt ? kShortInterval : Duration::max());
    } else if (!groups_to_read(false).empty()) {
      const Result<> refreshed = co_await refresh_between_scans();
      if (refreshed) co_await read_groups(began, false);
    }
    note_reading();
    const Duration pause = next_scan_ - executor_.now();
    co_return groups_to_read(false).empty() || server_.is_down() ? pause : std::min(pause, kShortInterval);
  }

  // Only scans tell whether the server is down, since several writes may meet one moment's fault.
  Task<Result<>> refresh_between_scans() {
    const Answer<> refreshed = co_await service_.refresh();
    if (refreshed) co_return Result<>();
    next_scan_ = std::min(next_scan_, executor_.now() + kShortInterval);
    co_return fail(ErrorKind::Unreachable, "{}", refreshed.error().error().message);
  }

  Task<> scan(Time began) {
    const Answer<> refreshed = co_await service_.refresh();
    if (!refreshed) {
      server_.note_failure(refreshed.error().error());
      co_return;
    }
    const Answer<std::vector<ListedGroup>> listed = co_await service_.groups();
    if (!listed) {
      server_.note_failure(listed.error().error());
      co_return;
    }
    adopt(*listed);
    if (!gpu_label_health_.has_worked()) co_await read_gpu_label();
    co_await read_groups(began, true);
    // Only now, so that no group is back in service on a reading from before the outage.
    server_.note_success();
    if (!membership_->informer().synced()) co_return;
    co_await membership_->ask();
    if (!std::exchange(settled_, true)) has_news_ = true;
  }

  void adopt(const std::vector<ListedGroup>& listed) {
    for (auto& [id, read] : read_) read.listed.reset();
    for (const ListedGroup& group : listed)
      read_.try_emplace(group.id, group.id, service_, settings_, executor_).first->second.listed = group;
    std::erase_if(writes(), [](const auto& entry) { return entry.second.empty(); });
    if (listed.empty()) {
      no_group_warning_.found_none(account_of_search());
    } else {
      no_group_warning_.found_some();
    }
  }

  Task<> read_gpu_label() {
    const Answer<Symbol> label = co_await service_.gpu_label();
    if (label) {
      gpu_label_ = *label;
      gpu_label_health_.note_success();
    } else {
      gpu_label_health_.note_failure(label.error().error());
    }
  }

  Task<> read_groups(Time refreshed, bool is_scan) {
    const std::vector<NodeGroup*> due = groups_to_read(is_scan);
    const std::function<Task<>(size_t)> each = [&](size_t i) { return read_group(*due[i], refreshed, is_scan); };
    co_await run_each(executor_, due.size(), kGroupsAtATime, each);
  }

  Task<> read_group(NodeGroup& group, Time refreshed, bool is_scan) {
    // A write may hold the turn for minutes, and the other groups must not wait for it.
    if (group.turns.is_taken()) co_return;
    Turns::Turn turn = co_await group.turns.take();
    const Result<> read = co_await group.read(refreshed);
    turn.reset();
    if (!read || !is_scan) co_return;
    const std::function sample = [&] { return membership_->describe_any(group.id); };
    co_await group.read_template_and_price(sample);
    co_await group.read_options();
  }

  Task<Result<>> reread(NodeGroup& group) {
    const Time began = executor_.now();
    Result<> read = co_await refresh_between_scans();
    if (read) {
      read = co_await group.read(began);
    } else {
      poller_->hurry();
    }
    note_reading();
    co_return read;
  }

  kube::Client& workload_;
  Executor& executor_ = workload_.executor();
  Settings settings_;
  Service service_;
  Listener listener_;
  polled::ReadHealth server_{"the gRPC server at " + settings_.authority};
  polled::ReadHealth gpu_label_health_{"the GPU label"};
  Symbol gpu_label_;
  Membership::Groups read_;
  std::vector<Group> groups_;
  std::map<GroupId, PendingWrites> writes_seen_;
  std::vector<Problem> told_problems_;
  NoGroupWarning no_group_warning_;
  Time next_scan_;
  bool has_news_ = false;
  bool has_nodes_ = false;
  bool stale_ = true;
  bool settled_ = false;
  std::unique_ptr<Membership> membership_;
  std::unique_ptr<Writer> writer_;
  std::unique_ptr<polled::Poller> poller_;
};

Result<ProviderSetup> set_up(const ProviderOptions& options, const Environment& /*environment*/) {
  return make_settings(options).map([](const Settings& settings) {
    return ProviderSetup{[settings](const ProviderSetup::Wiring& wiring) {
      return make_provider(wiring.workload, wiring.requests, settings);
    }};
  });
}

}  // namespace

const ProviderDescriptor kDescriptor{
    .name = "externalgrpc", .cloud_config_meaning = "the file with the gRPC server's address", .set_up = set_up};

std::unique_ptr<Provider> make_provider(kube::Client& workload, net::Transport& transport, Settings settings) {
  return std::make_unique<ExternalGrpc>(workload, transport, std::move(settings));
}

}  // namespace plimsoll::grpc
