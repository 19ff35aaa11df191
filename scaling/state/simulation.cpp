#include "scaling/state/simulation.h"

namespace plimsoll {

Simulation::~Simulation() {
  rewind(0);
  topology().tidy();
  topology().age_tallies();
}

// Every host belongs to the cluster or to this simulation. Others see them as const, so that no change escapes the log.
Host& Simulation::log(Kind kind, const Host& host, const Pod* pod) {
  return *log_.emplace_back(Step{kind, const_cast<Host*>(&host), pod}).host;
}

const Host& Simulation::add_copy(const Host& prototype) {
  // The space keeps the name apart from that of any real node.
  if (added_names_.size() == added_.size()) added_names_.emplace_back(fmt::format("new node {}", added_.size() + 1));
  const Symbol& name = added_names_[added_.size()];
  Host& host =
      added_.emplace_back(Host{.node = prototype.node, .simulated = true, .attach_limits = prototype.attach_limits});
  host.node.name = name;
  host.node.labels.set(kHostnameLabel, name);
  cluster_.set_present(log(Kind::Added, host), true);
  for (const Pod* pod : prototype.pods) place(*pod, host);
  return host;
}

void Simulation::remove(const Host& host) {
  if (host.present) cluster_.set_present(log(Kind::Removed, host), false);
}

void Simulation::replace_node(const Host& host, Node node) {
  swap_node(log(Kind::Replaced, host), replaced_.emplace_back(std::move(node)));
}

void Simulation::place(const Pod& pod, const Host& host) { cluster_.add_resident(log(Kind::Placed, host, &pod), pod); }

void Simulation::unplace(const Pod& pod, const Host& host) {
  cluster_.remove_resident(log(Kind::Unplaced, host, &pod), pod);
}

void Simulation::reserve(const Volume& volume, const Claim& claim) {
  if (reserved_.emplace(&volume, &claim).second) log_.push_back({.kind = Kind::Reserved, .volume = &volume});
}

const Claim* Simulation::reserved_for(const Volume& volume) const {
  const auto found = reserved_.find(&volume);
  return found != reserved_.end() ? found->second : nullptr;
}

void Simulation::rewind(Mark mark) {
  for (; log_.size() > mark; log_.pop_back()) undo(log_.back());
}

void Simulation::undo(const Step& step) {
  switch (step.kind) {
    case Kind::Added:
      cluster_.set_present(*step.host, false);
      added_.pop_back();
      break;
    case Kind::Removed:
      cluster_.set_present(*step.host, true);
      break;
    case Kind::Replaced:
      swap_node(*step.host, replaced_.back());
      replaced_.pop_back();
      break;
    case Kind::Placed:
      cluster_.remove_resident(*step.host, *step.pod);
      break;
    case Kind::Unplaced:
      cluster_.add_resident(*step.host, *step.pod);
      break;
    case Kind::Reserved:
      reserved_.erase(step.volume);
      break;
  }
}

void Simulation::swap_node(Host& host, Node& node) {
  const bool present = host.present;
  cluster_.set_present(host, false);
  std::swap(host.node, node);
  cluster_.set_present(host, present);
}

}  // namespace plimsoll
