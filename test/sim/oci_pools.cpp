#include "test/sim/oci_pools.h"

namespace plimsoll::sim {

int OciPools::target(const std::string& group) {
  const Pool& pool = pools_.at(group);
  return std::max(0, pool.size - (lowers_size_late_ ? static_cast<int>(pool.detaching.size()) : 0));
}

void OciPools::set_target(const std::string& group, int size) {
  Pool& pool = pools_[group];
  if (size > pool.size) {
    pool.unlaunched = 0;
    ++pool.launches;
    pool.launch_accepted = stage_.now();
  }
  pool.size = size;
  ++pool.version;
}

void OciPools::accept_detach(const Vm& vm) {
  Pool& pool = pools_.at(vm.group);
  pool.detaching.insert(vm.name);
  if (!lowers_size_late_) pool.size = std::max(0, pool.size - 1);
  ++pool.version;
}

bool OciPools::is_changing(const std::string& group) {
  const Pool& pool = pools_.at(group);
  const std::vector<std::string> names = live(group);
  return !pool.detaching.empty() || std::ssize(names) + pool.unlaunched != pool.size ||
         std::ranges::any_of(names,
                             [&](const std::string& name) { return stage_.now() < vms_.at(name).created + kStartUp; });
}

bool OciPools::is_listed(const Vm& vm) const {
  const Pool& pool = pools_.at(vm.group);
  return stage_.now() >= pool.stale_until || vm.created < pool.stale_from;
}

void OciPools::disturb(const std::string& group) {
  Pool& pool = pools_.at(group);
  if (stage_.now() < pool.stale_until || timeline_.chance(0.5)) return;
  stage_.say("the listing of {} falls short for a while", group);
  pool.stale_from = stage_.now();
  pool.stale_until = stage_.now() + 20s + timeline_.up_to(120s);
}

void OciPools::reconcile() {
  for (auto& [group, pool] : pools_) {
    if (!pool.detaching.empty()) ++pool.version;
    pool.size = target(group);
    for (const std::string& name : std::exchange(pool.detaching, {})) {
      if (vms_.contains(name)) begin_deleting(name, false);
    }
    // A lower size costs the oldest instances, undrained.
    std::vector<std::string> names = live(group);
    std::ranges::stable_sort(names, {}, [&](const std::string& name) { return vms_.at(name).created; });
    for (size_t i = 0; std::cmp_less(i, std::ssize(names) - pool.size); ++i) remove_surplus(names[i], false);
    fill(group, pool);
  }
}

void OciPools::fill(const std::string& group, Pool& pool) {
  const int missing = pool.size - static_cast<int>(live(group).size());
  pool.unlaunched = stage_.now() < pool.retry_at ? std::min(pool.unlaunched, missing) : 0;
  for (int i = pool.unlaunched; i < missing; ++i) {
    const Fate fate = draw_fate(group);
    if (fate != Fate::Fails || (oke_ && timeline_.chance(0.3))) {
      launch(group, group, fate);
      continue;
    }
    stage_.say("a launch in {} fails", group);
    stage_.count(Seen::FailedLaunch);
    ++pool.unlaunched;
    pool.retry_at = stage_.now() + 3min;
  }
}

// The lowest free address, which a dead Node may still show.
void OciPools::on_launch(const Vm& vm) {
  for (int host = 2;; ++host) {
    const std::string address = fmt::format("10.0.0.{}", host);
    std::string& holder = last_holders_[address];
    if (vms_.contains(holder)) continue;
    if (!server_.get("nodes", holder).is_null()) stage_.count(Seen::ReusedAddress);
    holder = vm.name;
    addresses_[vm.name] = address;
    return;
  }
}

void OciPools::describe_node(const Vm& vm, Json& node) {
  const std::string id = ocid("instance", vm.name);
  node.edit("spec") = Json::object();
  node.edit("metadata").edit("labels").edit("node.kubernetes.io/instance-type") = "VM.Standard.E4.Flex";
  node.edit("status").edit("addresses") =
      Json::Array{Json::object({{"type", "InternalIP"}, {"address", addresses_.at(vm.name)}})};
  if (oke_) {
    node.edit("metadata").edit("annotations").edit("oci.oraclecloud.com/node-pool-id") =
        pool_ocid(stage_.world, vm.group);
  }
  if (naming_ == Naming::Foreign) {
    node.edit("spec").edit("providerID") = "k3s://" + vm.name;
    node.edit("metadata").edit("annotations").edit("oci.oraclecloud.com/instance-id") = id;
  } else if (naming_ != Naming::AddressOnly) {
    node.edit("spec").edit("providerID") = naming_ == Naming::Bare ? id : "oci://" + id;
  }
}

}  // namespace plimsoll::sim
