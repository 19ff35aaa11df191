#include "cloud/clusterapi/management.h"

#include <algorithm>
#include <array>

#include "kube/permission.h"
#include "support/text.h"

namespace plimsoll::clusterapi {
namespace {

template <typename... Args>
Failure altered(fmt::format_string<Args...> format, Args&&... args) {
  return invalid("the server {}; {} that changes it", fmt::format(format, std::forward<Args>(args)...),
                 kube::kWebhookAdvice);
}

}  // namespace

const Machine* FreshGroup::machine(const Symbol& id) const {
  const auto found = std::ranges::find(roster.machines, id, &Machine::id);
  return found != roster.machines.end() ? *found : nullptr;
}

Decoder<Scalable> Management::scalable_decoder(const Symbol& kind) const {
  return [settings = settings_, kind](const kube::Value& object) {
    return decode_scalable(object.json(), kind, *settings);
  };
}

Decoder<Machine> Management::machine_decoder() const {
  return [settings = settings_](const kube::Value& object) { return decode_machine(object.json(), *settings); };
}

// A list, because that needs no permission beyond the watch's, and because the server answers 500 for the scale of an
// object without replicas.
Task<Result<Scalable>> Management::read_group(Scalable stale) {
  const auto resource = resources_.find(stale.kind.str());
  if (resource == resources_.end()) co_return fail(ErrorKind::Conflict, "{} is not served", stale.kind);
  const Collection one{resource->second, stale.key.ns.str(), "metadata.name=" + stale.key.name.str()};
  const Result<std::vector<Scalable>> found = co_await list_now(client_, one, scalable_decoder(stale.kind));
  if (!found) co_return failure_of(found);
  if (found->empty() || (!stale.uid.empty() && found->front().uid != stale.uid))
    co_return fail(ErrorKind::Conflict, "{} has been deleted", stale.id());
  echo_.scalable(found->front());
  co_return found->front();
}

Task<Result<>> Management::read_all(Scalable stale, FreshGroup& fresh) {
  const Result<Scalable> group = co_await read_group(stale);
  if (!group) co_return failure_of(group);
  Inventory& inventory = fresh.inventory;
  const std::string ns = group->key.ns.str();
  if (group->kind == kMachineDeployment) {
    const Collection all_sets{resources_.at("MachineSet"), ns};
    const Result<std::vector<Scalable>> sets = co_await list_now(client_, all_sets, scalable_decoder(kMachineSet));
    if (!sets) co_return failure_of(sets);
    for (const Scalable& set : *sets) inventory.sets.put(set.key, set);
  }
  const Collection selected{.resource = resources_.at("Machine"), .ns = ns, .label_selector = group->selector.str()};
  const Result<std::vector<Machine>> machines = co_await list_now(client_, selected, machine_decoder());
  if (!machines) co_return failure_of(machines);
  for (const Machine& machine : *machines) inventory.machines.put(machine.key, machine);
  inventory.of_kind(group->kind).put(group->key, *group);
  fresh.roster.scalable = inventory.of_kind(group->kind).find(group->key);
  fresh.roster.machines = inventory.machines_by_group(*settings_)[fresh.roster.scalable];
  co_return Result<>();
}

Task<Result<Machine>> Management::read_machine(ObjectKey key) {
  const Result<Json> object =
      co_await client_.send(kube::Request::get(resources_.at("Machine").object(key.ns.view(), key.name.view())));
  if (!object) co_return failure_of(object);
  co_return decode_machine(*object, *settings_);
}

Task<Result<std::vector<Scalable>>> Management::list_everywhere() {
  const std::array kinds{kMachineDeployment, kMachinePool, kMachineSet};
  Result<std::vector<Scalable>> all = fail(ErrorKind::Forbidden, "no kind can be listed in every namespace");
  for (const Symbol& kind : kinds) {
    if (!resources_.contains(kind.view())) continue;
    const Collection everywhere{resources_.at(kind.str())};
    const Result<std::vector<Scalable>> found = co_await list_now(client_, everywhere, scalable_decoder(kind));
    if (!found) continue;
    if (!all) all = std::vector<Scalable>();
    all->insert(all->end(), found->begin(), found->end());
  }
  co_return all;
}

Task<Result<Json>> Management::send_size(const Scalable& scalable, int size, bool by_put, Write write) {
  const auto& [ns, name] = scalable.key;
  const std::string path = resources_.at(scalable.kind.str()).object(ns.view(), name.view()) + "/scale";
  Json scale = Json::object({{"metadata", Json::object({{"resourceVersion", scalable.resource_version.text}})},
                             {"spec", Json::object({{"replicas", size}})}});
  if (by_put) {
    scale.edit("apiVersion") = "autoscaling/v1";
    scale.edit("kind") = "Scale";
    scale.edit("metadata").edit("namespace") = ns.view();
    scale.edit("metadata").edit("name") = name.view();
  }
  kube::Request request = by_put ? kube::Request::put(path, scale) : kube::Request::merge_patch(path, scale);
  return client_.send(std::move(request).at_most_once().dry_run(write == Write::Trial));
}

Task<Result<>> Management::write_size(Scalable scalable, int size, Write write) {
  const bool by_put = scales_by_put_;
  Result<Json> reply = co_await send_size(scalable, size, by_put, write);
  if (failed_with(reply, ErrorKind::Forbidden)) {
    const std::string first_refusal = reply.error().message;
    reply = co_await send_size(scalable, size, !by_put, write);
    if (!failed_with(reply, ErrorKind::Forbidden)) {
      scales_by_put_ = !by_put;
    } else if (reply.error().message != first_refusal) {
      reply.error().message = fmt::format("{}; and {}", first_refusal, reply.error().message);
    }
  }
  if (!reply) co_return failure_of(reply);
  // A Scale leaves out a zero.
  const int stored = parse_size((*reply)["spec"]["replicas"].text()).value_or(0);
  if (write == Write::Real && stored != scalable.replicas) {
    scalable.replicas = stored;
    scalable.resource_version.text = (*reply)["metadata"]["resourceVersion"].str();
    ++scalable.generation;
    echo_.scalable(scalable);
  }
  if (stored != size) co_return altered("made the replicas of {} {}, not {}", scalable.id(), stored, size);
  co_return Result<>();
}

// The role may not patch Machines, so this edits the server's own JSON and puts it back.
Task<Result<Machine>> Management::annotate(Machine machine, Edit edit, Write write) {
  constexpr int kAttempts = 6;
  const std::string path = resources_.at("Machine").object(machine.key.ns.view(), machine.key.name.view());
  Result<Json> object;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    object = co_await client_.send(kube::Request::get(path));
    if (!object) break;
    const Machine current = decode_machine(*object, *settings_);
    if (current.uid != machine.uid || current.deleted) co_return fail(ErrorKind::Busy, "the Machine is being deleted");
    const Result<> edited = edit(object->edit("metadata").edit("annotations"), current);
    if (!edited) co_return failure_of(edited);
    object = co_await client_.send(kube::Request::put(path, *object).dry_run(write == Write::Trial));
    if (!failed_with(object, ErrorKind::Conflict)) break;
  }
  if (!object) co_return failure_of(object);
  const Machine stored = decode_machine(*object, *settings_);
  if (write == Write::Real) echo_.machine(stored);
  co_return stored;
}

// A delete annotation that someone else has set is neither replaced nor removed.
Task<Result<>> Management::mark(Machine machine, RemovalMark mark, Write write) {
  const Edit edit = [&](Json& annotations, const Machine& current) -> Result<> {
    if (current.node != machine.node) return fail(ErrorKind::Busy, "the Machine changed while it was being marked");
    annotations.edit(kRemovalAnnotation) = mark.str();
    if (current.goes_first) return {};
    for (const std::string& key : settings_->delete_annotations())
      annotations.edit(key) = format_time(client_.server_time());
    return {};
  };
  const Result<Machine> stored = co_await annotate(machine, edit, write);
  if (!stored) co_return failure_of(stored);
  if (stored->goes_first && stored->mark == mark) co_return Result<>();
  // Without our own annotation, nothing would later show that the other one is ours.
  machine.mark = mark;
  if (write == Write::Real && stored->goes_first && !stored->mark) std::ignore = co_await unmark(machine);
  co_return altered("dropped the annotation that marks Machine {} for deletion", machine.id());
}

Task<Result<>> Management::note_passed_over(Machine machine, Time when) {
  const Edit edit = [when](Json& annotations, const Machine& /*current*/) -> Result<> {
    annotations.edit(kPassedOverAnnotation) = format_time(when);
    return {};
  };
  const Result<Machine> stored = co_await annotate(machine, edit, Write::Real);
  if (!stored) co_return failure_of(stored);
  if (!stored->passed_over) co_return altered("dropped {} from Machine {}", kPassedOverAnnotation, machine.id());
  co_return Result<>();
}

Task<Result<>> Management::unmark(Machine machine) {
  const Edit edit = [&](Json& annotations, const Machine& /*current*/) -> Result<> {
    annotations.erase(kRemovalAnnotation);
    if (!machine.mark || machine.mark->was_marked) return {};
    for (const std::string& key : settings_->delete_annotations()) annotations.erase(key);
    return {};
  };
  const Result<Machine> stored = co_await annotate(machine, edit, Write::Real);
  if (!stored) co_return failure_of(stored);
  if (stored->mark) co_return altered("did not lift the mark on Machine {}", machine.id());
  co_return Result<>();
}

Task<Result<>> Management::check_may_resize(Scalable scalable) {
  kube::Permission permission{"patch", resources_.at(scalable.kind.str()), "scale", scalable.key.ns.str(),
                              scalable.key.name.str()};
  const Result<> may_patch = co_await kube::check_permission(client_, permission);
  if (may_patch) co_return may_patch;
  permission.verb = "update";
  co_return co_await kube::check_permission(client_, permission);
}

Task<Result<>> Management::check_may_mark(const Symbol& ns) {
  return kube::check_permission(client_, {"update", resources_.at("Machine"), "", ns.str(), ""});
}

}  // namespace plimsoll::clusterapi
