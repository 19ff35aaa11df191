#include "scaling/fit/fitter.h"

#include "scaling/fit/node_ports.h"
#include "scaling/fit/node_resources.h"
#include "scaling/fit/node_traits.h"

namespace plimsoll {
namespace {

// As the work meter counts, where the simplest check is 1.
constexpr int64_t kWorkOfVolumes = 8;
constexpr int64_t kWorkOfDevices = 32;
constexpr int64_t kWorkOfPlacing = 16;

}  // namespace

Fitter::Fitter(const PodShape& shape, Simulation& simulation)
    : shape_(shape),
      simulation_(simulation),
      volume_restrictions_(shape, simulation.cluster()),
      volume_limits_(shape, simulation.cluster().storage),
      volume_binding_(shape, simulation),
      volume_zone_(shape, simulation.cluster().storage),
      spread_(shape, simulation.topology()),
      pod_affinity_(shape, simulation.topology()),
      devices_(shape, simulation) {}

std::optional<Rejection> Fitter::check_anywhere() const {
  if (!shape_.unreadable.empty()) return Rejection{Rule::Unreadable, "it cannot be read: {}", &shape_.unreadable};
  if (devices_.applies()) {
    if (const auto rejection = devices_.check_anywhere()) return rejection;
  }
  return volume_binding_.check_anywhere();
}

std::optional<Rejection> Fitter::check_alone(const NodeInfo& info) const {
  simulation_.work().count();
  if (const auto rejection = check_anywhere()) return rejection;
  if (const auto rejection = check_cordon(shape_, info.node)) return rejection;
  if (const auto rejection = check_taints(shape_, info.node)) return rejection;
  if (const auto rejection = check_node_affinity(shape_, info.node)) return rejection;
  if (const auto rejection = check_ports(shape_, info)) return rejection;
  if (const auto rejection = check_resources(shape_, info, devices_.backed_resources())) return rejection;
  if (!shape_.claims.empty() || !shape_.disks.empty()) {
    simulation_.work().count(kWorkOfVolumes);
    if (const auto rejection = volume_restrictions_.check(info)) return rejection;
    if (const auto rejection = volume_limits_.check(info)) return rejection;
    if (const auto rejection = volume_binding_.check(info)) return rejection;
    if (const auto rejection = volume_zone_.check(info.node)) return rejection;
  }
  if (devices_.applies()) {
    simulation_.work().count(kWorkOfDevices);
    if (const auto rejection = devices_.check(info)) return rejection;
  }
  return check_declared_features(shape_, info.node);
}

std::optional<Rejection> Fitter::check(const NodeInfo& info) const {
  const auto rejection = check_alone(info);
  if (!rejection) return check_neighbours(info);
  // Only a group's refusal is read closely enough to be worth a second search.
  const bool is_template = info.simulated && info.copy_of.empty();
  return rejection->rule == Rule::DynamicResources && is_template ? devices_.in_detail(*rejection, info) : rejection;
}

std::optional<Rejection> Fitter::check_neighbours(const NodeInfo& info) const {
  if (const auto rejection = spread_.check(info.node)) return rejection;
  return pod_affinity_.check(info.node);
}

std::optional<Rejection> Fitter::check_quickly(const NodeInfo& info) const {
  if (const auto rejection = check_resources(shape_, info, devices_.backed_resources())) return rejection;
  return check(info);
}

std::vector<const Requirement*> Fitter::needed_labels() const {
  std::vector<const Requirement*> needed;
  const auto add = [&](const Selector& selector) {
    for (const Requirement& requirement : selector.requirements) {
      if (requirement.op == Operator::In) needed.push_back(&requirement);
    }
  };
  const auto add_only_term = [&](const NodeTerms& terms) {
    if (terms && terms->size() == 1) add(terms->front().labels);
  };
  add(shape_.nodes.selector);
  add_only_term(shape_.nodes.affinity);
  volume_binding_.for_bound_volumes([&](const Volume& volume) { add_only_term(volume.nodes); });
  return needed;
}

void Fitter::place(const Pod& pod, const NodeInfo& info) const {
  simulation_.work().count(kWorkOfPlacing);
  volume_binding_.reserve(info);
  if (devices_.applies()) devices_.allocate(info);
  simulation_.place(pod, info);
}

}  // namespace plimsoll
