#include "cloud/grpc/writer.h"

#include <algorithm>

#include "cloud/polled/fresh_nodes.h"
#include "support/log.h"

namespace plimsoll::grpc {
namespace {

using Standing = PendingWrite::Standing;

// Past this, the reading on which a write rests is too old.
constexpr Duration kLongestSave = 10s;
// Cluster Autoscaler's own server gives every error the code Unknown, a cloud's plain refusal too.
constexpr Duration kPatienceAfterError = 15s;
// A higher target that came before the cloud had taken the machine might keep it.
constexpr Duration kTimeToTakeMachine = 10s;

bool is_going(const Instance* instance) { return instance == nullptr || instance->status == Instance::Status::Leaving; }

Result<> check_resize(const Group& group, int listed, int from, int to) {
  if (group.target != from) return fail(ErrorKind::Conflict, "its size is {} now", group.target);
  if (to > from ? to > group.max_size : to < group.min_size)
    return fail(ErrorKind::Conflict, "its bounds are {} and {} now", group.min_size, group.max_size);
  if (to > from) return {};
  if (!group.keeps_target.empty()) return fail(ErrorKind::Busy, "{}", group.keeps_target);
  if (listed > to) return fail(ErrorKind::Busy, "it has {} instances, and a lower size might cost one", listed);
  return {};
}

Result<> check_victim(const Group& group, const Instance& instance, const Provider::Victim& victim) {
  if (!instance.pinned.empty()) return fail(ErrorKind::Busy, "{}", instance.pinned);
  if (Result<> linked = polled::check_link(instance, victim.node); !linked) return linked;
  if (group.target <= group.min_size) return fail(ErrorKind::Busy, "the group is at its minimum size");
  return {};
}

// A server for bare metal powers the same machine on again, under the same id.
bool may_come_back(const PendingWrite& write) {
  return write.lowered && write.listed == PendingWrite::Listed::No && !write.instance.view().starts_with(kByNode);
}

}  // namespace

bool has_unexplained_surplus(const Group& group, const PendingWrites& writes) {
  const auto is_staying = [](const Instance& instance) { return !is_going(&instance); };
  return std::ranges::any_of(writes, &PendingWrite::once_only) &&
         std::ranges::count_if(group.instances, is_staying) > group.target;
}

PendingWrites& Writer::writes_of(const GroupId& group) const {
  wiring_.current(group);  // Which brings them up to date.
  return wiring_.log.writes()[group];
}

PendingWrite* Writer::find_write(const GroupId& group, Time sent) const {
  PendingWrites& writes = writes_of(group);
  const auto found = std::ranges::find(writes, sent, &PendingWrite::sent);
  return found != writes.end() ? &*found : nullptr;
}

bool Writer::must_wait(const GroupId& group, bool to_grow) const {
  return std::ranges::any_of(writes_of(group), [&](const PendingWrite& write) {
    const bool is_untaken = write.once_only && write.listed == PendingWrite::Listed::Live;
    return polled::is_open(write) || (to_grow && is_untaken && now() < write.sent + kTimeToTakeMachine);
  });
}

Result<const Group*> Writer::writable(const GroupId& group) const {
  const Group* found = wiring_.current(group);
  if (found == nullptr) return fail(ErrorKind::Busy, "it is no longer a node group");
  if (!found->set_aside.empty()) return fail(ErrorKind::Busy, "it is set aside: {}", found->set_aside);
  return found;
}

// The caller holds the turn. After Unknown the write is pending, and presumed made. The caller's copy is doubted
// instead if the server has answered with an error.
Task<Result<>> Writer::send(GroupId group, PendingWrite& write, Call call) {
  write.sent = now();
  write.until = write.sent + kLongestSave + flight_;
  polled::add_write(writes_of(group), write);
  Result<> outcome = co_await wiring_.log.save(flight_);
  if (outcome && now() > write.sent + kLongestSave)
    outcome = fail(ErrorKind::Unsettled, "the API server took over {} to note it", format_duration(kLongestSave));
  write.until = now() + flight_;
  Answer<> answer;
  if (outcome) answer = co_await call();
  if (!answer) outcome = Failure(answer.error().error());
  if (outcome) write.standing = Standing::Accepted;
  if (!answer && answer.error().code == Code::Unknown) write.standing = Standing::Doubted;

  PendingWrites& writes = writes_of(group);
  std::erase_if(writes, [&](const PendingWrite& noted) { return noted.sent == write.sent; });
  if (outcome || failed_with(outcome, ErrorKind::Unknown)) {
    writes.push_back(write);
    if (!outcome) writes.back().standing = Standing::Presumed;
  }
  wiring_.on_write();
  co_return outcome;
}

Task<Result<>> Writer::resize(NodeGroup& group, int from, int to) {
  co_await wiring_.log.await_predecessors(flight_);
  while (must_wait(group.id, to > from) && writable(group.id))
    co_await changed_.wait(wiring_.workload.executor().now() + 1s);
  PendingWrite write{.from = from, .to = to};
  const Result<> sent = co_await send_resize(group, write);
  if (!failed_with(sent, ErrorKind::Unknown)) co_return sent;
  co_return co_await await_resize(group, write, sent.error());
}

Task<Result<>> Writer::send_resize(NodeGroup& group, PendingWrite& write) {
  const Turns::Turn turn = co_await group.turns.take();
  const Result<> read = co_await wiring_.reread(group);
  if (!read) co_return read;
  if (must_wait(group.id, write.to > write.from))
    co_return fail(ErrorKind::Unsettled, "an earlier write has yet to show");
  const Result<> allowed = writable(group.id).and_then(
      [&](const Group* found) { return check_resize(*found, group.live(), write.from, write.to); });
  if (!allowed) co_return allowed;
  if (write.to > write.from && group.live() <= write.from) std::erase_if(writes_of(group.id), may_come_back);
  const Call call = [&] { return wiring_.service.resize(group.id, write.to - write.from); };
  co_return co_await send(group.id, write, call);
}

// A write that the server has answered with an error stops counting early, so that another group can be tried. It stays
// open all the same.
Task<Result<>> Writer::await_resize(const NodeGroup& group, PendingWrite write, Error error) {
  log::warning("the outcome of resizing {} to {} is unknown: {}; reading until it shows", group.id, write.to,
               error.message);
  const Time began = now();
  for (PendingWrite* noted = find_write(group.id, write.sent); noted != nullptr && polled::is_open(*noted);
       noted = find_write(group.id, write.sent)) {
    if (!writable(group.id)) co_return Failure(error);
    if (write.standing == Standing::Doubted && now() > began + kPatienceAfterError) {
      noted->standing = Standing::Doubted;
      wiring_.on_write();
      break;
    }
    co_await changed_.wait(wiring_.workload.executor().now() + 1s);
  }
  if (write.to > write.from ? group.target() >= write.to : group.target() <= write.to) co_return Result<>();
  co_return invalid("{}, and its size is {} after {}", error.message, group.target(), format_age(now() - began));
}

// Saying that it does not manage a node is how a server withholds it.
Task<Result<NodeDescription>> Writer::confirm_membership(Provider::Victim victim, bool has_failed) {
  Result<std::optional<NodeDescription>> real;
  if (!victim.node.empty()) real = co_await wiring_.membership.describe(victim.node);
  if (!real) co_return fail(ErrorKind::Unsettled, "{}", real.error().message);
  if (!*real && victim.instance.view().starts_with(kByNode)) co_return fail(ErrorKind::Busy, "its Node has gone");
  const NodeDescription node = real->value_or(NodeDescription{victim.instance.str(), victim.instance.str()});
  if (!*real && has_failed) co_return node;
  const Answer<GroupId> group = co_await wiring_.service.group_of(node);
  if (!group) {
    const Error error = group.error().error();
    co_return fail(group.error().code == Code::None ? ErrorKind::Unsettled : ErrorKind::Busy, "{}", error.message);
  }
  if (*group == victim.group) co_return node;
  if (group->empty()) co_return fail(ErrorKind::Busy, "the gRPC server says that it does not manage {}", node.name);
  co_return fail(ErrorKind::Busy, "the gRPC server says that {} is of group {}", node.name, *group);
}

Task<Result<>> Writer::rehearse(Provider::Victim victim) {
  const Result<NodeDescription> node = co_await confirm_membership(victim, false);
  // The removal asks again, and waits.
  if (node || failed_with(node, ErrorKind::Unsettled)) co_return Result<>();
  co_return failure_of(node);
}

Task<Result<>> Writer::remove(NodeGroup& group, Provider::Victim victim) {
  // The caller's last look at the node must not grow old while this waits.
  const Time asked = now();
  co_await wiring_.log.await_predecessors(flight_);
  if (now() > asked + 1s || must_wait(group.id, false))
    co_return fail(ErrorKind::Unsettled, "an earlier write has yet to show");
  // One deletion may take all of a group's failed launches.
  if (const Result<const Group*> known = writable(group.id);
      known && !victim.drained && (*known)->find_instance(victim.instance) == nullptr)
    co_return Result<>();
  const auto listing = std::ranges::find(group.instances(), victim.instance, &ListedInstance::id);
  const bool has_failed = listing != group.instances().end() && listing->state == ListedInstance::State::Failed;
  if (!victim.drained && !has_failed) {
    const Result<> current = co_await wiring_.membership.ask_afresh();
    if (!current) co_return fail(ErrorKind::Unsettled, "{}", current.error().message);
  }

  const Turns::Turn turn = co_await group.turns.take();
  const Result<NodeDescription> node = co_await confirm_membership(victim, has_failed);
  const Result<> read = co_await wiring_.reread(group);
  if (!read) co_return fail(ErrorKind::Unsettled, "{}", read.error().message);
  if (must_wait(group.id, false)) co_return fail(ErrorKind::Unsettled, "an earlier write has yet to show");
  const Result<const Group*> found = writable(group.id);
  if (!found) co_return failure_of(found);
  const Instance* instance = (*found)->find_instance(victim.instance);
  if (instance == nullptr && victim.drained) co_return fail(ErrorKind::Busy, "the server no longer lists it");
  if (is_going(instance)) co_return Result<>();
  if (!node) co_return failure_of(node);
  if (has_failed && instance->status != Instance::Status::Failed)
    co_return fail(ErrorKind::Busy, "it no longer shows as failed");
  if (const Result<> allowed = check_victim(**found, *instance, victim); !allowed) co_return allowed;
  if (has_unexplained_surplus(**found, writes_of(group.id)))
    co_return fail(ErrorKind::Unsettled, "{}", kUnexplainedSurplus);
  // It may have been named before, and be the one too many.
  if (has_failed && group.live() > group.target())
    co_return fail(ErrorKind::Unsettled, "the server lists more instances than the group's size");
  // A failed launch has no machine, and a server may give its id to the next.
  PendingWrite write{
      .instance = victim.instance, .from = (*found)->target, .to = (*found)->target - 1, .once_only = !has_failed};
  const Call call = [&] { return wiring_.service.remove(group.id, *node); };
  co_return co_await send(group.id, write, call);
}

Task<Result<Provider::Fate>> Writer::release(NodeGroup* group, Provider::Victim victim) {
  using enum Provider::Fate;
  if (victim.resumed) co_await wiring_.log.await_predecessors(flight_);
  const PendingWrite* removal = polled::removal_of(writes_of(victim.group), victim.instance);
  const bool was_named = removal != nullptr && polled::counts_as_made(*removal);
  if (group == nullptr || !group->listed) co_return was_named ? Going : Staying;
  if (was_named && polled::is_in_doubt(*removal)) co_return fail(ErrorKind::Busy, "the server may be removing it");
  if (was_named) co_return Going;
  // Nothing that we know of was sent. Only a predecessor that kept no log can have removed it.
  if (!victim.resumed) co_return Staying;
  const Turns::Turn turn = co_await group->turns.take();
  const Result<> read = co_await wiring_.reread(*group);
  if (!read) co_return failure_of(read);
  const Group* found = wiring_.current(victim.group);
  co_return found != nullptr&& is_going(found->find_instance(victim.instance)) ? Going : Staying;
}

}  // namespace plimsoll::grpc
