#include "inspect/what_if/quotas.h"

#include <algorithm>

#include "informers/batch_decoders.h"
#include "informers/common_fields.h"
#include "inspect/what_if/kinds.h"
#include "support/text.h"

namespace plimsoll {
namespace {

// "cpu" is short for "requests.cpu".
std::string spelt_out(std::string_view key) {
  const bool is_short = key == "cpu" || key == "memory" || key == "ephemeral-storage" || key.starts_with("hugepages-");
  return fmt::format("{}{}", is_short ? "requests." : "", key);
}

int64_t amount_for(std::string_view key, const Json& value) {
  const Quantity quantity = read_quantity(kube::Value(value));
  return key.ends_with(".cpu") ? quantity.milli() : quantity.whole();
}

std::string amount_text(std::string_view key, int64_t amount) {
  if (key.ends_with("memory") || key.ends_with("storage")) return format_amount(kMemory, amount);
  return key.ends_with(".cpu") ? format_amount(kCpu, amount) : std::to_string(amount);
}

bool counts_workloads(std::string_view key) {
  return key.ends_with("replicationcontrollers") ||
         (key.starts_with("count/") && (key.ends_with(".apps") || key.ends_with(".batch")));
}

}  // namespace

void check_quota(const kube::Value& quota) {
  read_quota_scopes(quota);
  quota.for_field("spec", 0, [](const kube::Value& spec) {
    Resources ignored;
    spec.for_field("hard", 0, [&](const kube::Value& map) { add_resources(ignored, map); });
  });
}

void Quotas::note_pod(const Json& pod) {
  const std::string_view phase = pod["status"]["phase"].text();
  const Result<PodUse> use = kube::decode_safely([&] { return use_of(pod["spec"]); });
  if (use && phase != "Succeeded" && phase != "Failed")
    uses_[pod["metadata"]["namespace"].text()][pod["metadata"]["name"].text()] = *use;
}

PodUse Quotas::use_by(const Pod& pod) {
  quotas_of(pod.shape->ns);
  const std::map<Symbol, PodUse>& known = uses_[pod.shape->ns];
  const auto found = known.find(pod.name.view());
  return found != known.end() ? found->second : PodUse{.requests = pod.shape->requests};
}

int64_t Quotas::charge(const Quota& quota, std::string_view key, const PodUse* use,
                       std::span<const VolumeClaim> claims) const {
  constexpr std::string_view kByClass = ".storageclass.storage.k8s.io/";
  const size_t by_class = key.find(kByClass);
  const std::string_view rest = by_class == std::string_view::npos ? key : key.substr(by_class + kByClass.size());
  if (rest == "requests.storage" || rest.ends_with("persistentvolumeclaims")) {
    int64_t total = 0;
    for (const VolumeClaim& claim : claims) {
      if (rest == key || snapshot_.cluster.storage.class_name_of(claim).view() == key.substr(0, by_class))
        total += rest == "requests.storage" ? claim.terms.bytes : 1;
    }
    return total;
  }
  if (use == nullptr || !quota.scopes.matches(use->scopes())) return 0;
  if (key == "pods" || key == "count/pods") return 1;
  if (remove_prefix(key, "requests.")) return use->requests.get(key);
  // The server does not count the limits of devices.
  return remove_prefix(key, "limits.") && !is_extended(key) ? use->limits.get(key) : 0;
}

Quotas::Quota Quotas::read(const kube::Overlay::Object& object, const Symbol& ns) {
  Quota quota{&object.result(), read_quota_scopes(kube::Value(object.result()))};
  const Json& spec = object.result()["spec"];
  for (const auto& [written, hard] : spec["hard"].members()) {
    const std::string key = spelt_out(written);
    if (counts_workloads(key)) {
      snapshot_.findings.left_out.insert(
          {title_of(*quota.object), fmt::format("its limit on {} is not checked", shorten(key, 100))});
    }
    int64_t used = 0;
    for (const auto& [name, use] : uses_[ns]) used += charge(quota, key, &use, {});
    snapshot_.cluster.storage.claims.for_namespace(ns, [&](const Symbol& /*name*/, const VolumeClaim& claim) {
      used += charge(quota, key, nullptr, std::span(&claim, 1));
    });
    // The server's own count knows of pods that the files leave out.
    if (const Json& counted = object.existing["status"]["used"][written]; !counted.is_null())
      used = std::max(used, amount_for(key, counted));
    quota.ceilings.push_back({key, hard.str(), amount_for(key, hard), used});
  }
  return quota;
}

std::vector<Quotas::Quota>& Quotas::quotas_of(const Symbol& ns) {
  const auto [entry, is_new] = quotas_.try_emplace(ns);
  if (!is_new) return entry->second;
  const kube::Overlay::Objects& objects = objects_.of(kinds::kResourceQuota, ns.view());
  if (!objects.empty()) objects_.for_live(kinds::kPod, ns.view(), [&](const Json& pod) { note_pod(pod); });
  for (const auto& [name, object] : objects) entry->second.push_back(read(object, ns));
  return entry->second;
}

std::string Quotas::take(const ObjectKey& pod, const PodUse& use, std::span<const VolumeClaim> claims) {
  std::vector<Quota>& quotas = quotas_of(pod.ns);
  if (quotas.empty()) return {};
  for (const Quota& quota : quotas) {
    for (const auto& [key, text, hard, used] : quota.ceilings) {
      if (std::ranges::count(use.unstated, Symbol(key)) > 0 && quota.scopes.matches(use.scopes()))
        return fmt::format("{} needs every container to state {}", title_of(*quota.object), key);
      const int64_t more = charge(quota, key, &use, claims);
      if (more == 0 || used + more <= hard) continue;
      return fmt::format("{} allows {} {}; {} are used, and one more pod needs {}", title_of(*quota.object), text, key,
                         amount_text(key, used), amount_text(key, more));
    }
  }
  for (Quota& quota : quotas) {
    for (Ceiling& ceiling : quota.ceilings) ceiling.used += charge(quota, ceiling.key, &use, claims);
  }
  uses_[pod.ns][pod.name] = use;
  return {};
}

void Quotas::release(const ObjectKey& pod) {
  std::vector<Quota>& quotas = quotas_of(pod.ns);
  const auto released = uses_[pod.ns].extract(pod.name);
  if (!released) return;
  for (Quota& quota : quotas) {
    for (Ceiling& ceiling : quota.ceilings) ceiling.used -= charge(quota, ceiling.key, &released.mapped(), {});
  }
}

}  // namespace plimsoll
