#include "scaling/fit/kinship.h"

namespace plimsoll {
namespace {

// All that the rules read of a claim that only one pod uses.
struct ClaimTraits {
  VolumeTerms terms;
  std::optional<Selector> selector;
  bool is_ephemeral = false;
  bool is_bound = false;
  NodeTerms nodes;
  Labels zones;
  Symbol driver;

  bool operator==(const ClaimTraits&) const = default;
  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, const ClaimTraits& traits) {
    for (const NodeTerm& term : traits.nodes.value_or(std::vector<NodeTerm>())) {
      for (const Requirement& each : term.labels.requirements) hash = Hash::combine(std::move(hash), each.values);
    }
    for (const Requirement& each : traits.selector.value_or(Selector()).requirements)
      hash = Hash::combine(std::move(hash), each.values);
    return Hash::combine(std::move(hash), traits.terms.storage_class, traits.terms.bytes);
  }
};

// Makes a shape into that of its whole class.
class Generaliser {
 public:
  Generaliser(std::span<const Pod* const> pods, Simulation& simulation) : simulation_(simulation) {
    for (const Pod* pod : pods) {
      for (const ClaimUse& use : pod->shape->claims) ++users_[{pod->shape->ns, use.name}];
    }
    // A DaemonSet that has no pod yet will have one on each new node.
    for (const auto& [key, daemon_set] : cluster_.daemon_sets) {
      for (const AffinityTerm& term : daemon_set.pod.anti_affinity) note_keys(term.pods.labels);
    }
  }

  SharedShape operator()(const PodShape& own) {
    PodShape shape = own;
    for (const auto& [key, value] : own.labels) {
      if (!cluster_.is_pod_label_read(key) && !read_by_daemons_.contains(key)) shape.labels.erase(key);
    }
    for (ClaimUse& use : shape.claims) {
      if (std::optional<ClaimTraits> traits = traits_of(use, own))
        use = {.name = fmt::format("like {}", kinds_.try_emplace(std::move(*traits), kinds_.size()).first->second)};
    }
    return pool_.share(shape);
  }

 private:
  void note_keys(const std::optional<Selector>& selector) {
    if (!selector) return;
    for (const Requirement& requirement : selector->requirements) read_by_daemons_.insert(requirement.key);
  }

  // Empty if anything sets it apart from other claims on its terms.
  std::optional<ClaimTraits> traits_of(const ClaimUse& use, const PodShape& shape) {
    const ObjectKey key{shape.ns, use.name};
    const VolumeClaim* claim = use.new_claim() == nullptr ? cluster_.storage.claims.find(key) : nullptr;
    if (claim == nullptr || claim->unusable || (!use.owner_uid.empty() && use.owner_uid != claim->owner_uid) ||
        users_.at({key.ns, key.name}) > 1 || cluster_.is_claim_in_use(use.name, shape))
      return std::nullopt;
    ClaimTraits traits{claim->terms, claim->selector, !use.owner_uid.empty(), claim->bound()};
    if (!claim->bound()) {
      const bool has_begun = !claim->volume.empty() || !claim->selected_node.empty() ||
                             !simulation_.storage_index().volumes_promised_to(key).empty();
      return has_begun ? std::nullopt : std::optional(std::move(traits));
    }
    const Volume* volume = cluster_.storage.volumes.named(claim->volume);
    if (volume == nullptr) return std::nullopt;
    traits.nodes = volume->nodes;
    traits.driver = volume->id.driver;
    for (const Symbol* zone_key : {&kZoneLabel, &kRegionLabel, &kBetaZoneLabel, &kBetaRegionLabel})
      traits.zones.set(*zone_key, volume->labels.get(*zone_key));
    return traits;
  }

  Simulation& simulation_;
  const Cluster& cluster_ = simulation_.cluster();
  absl::flat_hash_set<Symbol> read_by_daemons_;
  absl::flat_hash_map<std::pair<Symbol, Symbol>, int> users_;
  absl::flat_hash_map<ClaimTraits, size_t> kinds_;
  ShapePool pool_;
};

}  // namespace

absl::flat_hash_map<const PodShape*, const PodShape*> find_kin(std::span<const Pod* const> pods,
                                                               Simulation& simulation) {
  struct Siblings {
    const PodShape* first;
    bool differ = false;
  };
  absl::flat_hash_map<std::pair<Symbol, Symbol>, Siblings> by_controller;
  bool any_differ = false;
  for (const Pod* pod : pods) {
    const PodShape& shape = *pod->shape;
    if (shape.controller.name.empty()) continue;
    Siblings& siblings = by_controller.try_emplace({shape.ns, shape.controller.name}, Siblings{&shape}).first->second;
    if (siblings.first != &shape) any_differ = siblings.differ = true;
  }
  absl::flat_hash_map<const PodShape*, const PodShape*> kin;
  if (!any_differ) return kin;
  Generaliser generalise(pods, simulation);
  absl::flat_hash_map<SharedShape, const PodShape*> firsts;
  for (const Pod* pod : pods) {
    const PodShape& shape = *pod->shape;
    const auto siblings = by_controller.find(std::pair(shape.ns, shape.controller.name));
    if (siblings != by_controller.end() && siblings->second.differ && !kin.contains(&shape))
      kin[&shape] = firsts.try_emplace(generalise(shape), &shape).first->second;
  }
  return kin;
}

}  // namespace plimsoll
