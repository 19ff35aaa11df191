#include "scaling/fit/fitter.h"

#include "scaling/fit/node_ports.h"
#include "scaling/fit/node_resources.h"
#include "scaling/fit/node_traits.h"

namespace plimsoll {

Fitter::Fitter(const PodShape& shape, Simulation& simulation)
    : shape_(shape),
      simulation_(simulation),
      volume_restrictions_(shape, simulation.cluster()),
      volume_limits_(shape, simulation.cluster().storage),
      volume_binding_(shape, simulation),
      volume_zone_(shape, simulation.cluster().storage),
      spread_(shape, simulation.topology()),
      pod_affinity_(shape, simulation.topology()) {}

std::optional<Rejection> Fitter::check_anywhere() const {
  if (!shape_.unreadable.empty()) return Rejection{Rule::Unreadable, "it cannot be read: {}", &shape_.unreadable};
  if (shape_.resource_claims.get() != nullptr) {
    return Rejection{Rule::DynamicResources, "it has resource claims, whose placement is not simulated"};
  }
  return volume_binding_.check_anywhere();
}

std::optional<Rejection> Fitter::check_alone(const NodeInfo& info) const {
  if (const auto rejection = check_anywhere()) return rejection;
  if (const auto rejection = check_cordon(shape_, info.node)) return rejection;
  if (const auto rejection = check_taints(shape_, info.node)) return rejection;
  if (const auto rejection = check_node_affinity(shape_, info.node)) return rejection;
  if (const auto rejection = check_ports(shape_, info)) return rejection;
  if (const auto rejection = check_resources(shape_, info)) return rejection;
  if (!shape_.claims.empty() || !shape_.disks.empty()) {
    if (const auto rejection = volume_restrictions_.check(info)) return rejection;
    if (const auto rejection = volume_limits_.check(info)) return rejection;
    if (const auto rejection = volume_binding_.check(info)) return rejection;
    if (const auto rejection = volume_zone_.check(info.node)) return rejection;
  }
  return check_declared_features(shape_, info.node);
}

std::optional<Rejection> Fitter::check(const NodeInfo& info) const {
  if (const auto rejection = check_alone(info)) return rejection;
  return check_neighbours(info);
}

std::optional<Rejection> Fitter::check_neighbours(const NodeInfo& info) const {
  if (const auto rejection = spread_.check(info.node)) return rejection;
  return pod_affinity_.check(info.node);
}

std::optional<Rejection> Fitter::check_quickly(const NodeInfo& info) const {
  if (const auto rejection = check_resources(shape_, info)) return rejection;
  return check(info);
}

void Fitter::place(const Pod& pod, const NodeInfo& info) const {
  volume_binding_.reserve(info);
  simulation_.place(pod, info);
}

}  // namespace plimsoll
