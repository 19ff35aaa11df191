#include "scaling/fit/pod_devices.h"

#include <algorithm>

namespace plimsoll {
namespace {

Rejection about_devices(const char* wording, const Symbol& subject) {
  return {Rule::DynamicResources, wording, &subject};
}

// A pod's own claim keeps its name in the shape only while it is allocated.
bool is_foreign(const PodClaim& entry, const ResourceClaim& claim) {
  return entry.source == PodClaim::Source::Foreign || (entry.source == PodClaim::Source::Template && !claim.allocation);
}

}  // namespace

bool PodDevices::are_wanted(const PodShape& shape, const Cluster& cluster) {
  if (shape.resource_claims.get() != nullptr) return true;
  return !cluster.devices.classes.empty() && std::ranges::any_of(shape.requests.others(), [&](const auto& amount) {
    return !cluster.devices.class_backing(amount.first).empty();
  });
}

PodDevices::PodDevices(const PodShape& shape, const Cluster& cluster, SelectorCache& selectors)
    : cluster_(cluster), selectors_(selectors) {
  bool has_extended_claim = false;
  if (const PodClaims* entries = shape.resource_claims.get()) {
    for (const PodClaim& entry : *entries) add_entry(entry, shape.ns);
    has_extended_claim = std::ranges::count(*entries, PodClaim::Source::ExtendedResources, &PodClaim::source) > 0;
    if (!cluster.devices.unreadable.empty())
      missing_ = about_devices("it has resource claims, and {} cannot be read", cluster.devices.unreadable);
  }
  for (const auto& [resource, amount] : shape.requests.others()) add_extended(resource, amount, has_extended_claim);
  add_taint_rules();
}

void PodDevices::add_entry(const PodClaim& entry, const Symbol& ns) {
  if (entry.claim.empty()) {
    const Boxed<ClaimSpec>* spec =
        entry.spec.get() != nullptr ? &entry.spec : cluster_.devices.templates.find({ns, entry.claim_template});
    if (spec != nullptr) {
      add_claim(**spec);
    } else {
      missing_ = about_devices("its ResourceClaimTemplate {} cannot be found", entry.claim_template);
    }
    return;
  }
  const ResourceClaim* claim = cluster_.device_index().claims().find({ns, entry.claim});
  if (claim == nullptr) {
    missing_ = about_devices("its resource claim {} cannot be found", entry.claim);
  } else if (claim->is_deleted) {
    missing_ = about_devices("its resource claim {} is being deleted", entry.claim);
  } else if (is_foreign(entry, *claim)) {
    missing_ = about_devices("its resource claim {} was made for another pod", entry.claim);
  } else if (std::ranges::count(claims_, claim, &WantedClaim::named) == 0) {
    WantedClaim& wanted = add_claim(*claim->spec);
    wanted.named = claim;
    wanted.name = &entry.claim;
  }
}

void PodDevices::add_extended(const Symbol& resource, int64_t amount, bool is_allocated) {
  const Symbol device_class = cluster_.devices.class_backing(resource);
  if (device_class.empty()) return;
  backed_.push_back(resource);
  if (is_allocated) return;
  ClaimSpec spec;
  spec.requests.emplace_back().options.push_back({.device_class = device_class, .count = amount});
  WantedClaim& wanted = add_claim(*made_specs_.emplace_back(std::move(spec)));
  wanted.resource = resource;
  if (!cluster_.devices.unreadable.empty())
    wanted.fault = about_devices("it needs a device, and {} cannot be read", cluster_.devices.unreadable);
}

WantedClaim& PodDevices::add_claim(const ClaimSpec& spec) {
  WantedClaim& claim = claims_.emplace_back();
  claim.spec = &spec;
  if (!spec.unreadable.empty()) claim.fault = about_devices("its resource claim cannot be read: {}", spec.unreadable);
  for (const DeviceRequest& request : spec.requests) {
    for (const DeviceOption& option : request.options) {
      DeviceWish& wish = claim.wishes.emplace_back(DeviceWish{&request, &option});
      if (const DeviceClass* device_class = cluster_.devices.classes.named(option.device_class)) {
        selectors_.add_to(wish.selectors, device_class->selectors);
      } else {
        claim.fault = about_devices("its device class {} cannot be found", option.device_class);
      }
      wish.class_selectors = wish.selectors.size();
      selectors_.add_to(wish.selectors, option.selectors);
      for (const DeviceSelector* selector : wish.selectors) {
        if (!selector->fault().empty())
          claim.fault = about_devices("a device selector is not understood: {}", selector->fault());
      }
    }
  }
  return claim;
}

void PodDevices::add_taint_rules() {
  for (const auto& [key, rule] : cluster_.devices.taint_rules) {
    const DeviceClass* device_class = cluster_.devices.classes.named(rule.device_class);
    if (!rule.has_selector || (device_class == nullptr && !rule.device_class.empty())) continue;
    std::vector<DeviceSelector*>& selectors = taint_rules_.emplace_back(SelectingTaintRule{&rule}).selectors;
    if (device_class != nullptr) selectors_.add_to(selectors, device_class->selectors);
    selectors_.add_to(selectors, rule.selectors);
    // One that is not understood might select any device.
    std::erase_if(selectors, [](const DeviceSelector* selector) { return !selector->fault().empty(); });
  }
}

}  // namespace plimsoll
