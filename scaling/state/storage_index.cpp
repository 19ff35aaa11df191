#include "scaling/state/storage_index.h"

#include <algorithm>
#include <array>

#include "support/text.h"

namespace plimsoll {
namespace {

const Symbol kTemplateNodeLabel = "cluster-autoscaler.kubernetes.io/template-node";

bool wants_one_value(const Requirement& requirement) {
  return requirement.op == Operator::In && requirement.values.size() == 1;
}

// A zone may have only one node for now, and its storage is still not that node's.
bool names_many_nodes(const Symbol& key) {
  const std::string name = to_lower(key.view().substr(key.view().rfind('/') + 1));
  return std::ranges::any_of(std::array{"zone", "region", "rack", "type", "pool", "group", "arch"},
                             [&](const char* word) { return name.find(word) != std::string::npos; });
}

// Where the group's nodes are not given, they are known by the size and the labels that the template took from them.
bool is_peer(const NodeInfo& simulated, const Node& real, const absl::flat_hash_set<Symbol>& node_keys) {
  if (simulated.peers) return simulated.peers->contains(real.name);
  return simulated.node.capacity == real.capacity &&
         std::ranges::all_of(simulated.node.labels, [&](const Labels::Entry& label) {
           const auto& [key, value] = label;
           return key == kHostnameLabel || node_keys.contains(key) || real.labels.get(key) == value;
         });
}

int64_t add_bytes(int64_t a, int64_t b) { return a > 0 && b > INT64_MAX - a ? INT64_MAX : a + b; }

}  // namespace

void StorageIndex::index_volumes() {
  if (std::exchange(has_indexed_volumes_, true)) return;
  for (const auto& [key, volume] : cluster_.storage.volumes) {
    if (!volume.claim.name.empty()) {
      promised_[{volume.claim.ns, volume.claim.name}].push_back(&volume);
    } else if (volume.available) {
      free_volumes_[volume.terms.storage_class].smallest_first.push_back(&volume);
    }
  }
  for (auto& [name, free] : free_volumes_) {
    std::ranges::stable_sort(free.smallest_first, {}, [](const Volume* volume) { return volume->terms.bytes; });
    for (size_t i = 0; i < free.smallest_first.size(); ++i) {
      const NodeTerms& nodes = free.smallest_first[i]->nodes;
      free.by_node.add(Filing::of(nodes && nodes->size() == 1 ? nodes->front().labels : Selector()), i);
    }
  }
}

const StorageIndex::FreeVolumes* StorageIndex::free_volumes(const Symbol& storage_class) {
  index_volumes();
  const auto found = free_volumes_.find(storage_class);
  return found != free_volumes_.end() ? &found->second : nullptr;
}

std::span<const Volume* const> StorageIndex::volumes_promised_to(const ObjectKey& claim) {
  index_volumes();
  const auto found = promised_.find(std::pair(claim.ns, claim.name));
  return found != promised_.end() ? found->second : std::span<const Volume* const>();
}

std::vector<StorageIndex::Offer> StorageIndex::offers(const Symbol& storage_class, const NodeInfo& info) {
  OfClass& entry = of_class(storage_class);
  Labels as_template;
  if (info.simulated) {
    as_template = info.node.labels;
    as_template.set(kTemplateNodeLabel, "true");
  }
  const Labels& labels = info.simulated ? as_template : info.node.labels;
  std::vector<const Published*> found;
  entry.by_label.for_candidates({}, labels, [&](size_t i) {
    if (matches(entry.published[i].capacity->nodes, labels)) found.push_back(&entry.published[i]);
  });

  std::vector<Offer> offers;
  if (info.simulated) {
    if (std::ranges::none_of(found, &Published::is_for_templates)) {
      const auto [estimate, is_new] = entry.estimates.try_emplace(info.copy_of.empty() ? info.node.name : info.copy_of);
      std::optional<Offer>& offer = estimate->second;
      if (is_new) offer = estimate_from_peers(entry, info);
      if (offer) offers.push_back(*offer);
    }
    // A template may still carry the label of the node that it was taken from.
    if (!offers.empty() || std::ranges::any_of(found, &Published::is_for_templates))
      std::erase_if(found, [](const Published* each) { return each->own_node != nullptr; });
  }
  for (const Published* each : found) {
    const bool is_local = each->own_node != nullptr || each->is_for_templates;
    offers.push_back({each->capacity->largest_volume, is_local ? each->capacity->free : std::nullopt});
  }
  return offers;
}

StorageIndex::OfClass& StorageIndex::of_class(const Symbol& storage_class) {
  const auto [found, is_new] = classes_.try_emplace(storage_class);
  OfClass& entry = found->second;
  if (!is_new) return entry;
  for (const auto& [key, capacity] : cluster_.storage.capacities) {
    if (capacity.storage_class != storage_class || !capacity.nodes) continue;
    Published published{&capacity};
    const Requirement* filed_under = nullptr;
    for (const Requirement& requirement : capacity.nodes->requirements) {
      if (requirement.key == kTemplateNodeLabel && !requirement.accepts(nullptr)) published.is_for_templates = true;
      if (!wants_one_value(requirement) || published.own_node != nullptr) continue;
      filed_under = &requirement;
      published.own_node = only_node_with(requirement);
    }
    if (published.is_for_templates) published.own_node = nullptr;
    if (published.own_node != nullptr && filed_under != nullptr) entry.node_keys.insert(filed_under->key);
    entry.by_label.add(Filing::of(capacity.nodes), entry.published.size());
    entry.published.push_back(published);
  }
  if (!entry.node_keys.empty()) count_volumes(storage_class, entry);
  return entry;
}

const NodeInfo* StorageIndex::only_node_with(const Requirement& requirement) {
  if (!wants_one_value(requirement)) return nullptr;
  const Symbol& key = requirement.key;
  if (indexed_keys_.insert(key).second && !names_many_nodes(key)) {
    for (const auto& [name, info] : cluster_.node_infos()) {
      const Symbol* value = info.present ? info.node.labels.find(key) : nullptr;
      if (value == nullptr) continue;
      const auto [holder, is_first] = nodes_by_label_.try_emplace(Labels::Entry(key, *value), &info);
      if (!is_first) holder->second = nullptr;
    }
  }
  const auto found = nodes_by_label_.find(Labels::Entry(key, requirement.values.front()));
  return found != nodes_by_label_.end() ? found->second : nullptr;
}

void StorageIndex::count_volumes(const Symbol& storage_class, OfClass& entry) {
  absl::flat_hash_map<const NodeInfo*, int64_t> bytes;
  for (const auto& [key, volume] : cluster_.storage.volumes) {
    if (volume.terms.storage_class != storage_class || !volume.nodes || volume.nodes->size() != 1) continue;
    for (const Requirement& requirement : volume.nodes->front().labels.requirements) {
      if (const NodeInfo* info = only_node_with(requirement)) {
        bytes[info] = add_bytes(bytes[info], volume.terms.bytes);
        break;
      }
    }
  }
  for (Published& published : entry.published) published.in_volumes = bytes[published.own_node];
}

// The emptiest node tells best, since thin volumes take less than their size.
std::optional<StorageIndex::Offer> StorageIndex::estimate_from_peers(const OfClass& entry, const NodeInfo& info) {
  const Published* emptiest = nullptr;
  const Published* roomiest = nullptr;
  const auto room = [](const Published* each) { return each->capacity->largest_volume; };
  for (const Published& each : entry.published) {
    if (each.own_node == nullptr || !is_peer(info, each.own_node->node, entry.node_keys)) continue;
    if (roomiest == nullptr || room(&each) > room(roomiest)) roomiest = &each;
    if (emptiest == nullptr ||
        std::pair(each.in_volumes, room(emptiest)) < std::pair(emptiest->in_volumes, room(&each)))
      emptiest = &each;
  }
  if (emptiest == nullptr || roomiest == nullptr) return std::nullopt;
  Offer offer{room(emptiest), emptiest->capacity->free};
  if (offer.free) {
    // A maximum below the free space is the driver's own limit, which an empty disk has too.
    const bool is_limited = offer.largest_volume < *offer.free;
    offer.free = add_bytes(*offer.free, emptiest->in_volumes);
    if (!is_limited) offer.largest_volume = std::max(offer.largest_volume, *offer.free);
  }
  return room(roomiest) > offer.largest_volume ? Offer{room(roomiest), roomiest->capacity->free} : offer;
}

}  // namespace plimsoll
