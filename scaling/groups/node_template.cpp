#include "scaling/groups/node_template.h"

#include <algorithm>
#include <array>

#include "scaling/fit/daemon_devices.h"
#include "scaling/fit/fitter.h"
#include "scaling/fit/node_ports.h"
#include "scaling/fit/node_resources.h"
#include "support/text.h"

namespace plimsoll {
namespace {

// Admission may add to a pod's requests, so a real pod knows more than the DaemonSet's template.
Resources daemon_requests(const ObjectKey& key, const DaemonSet& daemon_set, const NodeSample& sample,
                          const Cluster& cluster) {
  Resources requests = daemon_set.pod.requests;
  const auto seen = sample.daemons.find(key);
  if (seen != sample.daemons.end() && seen->second.generation == daemon_set.generation) {
    requests.raise_to(seen->second.requests);
  } else if (const Pod* pod = cluster.newest_daemon_pod(key)) {
    requests.raise_to(pod->shape->requests);
  }
  return requests;
}

// Other controllers' objects are not read, and their pods have lost their affinity to a pin. So one counts on a node
// that has yet to be seen only if the rest of what it asks explains every node that it is not on.
Resources guess_other_load(const Node& node, const Cluster& cluster) {
  Resources load;
  for (const auto& [owner, pods] : cluster.other_daemon_pods()) {
    const PodShape& shape = *(*pods.rbegin())->shape;
    const auto admits = [&](const Node& each) {
      return shape.nodes.selector.matches(each.labels) && first_untolerated(each.taints, shape.tolerations) == nullptr;
    };
    const auto is_due = [&](const auto& entry) {
      return entry.second.present && entry.second.node.ready && admits(entry.second.node);
    };
    if (admits(node) && !cluster.is_expendable(shape) &&
        std::ssize(pods) >= std::ranges::count_if(cluster.node_infos(), is_due))
      load += shape.requests;
  }
  return load;
}

bool looks_like_topology(const Symbol& key) {
  const std::string name = to_lower(key.view());
  return std::ranges::any_of(std::array{"zone", "topology", "csi"},
                             [&](const char* word) { return name.find(word) != std::string::npos; });
}

// While no node has a driver's key, only its name can tell that it holds a zone.
void add_keys_named_zone(const NodeTerms& terms, absl::flat_hash_set<Symbol>& keys) {
  if (!terms) return;
  for (const NodeTerm& term : *terms) {
    for (const Requirement& requirement : term.labels.requirements) {
      if (requirement.key.view().ends_with("zone")) keys.insert(requirement.key);
    }
  }
}

}  // namespace

NodeTemplate::NodeTemplate(const GroupId& group, const NodeSample& sample, const Cluster& cluster,
                           std::span<const Symbol> zone_aliases, std::shared_ptr<const std::set<Symbol>> peers) {
  node_info_.simulated = true;
  node_info_.peers = std::move(peers);
  node_info_.attach_limits = sample.attach_limits;
  node_info_.devices.pools = sample.devices;
  node_info_.node = {.name = fmt::format("new node of {}", group),
                     .labels = sample.labels,
                     .taints = sample.taints,
                     .capacity = sample.capacity,
                     .allocatable = sample.allocatable,
                     .features = sample.features,
                     .ready = true};
  node_info_.node.labels.set(kHostnameLabel, node_info_.node.name);
  add_zone_aliases(node_info_.node.labels, zone_aliases);

  Resources other_load = sample.other_load;
  if (sample.provisional) other_load.raise_to(guess_other_load(node_info_.node, cluster));
  if (other_load != Resources()) add_pod({.requests = other_load, .is_mirror = true});
  std::vector<PodShape> daemons;
  for (const auto& [key, daemon_set] : cluster.daemon_sets) {
    const Pod* real = cluster.newest_daemon_pod(key);
    if (!daemon_set.runs_on(node_info_.node)) continue;
    PodShape& shape = daemons.emplace_back(daemon_set.pod);
    shape.requests = daemon_requests(key, daemon_set, sample, cluster);
    if (real != nullptr) shape.priority = real->shape->priority;
  }
  // One that does not fit stays pending and takes no room. Which one that is, a real node knows best.
  std::ranges::stable_sort(daemons, std::greater(), [&](const PodShape& shape) {
    return std::pair(shape.priority.value_or(0), sample.daemons.contains({shape.ns, shape.controller.name}));
  });
  for (PodShape& shape : daemons) {
    const bool is_expendable = cluster.is_expendable(shape);
    if (!check_resources(shape, node_info_) && !check_ports(shape, node_info_) &&
        try_take_daemon_devices(shape, node_info_, cluster))
      add_pod(std::move(shape), is_expendable);
  }
}

const NodeTemplate* NodeVariants::in_zone_of(const Node& node) const {
  for (const auto& each : usual) {
    if (each->node().labels.get(kZoneLabel) == node.labels.get(kZoneLabel)) return each.get();
  }
  return usual.empty() ? nullptr : usual.front().get();
}

bool NodeVariants::suit(const Fitter& fitter) const {
  const auto fits = [&](const auto& each) { return fitter.fits_alone(each->node_info()); };
  return std::ranges::any_of(usual, fits) || std::ranges::any_of(hoped, fits);
}

absl::InlinedVector<const NodeTemplate*, 6> NodeVariants::for_node(int earlier) const {
  absl::InlinedVector<const NodeTemplate*, 6> variants;
  for (size_t i = 0; earlier == 0 && i < hoped.size(); ++i) variants.push_back(hoped[i].get());
  // A machine may land in any zone, but a large order will come out level.
  constexpr int kMostBets = 2;
  const size_t first = likeliest_zone(earlier);
  for (size_t i = 0; i < usual.size() && (i == 0 || earlier < kMostBets); ++i)
    variants.push_back(usual[(first + i) % usual.size()].get());
  return variants;
}

size_t NodeVariants::likeliest_zone(int earlier) const {
  // The first zones are level with each other, and take turns until they are level with the next.
  for (size_t level = 1; level < populations.size(); ++level) {
    const int room = (populations[level] - populations[level - 1]) * static_cast<int>(level);
    if (earlier < room) return static_cast<size_t>(earlier) % level;
    earlier -= room;
  }
  return populations.empty() ? 0 : static_cast<size_t>(earlier) % populations.size();
}

bool NodeVariants::suit_in_every_zone(const Fitter& fitter) const {
  return !usual.empty() &&
         std::ranges::all_of(usual, [&](const auto& each) { return fitter.fits_alone(each->node_info()); });
}

void NodeTemplate::add_pod(PodShape shape, bool is_expendable) {
  if (!is_expendable) node_info_.used += shape.requests;
  const Pod& pod = pods_.emplace_back(Pod{.shape = std::make_shared<PodShape>(std::move(shape))});
  (is_expendable ? node_info_.expendable_pods : node_info_.pods).push_back(&pod);
}

std::vector<Symbol> find_zone_aliases(const Cluster& cluster) {
  absl::flat_hash_set<Symbol> keys;
  for (const auto& [key, volume] : cluster.storage.volumes) add_keys_named_zone(volume.nodes, keys);
  for (const auto& [key, storage_class] : cluster.storage.classes) add_keys_named_zone(storage_class.nodes, keys);
  for (const auto& [name, info] : cluster.node_infos()) {
    const Symbol* zone = info.present ? info.node.labels.find(kZoneLabel) : nullptr;
    for (const auto& [key, value] : info.node.labels) {
      // A pool label may equal the zone by chance, so the key must also look like one of topology.
      if (zone != nullptr && value == *zone && !keys.contains(key) && looks_like_topology(key)) keys.insert(key);
    }
  }
  keys.erase(kZoneLabel);
  std::vector<Symbol> aliases(keys.begin(), keys.end());
  for (const auto& [name, info] : cluster.node_infos()) {
    const Labels& labels = info.node.labels;
    const Symbol* zone = info.present ? labels.find(kZoneLabel) : nullptr;
    std::erase_if(aliases,
                  [&](const Symbol& key) { return zone != nullptr && labels.has(key) && *labels.find(key) != *zone; });
  }
  std::ranges::sort(aliases);
  return aliases;
}

void add_zone_aliases(Labels& labels, std::span<const Symbol> aliases) {
  const Symbol zone = labels.get(kZoneLabel);
  for (const Symbol& key : aliases) {
    if (!zone.empty() && !labels.has(key)) labels.set(key, zone);
  }
}

}  // namespace plimsoll
