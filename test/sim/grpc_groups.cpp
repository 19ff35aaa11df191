#include "test/sim/grpc_groups.h"
#include "support/text.h"

namespace plimsoll::sim {
namespace {

// A late request and a stale cache together.
constexpr Duration kLongestConfusion = 100s;

}  // namespace

void GrpcGroups::set_target(const std::string& group, int size) {
  pools_.at(group).size = size;
  pools_.at(group).meddled = stage_.now();
}

void GrpcGroups::disturb(const std::string& group) {
  Pool& pool = pools_.at(group);
  if (stage_.now() < pool.frozen_until + 30s) return;
  stage_.say("the server's cache of {} stands still for a while", group);
  take_view(group);
  pool.frozen_until = stage_.now() + timeline_.up_to(30s);
}

// Two kinds of machine are the operator's to delete: one that was named and kept, because its size was put back, and
// one that never joined and cannot be told from those that did.
void GrpcGroups::mend() {
  for (const auto& [name, vm] : vms_) {
    const bool is_late = !vm.failed && vm.joined == kNever && stage_.now() > vm.created + 3 * kProvisionTime;
    if (naming_ == Naming::ByLabel && is_late) delete_as_someone_else(name);
  }
  for (auto& [group, pool] : pools_) {
    for (const std::string& name : std::exchange(pool.chosen, {})) {
      if (vms_.contains(name)) delete_as_someone_else(name);
    }
  }
}

GrpcGroups::Listing GrpcGroups::listing_of(const Vm& vm) const {
  using enum State;
  Listing listing{"sim:///" + vm.name, Running, vm.failed && !vm.deleting};
  if (vm.failed || (naming_ == Naming::Renaming ? vm.joined == kNever : stage_.now() < vm.created + 3s))
    listing.state = Creating;
  if (vm.deleting) listing.state = Deleting;
  if (hides_states_ && !listing.failed) listing.state = Unspecified;
  if (naming_ == Naming::ByLabel) listing.id = "id-" + vm.name;
  if (naming_ == Naming::Renaming && listing.state != Running)
    listing.id = (vm.deleting ? "deleting-" : "id-") + vm.name;
  return listing;
}

void GrpcGroups::take_view(const std::string& group) {
  Pool& pool = pools_.at(group);
  pool.cached = {stage_.now(), pool.size};
  for (const auto& [name, vm] : vms_) {
    if (vm.group == group) pool.cached.instances.push_back(listing_of(vm));
  }
}

void GrpcGroups::reload_caches() {
  for (const auto& [group, pool] : pools_) {
    if (stage_.now() >= std::max(pool.frozen_until, pool.cached.taken + cache_time_)) take_view(group);
  }
}

const GrpcGroups::View& GrpcGroups::view_of(const std::string& group) {
  Pool& pool = pools_.at(group);
  if (std::optional<Write>& write = pool.last_write; write && write->shown == kNever) {
    if (pool.cached.taken >= write->applied) write->shown = stage_.now();
    if (pool.cached.taken < write->applied) stage_.count(Seen::UnshownWrite);
  }
  return pool.cached;
}

const Vm* GrpcGroups::find_vm(std::string_view provider_id, std::string_view name) const {
  std::string_view key = provider_id;
  if (naming_ == Naming::ByLabel && provider_id.empty()) {
    key = name;
  } else if (!remove_prefix(key, "sim:///") && !remove_prefix(key, "id-")) {
    return nullptr;
  }
  const auto found = vms_.find(std::string(key));
  return found != vms_.end() ? &found->second : nullptr;
}

// Someone else's change may pass for ours, and nothing can be made conditional on it.
std::string GrpcGroups::admit(const Call& call, const std::string& group, int to) {
  Pool& pool = pools_.at(group);
  const bool is_excused = pool.meddled > call.sent - kLongestConfusion;
  if (const std::optional<Write>& last = pool.last_write; last && !is_excused && last->shown > call.sent) {
    stage_.violation("{} was sent a write before any reading had shown the one sent at {}", group,
                     format_time(last->sent));
  }
  const GroupSpec& spec = groups_.at(group);
  if (to > pool.size ? to > spec.max : to < spec.min) {
    if (!is_excused) stage_.violation("{} was asked for a size of {}, outside its bounds", group, to);
    return "that size is outside the group's bounds";
  }
  pool.last_write = {call.sent, stage_.now()};
  return {};
}

std::string GrpcGroups::resize(const Call& call, const std::string& group, int delta) {
  const int from = target(group);
  if (delta < 0 && from + delta < std::ssize(live(group))) return "that would delete existing nodes";
  if (std::string refusal = admit(call, group, from + delta); !refusal.empty()) return refusal;
  pools_.at(group).size += delta;
  observer.on_resize(call, group, from, from + delta);
  return {};
}

std::string GrpcGroups::remove(const Call& call, const Vm& vm) {
  // One that has been renamed since cannot be known again, and costs nothing if its first naming took an empty place.
  // Nor can a failed launch, whose id a server may give to the next.
  const bool is_harmless = std::ssize(live(vm.group)) <= target(vm.group);
  if (const auto named = named_.find(vm.name); named != named_.end()) {
    const bool is_unknowable = vm.failed || (naming_ == Naming::Renaming && named->second <= vm.joined);
    if (!is_harmless || !is_unknowable) stage_.violation("{} was named for deletion twice", vm.name);
  }
  if (vm.deleting) return {};
  Pool& pool = pools_.at(vm.group);
  if (std::string refusal = admit(call, vm.group, pool.size - 1); !refusal.empty()) return refusal;
  named_[vm.name] = stage_.now();
  if (naming_ == Naming::ByLabel && vm.has_node()) stage_.count(Seen::RemovalByLabel);
  observer.on_detach(call, vm, --pool.size);
  if (naming_ == Naming::Renaming) {
    pool.chosen.insert(vm.name);
  } else {
    begin_deleting(vm.name, false);
  }
  return {};
}

void GrpcGroups::reconcile() {
  for (auto& [group, pool] : pools_) {
    std::erase_if(pool.chosen, [&](const std::string& name) { return !vms_.contains(name) || vms_.at(name).deleting; });
    std::vector<std::string> names = live(group);
    std::ranges::stable_sort(names, {}, [&, &pool = pool](const std::string& name) {
      return std::pair(!pool.chosen.contains(name), vms_.at(name).created);
    });
    for (size_t i = 0; std::cmp_less(i, std::ssize(names) - pool.size); ++i) {
      if (pool.chosen.contains(names[i])) {
        begin_deleting(names[i], false);  // It was judged when it was named.
      } else {
        remove_surplus(names[i], false);
      }
    }
    for (auto count = std::ssize(names); count < pool.size; ++count) launch(group, group, draw_fate(group));
  }
}

void GrpcGroups::describe_node(const Vm& vm, Json& node) {
  node.edit("spec") = Json::object();
  if (naming_ != Naming::ByLabel) node.edit("spec").edit("providerID") = "sim:///" + vm.name;
}

}  // namespace plimsoll::sim
