#include "cloud/oci/search_account.h"

#include <algorithm>
#include <set>

#include "cloud/warnings.h"
#include "support/text.h"

namespace plimsoll::oci {
namespace {

std::vector<std::string> shortcomings(const Json& pool, const DiscoveryRule& rule) {
  if (is_being_deleted(pool)) return {"is being deleted"};
  std::vector<std::string> found;
  if (const std::string_view cluster = pool["clusterId"].text(); !cluster.empty() && cluster != rule.cluster)
    found.push_back(fmt::format("is of cluster {}", quote(cluster)));
  for (const auto& [key, wanted] : rule.tags) {
    const Json& value = tag_of(pool, key);
    if (value.is_null()) {
      found.push_back(fmt::format("lacks the tag {}", quote(key)));
    } else if (value.text() != wanted) {
      found.push_back(fmt::format("has {} for the tag {}", quote(value.text()), quote(key)));
    }
  }
  return found;
}

std::string_view name_of_pool(const Json& pool) {
  for (const char* field : {"name", "displayName"}) {
    if (!pool[field].text().empty()) return pool[field].text();
  }
  return pool["id"].text();
}

}  // namespace

std::string account_of(const DiscoveryRule& rule, const Json::Array* pools) {
  std::vector<std::string> tags;
  tags.reserve(rule.tags.size());
  for (const auto& [key, value] : rule.tags) tags.push_back(fmt::format("{}={}", key, value));
  const std::string wanted = fmt::format(
      "Looked for {} in compartment {} with the tags {}.",
      rule.bounds.kind == PoolKind::NodePool ? "node pools of cluster " + quote(rule.cluster) : "instance pools",
      quote(rule.compartment), quote(join(tags, "&")));
  // A pool that lacks nothing can only come from a wider listing, after the rule's own has failed.
  const auto lacks_nothing = [&](const Json& pool) { return shortcomings(pool, rule).empty(); };
  if (pools == nullptr || std::ranges::any_of(*pools, lacks_nothing))
    return wanted + " Could not list them; check the ids and the policy.";

  // Those that come nearest are listed first.
  std::set<std::pair<size_t, std::string>> skipped;
  for (const Json& pool : *pools) {
    const std::vector<std::string> reasons = shortcomings(pool, rule);
    skipped.emplace(reasons.size(), fmt::format("{} {}", quote(name_of_pool(pool)), join(reasons, " and ")));
  }
  if (skipped.empty()) return wanted + " Saw no such pool; check the ids, the region and the policy.";
  std::vector<std::string> lines;
  lines.reserve(skipped.size());
  for (const auto& [distance, line] : skipped) lines.push_back(line);
  return fmt::format("{} Passed over: {}. Correct the tags, or --node-group-auto-discovery.", wanted,
                     list_a_few(lines, "; "));
}

}  // namespace plimsoll::oci
