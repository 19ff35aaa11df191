#include "scaling/model/taints.h"

#include <algorithm>
#include <array>

#include "scaling/model/labels.h"
#include "support/text.h"

namespace plimsoll {
namespace {

constexpr std::array<std::string_view, 4> kEffectNames{"", "NoSchedule", "PreferNoSchedule", "NoExecute"};

constexpr auto kStartingKeys = std::to_array<std::string_view>({
    "node.kubernetes.io/not-ready",
    "node.kubernetes.io/disk-pressure",
    "node.kubernetes.io/network-unavailable",
    "node.cloudprovider.kubernetes.io/uninitialized",
    "node.cluster.x-k8s.io/uninitialized",
    "cni.istio.io/not-ready",
    "NodeReadiness",  // Kuma's.
});
constexpr auto kStartingPrefixes = std::to_array<std::string_view>({
    "startup-taint.cluster-autoscaler.kubernetes.io/",
    "ignore-taint.cluster-autoscaler.kubernetes.io/",
    "readiness.k8s.io/",
});
constexpr auto kPassingKeys = std::to_array<std::string_view>({
    "node.kubernetes.io/unreachable",
    "node.kubernetes.io/unschedulable",
    "node.kubernetes.io/memory-pressure",
    "node.kubernetes.io/pid-pressure",
    "node.kubernetes.io/out-of-service",
    "node.cloudprovider.kubernetes.io/shutdown",
    "node.cluster.x-k8s.io/outdated-revision",
    "cloud.google.com/impending-node-termination",
    "NodeWithImpairedVolumes",
    "weave.works/kured-node-reboot",
});

constexpr auto kPassingPrefixes = std::to_array<std::string_view>({
    "aws-node-termination-handler/",
    "medik8s.io/",
});

}  // namespace

Effect parse_effect(std::string_view name) {
  const auto* found = std::ranges::find(kEffectNames, name);
  return found != kEffectNames.end() ? static_cast<Effect>(found - kEffectNames.begin()) : Effect::Any;
}

std::string_view name_of(Effect effect) { return kEffectNames.at(static_cast<size_t>(effect)); }

std::string Taint::str() const {
  return fmt::format("{}{}{}:{}", key, value.empty() ? "" : "=", value, name_of(effect));
}

std::optional<Taint> parse_taint(std::string_view text) {
  const Cut effect = cut(text, ':');
  const Cut pair = cut(effect.before, '=');
  const Taint taint{pair.before, pair.after, parse_effect(effect.after)};
  const bool valid = is_valid_label_key(pair.before) && is_valid_label_value(pair.after) &&
                     (!effect.found || taint.effect != Effect::Any);
  return valid ? std::optional(taint) : std::nullopt;
}

bool Toleration::tolerates(const Taint& taint) const {
  return (effect == Effect::Any || effect == taint.effect) && (key.empty() || key == taint.key) &&
         (match == Match::Exists || (match == Match::Equal && value == taint.value));
}

const Taint* first_untolerated(std::span<const Taint> taints, std::span<const Toleration> tolerations) {
  for (const Taint& taint : taints) {
    const auto covers = [&](const Toleration& toleration) { return toleration.tolerates(taint); };
    if (taint.repels() && std::ranges::none_of(tolerations, covers)) return &taint;
  }
  return nullptr;
}

const Taint* find_taint(std::span<const Taint> taints, const Symbol& key) {
  const auto found = std::ranges::find(taints, key, &Taint::key);
  return found != taints.end() ? &*found : nullptr;
}

void put_taint(std::vector<Taint>& taints, const Taint& taint) {
  const auto same =
      std::ranges::find_if(taints, [&](const Taint& t) { return t.key == taint.key && t.effect == taint.effect; });
  if (same != taints.end()) {
    *same = taint;
  } else {
    taints.push_back(taint);
  }
}

TaintRole TaintSettings::role_of(const Taint& taint) const {
  const std::string_view key = taint.key.view();
  const auto listed = [&](const auto& keys) { return std::ranges::count(keys, key) > 0; };
  const auto begins_it = [&](std::string_view prefix) { return key.starts_with(prefix); };
  if (listed(status_keys) || key.starts_with("status-taint.cluster-autoscaler.kubernetes.io/"))
    return TaintRole::Passing;
  // Cilium and several CSI drivers keep pods away with "<name>/agent-not-ready" until their agent runs.
  if (listed(kStartingKeys) || listed(startup_keys) || std::ranges::any_of(kStartingPrefixes, begins_it) ||
      std::ranges::any_of(startup_prefixes, begins_it) || key.ends_with("/agent-not-ready")) {
    return TaintRole::Starting;
  }
  if (key.ends_with("not-ready")) return TaintRole::LikelyStarting;
  const bool ours = taint.key == kToBeDeletedTaint || taint.key == kDeletionCandidateTaint;
  return ours || listed(kPassingKeys) || std::ranges::any_of(kPassingPrefixes, begins_it) ? TaintRole::Passing
                                                                                          : TaintRole::Lasting;
}

}  // namespace plimsoll
