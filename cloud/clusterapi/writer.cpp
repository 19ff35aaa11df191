#include "cloud/clusterapi/writer.h"

#include <algorithm>

#include "informers/listing.h"

namespace plimsoll::clusterapi {
namespace {

constexpr int kAttempts = 6;
// The API server gives up on a request after a minute.
constexpr Duration kLongestFlight = 90s;

bool needs_fresh_read(const Result<>& written) {
  return failed_with(written, ErrorKind::Conflict) || failed_with(written, ErrorKind::Unknown);
}

Failure busy(std::string_view why) { return fail(ErrorKind::Busy, "{}", why); }

// A delete annotation that someone else has set is neither replaced nor removed.
void set_mark(Json& annotations, const Machine& current, const std::optional<RemovalMark>& mark,
              const Settings& settings, Time now) {
  annotations.erase(kRemovalAnnotation);
  if (mark) annotations.edit(kRemovalAnnotation) = mark->str();
  for (const std::string& key : settings.delete_annotations()) {
    if (mark && !current.goes_first) annotations.edit(key) = format_time(now);
    if (!mark && current.mark && !current.mark->was_marked) annotations.erase(key);
  }
}

}  // namespace

const Machine* Writer::Fresh::machine(const Symbol& id) const {
  const auto found = std::ranges::find(roster.machines, id, &Machine::id);
  return found != roster.machines.end() ? *found : nullptr;
}

Result<> Writer::Fresh::may_remove(const Machine& victim, const Symbol& empty_node, const Bounds& bounds) const {
  if (!victim.node.empty() && victim.node != empty_node)
    return fail(ErrorKind::Busy, "it has joined as node {}", victim.node);
  if (roster.scalable->paused) return busy("the group is paused");
  if (roster.size() <= bounds.min) return busy("the group is at its minimum size");
  const VictimRule rule(roster, inventory.is_rolling_out(*roster.scalable));
  const Symbol why = rule.pinned(victim);
  if (!why.empty()) return fail(rule.is_unsettled() ? ErrorKind::Unsettled : ErrorKind::Busy, "{}", why);
  return {};
}

Task<Turns::Turn> Writer::take_turn(const GroupId& group) {
  return turns_.try_emplace(group, client_.executor()).first->second.take();
}

// A list, because that needs no permission beyond the watch's, and because the server answers 500 for the scale of an
// object without replicas.
Task<Result<Scalable>> Writer::read_group(Scalable stale) {
  const Collection one{resources_.at(stale.kind.str()), stale.key.ns.str(), "metadata.name=" + stale.key.name.str()};
  const std::function decode = [settings = settings_, kind = stale.kind](const kube::Value& object) {
    return decode_scalable(object.json(), kind, *settings);
  };
  const Result<std::vector<Scalable>> found = co_await list_now(client_, one, decode);
  if (!found) co_return failure_of(found);
  if (found->empty() || found->front().uid != stale.uid)
    co_return fail(ErrorKind::Conflict, "{} has been deleted", stale.id());
  echo_.scalable(found->front());
  co_return found->front();
}

Task<Result<>> Writer::read_all(Scalable stale, Fresh& fresh) {
  const Result<Scalable> group = co_await read_group(stale);
  if (!group) co_return failure_of(group);
  Inventory& inventory = fresh.inventory;
  const std::string ns = group->key.ns.str();
  if (group->kind == kMachineDeployment) {
    const Collection all_sets{resources_.at("MachineSet"), ns};
    const std::function decode = [settings = settings_](const kube::Value& object) {
      return decode_scalable(object.json(), kMachineSet, *settings);
    };
    const Result<std::vector<Scalable>> sets = co_await list_now(client_, all_sets, decode);
    if (!sets) co_return failure_of(sets);
    for (const Scalable& set : *sets) inventory.sets.put(set.key, set);
  }
  const Collection selected{.resource = resources_.at("Machine"), .ns = ns, .label_selector = group->selector.str()};
  const std::function decode = [settings = settings_](const kube::Value& object) {
    return decode_machine(object.json(), *settings);
  };
  const Result<std::vector<Machine>> machines = co_await list_now(client_, selected, decode);
  if (!machines) co_return failure_of(machines);
  for (const Machine& machine : *machines) inventory.machines.put(machine.key, machine);

  inventory.of_kind(group->kind).put(group->key, *group);
  fresh.roster.scalable = inventory.of_kind(group->kind).find(group->key);
  fresh.roster.machines = inventory.machines_by_group(*settings_)[fresh.roster.scalable];
  co_return Result<>();
}

Task<Result<>> Writer::write_size(Scalable scalable, int size) {
  const std::string path =
      resources_.at(scalable.kind.str()).object(scalable.key.ns.view(), scalable.key.name.view()) + "/scale";
  const Json patch = Json::object({{"metadata", Json::object({{"resourceVersion", scalable.resource_version.text}})},
                                   {"spec", Json::object({{"replicas", size}})}});
  const Result<Json> reply = co_await client_.send(kube::Request::merge_patch(path, patch).at_most_once());
  if (!reply) co_return failure_of(reply);
  scalable.replicas = size;
  scalable.resource_version.text = (*reply)["metadata"]["resourceVersion"].str();
  ++scalable.generation;
  echo_.scalable(scalable);
  co_return Result<>();
}

Task<Result<>> Writer::resize(Target target, int from, int to) {
  Result<> written;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    // Lowering needs the live Machines, and so does an object without replicas.
    if (to < from || (attempt > 0 && !target.scalable.replicas)) {
      Fresh fresh;
      const Result<> read = co_await read_all(target.scalable, fresh);
      if (!read) co_return read;
      if (fresh.roster.live() > to) co_return fail(ErrorKind::Conflict, "it has {} machines now", fresh.roster.live());
      target.scalable = *fresh.roster.scalable;
      target.size = fresh.roster.size();
    } else if (attempt > 0) {
      const Result<Scalable> group = co_await read_group(target.scalable);
      if (!group) co_return failure_of(group);
      target.scalable = *group;
      target.size = group->replicas.value_or(target.size);
    }
    if (target.size == to && attempt > 0) co_return Result<>();
    if (target.size != from || target.scalable.paused)
      co_return fail(ErrorKind::Conflict, "it has changed since the plan was made");
    written = co_await write_size(target.scalable, to);
    if (!needs_fresh_read(written)) co_return written;
    if (failed_with(written, ErrorKind::Unknown)) co_await sleep_for(client_.executor(), 100ms * (attempt + 1));
  }
  // Reads work and this write keeps failing, so the fault is the group's and not the connection's.
  if (failed_with(written, ErrorKind::Unknown)) written.error().kind = ErrorKind::Invalid;
  co_return written;
}

// The role may not patch Machines, so this edits the server's own JSON and puts it back.
Task<Result<>> Writer::write_mark(Machine machine, std::optional<RemovalMark> mark) {
  const std::string path = resources_.at("Machine").object(machine.key.ns.view(), machine.key.name.view());
  Result<Json> object;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    object = co_await client_.send(kube::Request::get(path));
    if (!object) break;
    const Machine current = decode_machine(*object, *settings_);
    if (current.uid != machine.uid || current.deleted || (mark && current.node != machine.node)) {
      co_return busy("the Machine changed while it was being marked");
    }
    set_mark(object->edit("metadata").edit("annotations"), current, mark, *settings_, client_.executor().now());
    object = co_await client_.send(kube::Request::put(path, *object));
    if (!failed_with(object, ErrorKind::Conflict)) break;
  }
  if (!object) co_return failure_of(object);
  echo_.machine(decode_machine(*object, *settings_));
  co_return Result<>();
}

Task<Result<>> Writer::remove(Target target, Provider::Victim victim) {
  Result<> outcome;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    Fresh fresh;
    const Result<> read = co_await read_all(target.scalable, fresh);
    if (!read) co_return read;
    const Machine* machine = fresh.machine(victim.instance);
    if (machine == nullptr && attempt == 0) co_return busy("its Machine is not among the group's");
    if (machine == nullptr || machine->deleted) co_return Result<>();
    if (victim.resumed && !machine->mark) co_return busy("its removal has already been called off");
    if (machine->mark && fresh.roster.is_past(*machine->mark)) {
      if (fresh.roster.surplus() > 0) co_return Result<>();
      // Not worth another try: the decrement may have landed, and been undone by a scale-up.
      co_return busy("the group has changed since the Machine was marked, and has no surplus");
    }
    const Result<> allowed = fresh.may_remove(*machine, victim.node, target.bounds);
    // Waiting would remove the mark, and with it the only trace of a decrement that may still land.
    if (!allowed && machine->mark) co_return busy(allowed.error().message);
    if (!allowed) co_return allowed;
    outcome = co_await mark_and_decrement(fresh.roster, *machine);
    if (!needs_fresh_read(outcome)) break;
  }
  co_return outcome;
}

// The decrement is conditional on a resource version of the generation in the mark, so at most one can ever land.
Task<Result<>> Writer::mark_and_decrement(const Roster& roster, const Machine& machine) {
  if (!machine.mark) in_doubt_until_[machine.uid] = Time();
  if (!machine.mark || !machine.goes_first) {
    const std::optional mark = RemovalMark{roster.size(), roster.scalable->generation, machine.goes_first};
    const Result<> marked = co_await write_mark(machine, mark);
    if (!marked) co_return marked;
  }
  const Result<> written = co_await write_size(*roster.scalable, roster.size() - 1);
  if (written) in_doubt_until_.erase(machine.uid);
  if (failed_with(written, ErrorKind::Unknown))
    in_doubt_until_[machine.uid] = client_.executor().now() + kLongestFlight;
  co_return written;
}

Task<Result<Provider::Fate>> Writer::release(Target target, Provider::Victim victim) {
  using enum Provider::Fate;
  const Time asked = client_.executor().now();
  Fresh fresh;
  const Result<> read = co_await read_all(target.scalable, fresh);
  if (!read) co_return failure_of(read);
  const Machine* machine = fresh.machine(victim.instance);
  if (machine == nullptr) co_return Staying;
  if (machine->mark && !machine->deleted) {
    // While some Machine must go, this drained one is the best choice, whoever lowered the target.
    if (fresh.roster.surplus() > 0) co_return Going;
    // A mark that is not known here is a predecessor's, whose last write may also be on its way.
    const Time doubt = in_doubt_until_.try_emplace(machine->uid, asked + kLongestFlight).first->second;
    if (!fresh.roster.is_past(*machine->mark) && asked < doubt)
      co_return busy("a write that lowers the target may still arrive");
    const Result<> unmarked = co_await write_mark(*machine, std::nullopt);
    if (!unmarked) co_return failure_of(unmarked);
  }
  in_doubt_until_.erase(machine->uid);
  co_return machine->deleted ? Going : Staying;
}

}  // namespace plimsoll::clusterapi
