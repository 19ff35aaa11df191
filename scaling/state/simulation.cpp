#include "scaling/state/simulation.h"

#include "scaling/state/device_ledger.h"

namespace plimsoll {

Simulation::Simulation(Cluster& cluster) : cluster_(cluster) {}

Simulation::~Simulation() {
  rewind(0);
  topology().tidy();
  topology().age_tallies();
}

// Every node belongs to the cluster or to this simulation. Others see them as const, so that no change escapes the log.
NodeInfo& Simulation::log(Kind kind, const NodeInfo& info, const Pod* pod) {
  return *log_.emplace_back(Step{kind, const_cast<NodeInfo*>(&info), pod}).node_info;
}

const NodeInfo& Simulation::add_copy(const NodeInfo& prototype) {
  // The space keeps the name apart from that of any real node.
  if (added_names_.size() == added_.size()) added_names_.emplace_back(fmt::format("new node {}", added_.size() + 1));
  const Symbol& name = added_names_[added_.size()];
  NodeInfo& info = added_.emplace_back(NodeInfo{.node = prototype.node,
                                                .simulated = true,
                                                .expendable_pods = prototype.expendable_pods,
                                                .attach_limits = prototype.attach_limits,
                                                .devices = prototype.devices,
                                                .copy_of = prototype.node.name,
                                                .peers = prototype.peers});
  info.node.name = name;
  info.node.labels.set(kHostnameLabel, name);
  cluster_.set_present(log(Kind::Added, info), true);
  for (const Pod* pod : prototype.pods) place(*pod, info);
  return info;
}

void Simulation::replace_node(const NodeInfo& info, Node node) {
  swap_node(log(Kind::Replaced, info), replaced_.emplace_back(std::move(node)));
}

void Simulation::place(const Pod& pod, const NodeInfo& info) {
  cluster_.add_resident(log(Kind::Placed, info, &pod), pod);
}

void Simulation::unplace(const Pod& pod, const NodeInfo& info) {
  cluster_.remove_resident(log(Kind::Unplaced, info, &pod), pod);
}

void Simulation::reserve(const Volume& volume, const VolumeClaim& claim) {
  if (reserved_.emplace(&volume, &claim).second) log_.push_back({.kind = Kind::Reserved, .volume = &volume});
}

const VolumeClaim* Simulation::reserved_for(const Volume& volume) const {
  const auto found = reserved_.find(&volume);
  return found != reserved_.end() ? found->second : nullptr;
}

void Simulation::provision(const VolumeClaim& claim, const NodeInfo& info) {
  provisioned_[&log(Kind::Provisioned, info)].push_back(&claim);
}

std::span<const VolumeClaim* const> Simulation::provisioned_on(const NodeInfo& info) const {
  const auto found = provisioned_.find(&info);
  if (found == provisioned_.end()) return {};
  return found->second;
}

std::vector<StorageIndex::Offer> Simulation::capacity_of(const Symbol& storage_class, const NodeInfo& info) {
  std::vector<StorageIndex::Offer> offers = storage_index_.offers(storage_class, info);
  const auto awaited = offers.empty() ? awaiting_capacity_.find(&info) : awaiting_capacity_.end();
  return awaited != awaiting_capacity_.end() ? storage_index_.offers(storage_class, *awaited->second) : offers;
}

void Simulation::expect_devices(const NodeInfo& info, const NodeInfo& prototype) {
  if (!prototype.devices.pools.empty()) device_ledger().expect(info, prototype.devices);
}

void Simulation::release_claims(const Pod& pod) {
  if (cluster_.claims_of(pod) != nullptr) device_ledger().release(pod);
}

DeviceLedger& Simulation::device_ledger() {
  if (!device_ledger_) device_ledger_ = std::make_unique<DeviceLedger>(*this);
  return *device_ledger_;
}

void Simulation::rewind(Mark mark) {
  for (; log_.size() > mark; log_.pop_back()) undo(log_.back());
}

void Simulation::undo(const Step& step) {
  switch (step.kind) {
    case Kind::Added:
      cluster_.set_present(*step.node_info, false);
      added_.pop_back();
      break;
    case Kind::Replaced:
      swap_node(*step.node_info, replaced_.back());
      replaced_.pop_back();
      break;
    case Kind::Placed:
      cluster_.remove_resident(*step.node_info, *step.pod);
      break;
    case Kind::Unplaced:
      cluster_.add_resident(*step.node_info, *step.pod);
      break;
    case Kind::Reserved:
      reserved_.erase(step.volume);
      break;
    case Kind::Provisioned:
      provisioned_.at(step.node_info).pop_back();
      break;
    case Kind::Devices:
      device_ledger_->undo();
      break;
  }
}

void Simulation::swap_node(NodeInfo& info, Node& node) {
  if (info.node.name == node.name && info.node.labels == node.labels && !topology().reads_taints()) {
    std::swap(info.node, node);
    return;
  }
  const bool present = info.present;
  cluster_.set_present(info, false);
  std::swap(info.node, node);
  cluster_.set_present(info, present);
}

}  // namespace plimsoll
