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

Verdict Fitter::everywhere() const {
  if (!shape_.unreadable.empty()) return Rejection{Rule::Unreadable, "it cannot be read: {}", &shape_.unreadable};
  if (shape_.has_resource_claims) {
    return Rejection{Rule::DynamicResources, "it has resource claims, whose placement is not simulated"};
  }
  return volume_binding_.everywhere();
}

Verdict Fitter::check_alone(const Host& host) const {
  if (const Verdict verdict = everywhere()) return verdict;
  if (const Verdict verdict = check_cordon(shape_, host.node)) return verdict;
  if (const Verdict verdict = check_taints(shape_, host.node)) return verdict;
  if (const Verdict verdict = check_node_affinity(shape_, host.node)) return verdict;
  if (const Verdict verdict = check_ports(shape_, host)) return verdict;
  if (const Verdict verdict = check_resources(shape_, host)) return verdict;
  if (!shape_.claims.empty() || !shape_.disks.empty()) {
    if (const Verdict verdict = volume_restrictions_.check(host)) return verdict;
    if (const Verdict verdict = volume_limits_.check(host)) return verdict;
    if (const Verdict verdict = volume_binding_.check(host.node)) return verdict;
    if (const Verdict verdict = volume_zone_.check(host.node)) return verdict;
  }
  return check_declared_features(shape_, host.node);
}

Verdict Fitter::check(const Host& host) const {
  if (const Verdict verdict = check_alone(host)) return verdict;
  return check_neighbours(host);
}

Verdict Fitter::check_neighbours(const Host& host) const {
  if (const Verdict verdict = spread_.check(host.node)) return verdict;
  return pod_affinity_.check(host.node);
}

Verdict Fitter::check_quickly(const Host& host) const {
  if (const Verdict verdict = check_resources(shape_, host)) return verdict;
  return check(host);
}

void Fitter::place(const Pod& pod, const Host& host) const {
  volume_binding_.reserve(host.node);
  simulation_.place(pod, host);
}

}  // namespace plimsoll
