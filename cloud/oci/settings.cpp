#include "cloud/oci/settings.h"

#include <algorithm>
#include <array>

#include "support/ini.h"
#include "support/text.h"

namespace plimsoll::oci {
namespace {

constexpr size_t kMaxConfigBytes = size_t{1} << 20U;

Result<> set_bounds(PoolRef& pool, std::string_view min_text, std::string_view max_text) {
  const auto min = parse_size(min_text);
  const auto max = parse_size(max_text);
  if (!min || !max || *min > *max) return invalid("the bounds must be whole numbers with 0 <= min <= max");
  pool.min = *min;
  pool.max = *max;
  return {};
}

Result<PoolRef> parse_named(std::string_view flag) {
  const std::vector<std::string_view> fields = split(flag, ':');
  if (fields.size() != 3) return invalid("it must have three parts");
  const std::vector<std::string_view> ocid = split(fields[2], '.');
  if (ocid.size() < 5 || ocid[0] != "ocid1" || (ocid[1] != "instancepool" && ocid[1] != "nodepool") ||
      url_escape(fields[2]) != fields[2]) {
    return invalid("the id must be the OCID of an instance pool or a node pool");
  }
  PoolRef pool{ocid[1] == "nodepool" ? PoolKind::NodePool : PoolKind::InstancePool, std::string(fields[2])};
  return set_bounds(pool, fields[0], fields[1]).map([&] { return pool; });
}

Result<DiscoveryRule> parse_discovery(std::string_view flag) {
  std::map<std::string_view, std::string_view> items;
  for (const std::string_view item : split(flag, ',')) items[trim(cut(item, ':').before)] = trim(cut(item, ':').after);
  const bool node_pools = items.contains("nodepoolTags");
  if (node_pools == items.contains("instancepoolTags")) return invalid("give either nodepoolTags or instancepoolTags");
  const char* tags = node_pools ? "nodepoolTags" : "instancepoolTags";
  for (const char* name : {"compartmentId", node_pools ? "clusterId" : tags, tags, "min", "max"}) {
    if (items[name].empty()) return invalid("{} is missing", name);
  }
  DiscoveryRule rule{{node_pools ? PoolKind::NodePool : PoolKind::InstancePool},
                     std::string(items["compartmentId"]),
                     std::string(items["clusterId"])};
  for (const std::string_view tag : split(items[tags], '&')) {
    const std::vector<std::string_view> parts = split(tag, '=');
    if (parts.size() != 2 || parts[0].empty()) return invalid("tag {} is not key=value", quote(tag));
    rule.tags.emplace_back(parts[0], parts[1]);
  }
  return set_bounds(rule.bounds, items["min"], items["max"]).map([&] { return rule; });
}

Result<bool> parse_switch(std::string_view text) {
  using Words = std::array<std::string_view, 4>;
  if (std::ranges::count(Words{"true", "yes", "on", "1"}, to_lower(text)) > 0) return true;
  if (std::ranges::count(Words{"false", "no", "off", "0"}, to_lower(text)) > 0) return false;
  return invalid("{} is not true or false", quote(text));
}

// Upstream's file holds nanoseconds.
Result<> set_refresh_interval(Settings& settings, std::string_view text) {
  const Result<Duration> interval = parse_duration(parse_integer(text) ? fmt::format("{}ns", text) : std::string(text));
  if (!interval) return failure_of(interval);
  if (*interval < 1s) return invalid("{} is under a second; write it like 2m", quote(text));
  settings.refresh_interval = *interval;
  return {};
}

Result<> apply_entry(Settings& settings, const IniEntry& entry) {
  if (entry.key.empty() || to_lower(entry.section) != "global")
    return invalid("expected key = value, under the heading [Global]");
  std::string_view value = trim(std::string_view(entry.value).substr(0, entry.value.find_first_of(";#")));
  if (value.size() > 1 && value.ends_with('"') && remove_prefix(value, "\"")) value.remove_suffix(1);
  if (entry.key == "compartment-id" || entry.key == "region") {
    if (url_escape(value) != value)
      return invalid("{} is {}; it may hold only letters, digits, dots and dashes", entry.key, quote(value));
    if (!value.empty()) (entry.key == "region" ? settings.region : settings.compartment) = value;
    return {};
  }
  if (entry.key == "refresh-interval") return set_refresh_interval(settings, value);
  if (entry.key == "use-non-member-annotation")
    return parse_switch(value).map([&](bool on) { settings.marks_non_members = on; });
  if (entry.key == "use-instance-principals") {
    return parse_switch(value).map(
        [&](bool on) { settings.sign_in = on ? SignIn::InstancePrincipal : SignIn::ConfigFile; });
  }
  return invalid(
      "unknown key {}; the keys are compartment-id, region, refresh-interval, use-instance-principals and "
      "use-non-member-annotation",
      quote(entry.key));
}

Result<> apply_variables_and_file(Settings& settings, const std::string& cloud_config) {
  const Environment& environment = settings.environment;
  const auto is_true = [&](const char* name) { return environment(name) == "true"; };
  settings.compartment = environment("OCI_COMPARTMENT_ID");
  settings.marks_non_members = is_true("OCI_USE_NON_POOL_MEMBER_ANNOTATION");
  const std::string through_compute = to_lower(environment("DECREASE_TARGET_CHECK_VIA_COMPUTE"));
  settings.counts_through_compute = through_compute == "true" || through_compute == "t" || through_compute == "1";
  if (is_true("OCI_USE_INSTANCE_PRINCIPAL") || is_true("OKE_USE_INSTANCE_PRINCIPAL"))
    settings.sign_in = SignIn::InstancePrincipal;
  if (const std::string interval = environment("OCI_REFRESH_INTERVAL"); !interval.empty()) {
    if (const Result<> set = set_refresh_interval(settings, interval); !set)
      return failure_of(set, "OCI_REFRESH_INTERVAL");
  }
  const Result<std::string> text = cloud_config.empty() ? std::string() : read_file(cloud_config, kMaxConfigBytes);
  if (!text) return failure_of(text, "--cloud-config");
  for (const IniEntry& entry : parse_ini(*text)) {
    if (const Result<> applied = apply_entry(settings, entry); !applied) {
      return failure_of(applied, fmt::format("--cloud-config {}, line {}", quote(cloud_config), entry.line));
    }
  }
  if (is_true("OCI_USE_WORKLOAD_IDENTITY")) settings.sign_in = SignIn::WorkloadIdentity;
  return {};
}

}  // namespace

const Json& tag_of(const Json& pool, std::string_view key) {
  const std::vector<std::string_view> parts = split(key, '.');
  return parts.size() == 2 ? pool["definedTags"][parts[0]][parts[1]] : pool["freeformTags"][key];
}

bool is_being_deleted(const Json& pool) {
  const std::string_view lifecycle = pool["lifecycleState"].text();
  return lifecycle.starts_with("TERMINAT") || lifecycle.starts_with("DELET");
}

bool DiscoveryRule::matches(const Json& pool) const {
  return std::ranges::all_of(tags, [&](const auto& tag) {
    const Json& value = tag_of(pool, tag.first);
    return !value.is_null() && value.text() == tag.second;
  });
}

Result<Settings> make_settings(const ProviderOptions& options, const Environment& environment) {
  if (!options.nodes.empty() && !options.auto_discovery.empty())
    return invalid("with OCI, give either --nodes or --node-group-auto-discovery, not both");
  Settings settings{.defaults = options.group_defaults, .environment = environment};
  for (const std::string& flag : options.nodes) {
    const Result<PoolRef> pool = parse_named(flag);
    if (!pool) return invalid("--nodes={}: {}; the form is MIN:MAX:OCID", quote(flag), pool.error().message);
    if (std::ranges::count(settings.named, pool->id, &PoolRef::id) > 0)
      return invalid("--nodes={}: this pool is named twice; remove one", quote(flag));
    settings.named.push_back(*pool);
  }
  for (const std::string& flag : options.auto_discovery) {
    const Result<DiscoveryRule> rule = parse_discovery(flag);
    if (!rule) {
      return invalid(
          "--node-group-auto-discovery={}: {}; the form is "
          "clusterId:OCID,compartmentId:OCID,nodepoolTags:k=v&k=v,min:N,max:N "
          "or compartmentId:OCID,instancepoolTags:k=v,min:N,max:N",
          quote(flag), rule.error().message);
    }
    settings.discovery.push_back(*rule);
  }
  return apply_variables_and_file(settings, options.cloud_config).map([&] { return settings; });
}

}  // namespace plimsoll::oci
