#include "scaling/fit/volume_zone.h"

#include <algorithm>
#include <array>

#include "support/text.h"

namespace plimsoll {
namespace {

const std::array<std::pair<const Symbol*, const Symbol*>, 4> kKeys{{{&kZoneLabel, &kZoneLabel},
                                                                    {&kRegionLabel, &kRegionLabel},
                                                                    {&kBetaZoneLabel, &kZoneLabel},
                                                                    {&kBetaRegionLabel, &kRegionLabel}}};

// Several zones are joined by "__". Empty if one of them is, since the scheduler then ignores the label.
std::vector<Symbol> split_zones(std::string_view text) {
  std::vector<Symbol> zones;
  for (size_t end = 0; end != std::string_view::npos; text.remove_prefix(std::min(end + 2, text.size()))) {
    end = text.find("__");
    if (zones.emplace_back(trim(text.substr(0, end))).empty()) return {};
  }
  return zones;
}

}  // namespace

VolumeZoneRule::VolumeZoneRule(const PodShape& shape, const Storage& storage) {
  for (const ClaimUse& use : shape.claims) {
    // The scheduler leaves generic ephemeral volumes out of this rule.
    if (!use.owner_uid.empty() || use.new_claim() != nullptr) continue;
    const VolumeClaim* claim = storage.claims.find({shape.ns, use.name});
    const Volume* volume = claim != nullptr ? storage.volumes.named(claim->volume) : nullptr;
    if (volume == nullptr) continue;
    for (const auto& [key, current_key] : kKeys) {
      std::vector<Symbol> values = split_zones(volume->labels.get(*key).view());
      if (!values.empty()) needs_.push_back({&use.name, key, current_key, std::move(values)});
    }
  }
}

std::optional<Rejection> VolumeZoneRule::check(const Node& node) const {
  const auto on_node = [&](const auto& keys) { return node.labels.has(*keys.first); };
  if (needs_.empty() || std::ranges::none_of(kKeys, on_node)) return std::nullopt;
  for (const Need& need : needs_) {
    const Symbol* value = node.labels.find(node.labels.has(*need.key) ? *need.key : *need.current_key);
    if (value == nullptr || std::ranges::count(need.values, *value) == 0) {
      return Rejection{Rule::VolumeZone,
                       need.current_key == &kZoneLabel ? "the volume of claim {} is in another zone"
                                                       : "the volume of claim {} is in another region",
                       need.claim};
    }
  }
  return std::nullopt;
}

}  // namespace plimsoll
