#include "cloud/clusterapi/search_account.h"

#include <algorithm>

#include "cloud/clusterapi/annotations.h"
#include "cloud/warnings.h"
#include "support/text.h"

namespace plimsoll::clusterapi {
namespace {

std::string wanted_by(const DiscoveryRule& rule) {
  std::string text = rule.ns.empty() ? "in any namespace" : fmt::format("in namespace {}", quote(rule.ns.view()));
  if (!rule.cluster.empty()) text += fmt::format(" of cluster {}", quote(rule.cluster.view()));
  for (const Requirement& label : rule.labels.requirements) text += fmt::format(" with label {}", quote(label.str()));
  return text;
}

std::vector<std::string> differences(const DiscoveryRule& rule, const Scalable& object) {
  std::vector<std::string> found;
  if (!rule.ns.empty() && rule.ns != object.key.ns)
    found.push_back(fmt::format("is not in namespace {}", quote(rule.ns.view())));
  if (!rule.cluster.empty() && rule.cluster != object.cluster)
    found.push_back(fmt::format("is of cluster {}, not {}", quote(object.cluster.view()), quote(rule.cluster.view())));
  if (const Requirement* label = rule.labels.first_unmet(object.labels))
    found.push_back(fmt::format("lacks the label {}", quote(label->str())));
  return found;
}

// All that stands between the object and the rule that it comes nearest to.
std::vector<std::string> shortcomings(const Scalable& object, const Settings& settings) {
  if (!object.authoritative) return {"has handed over to its twin (spec.authoritativeAPI)"};
  if (settings.discovery.empty()) return {"is not named by --nodes"};
  std::vector<std::string> fewest = differences(settings.discovery.front(), object);
  for (const DiscoveryRule& rule : settings.discovery) {
    if (std::vector<std::string> found = differences(rule, object); found.size() < fewest.size())
      fewest = std::move(found);
  }
  if (const Result<Bounds> bounds = read_bounds(object, settings); bounds && bounds->max == 0)
    fewest.push_back(fmt::format("needs the annotation {}, above 0", size_annotation(settings, "max")));
  // It would be a group anywhere else, so it is among OpenShift's twins.
  if (fewest.empty()) fewest.emplace_back("is not a MachineSet");
  return fewest;
}

std::string_view way_out(const Settings& settings) {
  if (settings.discovery.empty()) return "Correct --nodes";
  // On OpenShift, the discovery flag filters nothing.
  return settings.is_machine_api() || !settings.stands_alone ? "Correct the objects"
                                                             : "Correct the objects, or --node-group-auto-discovery";
}

}  // namespace

std::string account_of(const Search& search, const Settings& settings) {
  std::vector<std::string> wanted;
  wanted.reserve(settings.named.size() + settings.discovery.size());
  for (const auto& [id, named] : settings.named) wanted.push_back(fmt::format("for {}", id));
  for (const DiscoveryRule& rule : settings.discovery) wanted.push_back(wanted_by(rule));
  std::string text = fmt::format("Looked among {} objects {}.", settings.api_group, list_a_few(wanted, "; "));
  if (!search.unreadable.empty()) text += fmt::format(" Could not list {}.", list_a_few(search.unreadable, ", "));

  std::set<std::string> clusters;
  std::set<std::pair<size_t, std::string>> skipped;
  for (const Scalable* object : search.objects) {
    if (!object->deployment.empty()) continue;  // Its MachineDeployment speaks for it.
    if (!object->cluster.empty())
      clusters.insert(fmt::format("{} in namespace {}", quote(object->cluster.view()), quote(object->key.ns.view())));
    const std::vector<std::string> reasons = shortcomings(*object, settings);
    skipped.emplace(reasons.size(), fmt::format("{} {}", object->id(), join(reasons, " and ")));
  }
  if (skipped.empty()) {
    return text +
           fmt::format(
               " Saw no {}; check the flags, and that --cloud-config or --kubeconfig leads to the right cluster.",
               settings.is_machine_api() ? "MachineSet" : "MachineDeployment, MachineSet or MachinePool");
  }
  if (!clusters.empty())
    text += fmt::format(" Clusters seen: {}.", list_a_few({clusters.begin(), clusters.end()}, ", "));
  std::vector<std::string> lines;
  lines.reserve(skipped.size());
  for (const auto& [distance, line] : skipped) lines.push_back(line);
  return text + fmt::format(" Passed over: {}. {}.", list_a_few(lines, "; "), way_out(settings));
}

}  // namespace plimsoll::clusterapi
