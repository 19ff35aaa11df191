#include "inspect/origins.h"

#include "scaling/groups/node_template.h"
#include "scaling/groups/traits.h"

namespace plimsoll {

Symbol TemplateOrigins::find(bool is_hinted, const std::map<Symbol, Symbol>& origins, const Symbol& key) const {
  if (!group.basis.node.empty() && !is_hinted) return group.basis.node;
  const auto found = origins.find(key);
  return found != origins.end() ? found->second : hints.origins.others;
}

Symbol TemplateOrigins::of_label(const Symbol& key) const {
  const bool is_hinted = hints.labels.has(key);
  if (group.basis.node.empty() && !is_hinted && !hints.default_labels.has(key)) return "the label that it repeats";
  return find(is_hinted && (group.basis.has_hints || !describes_machine(key)), hints.origins.labels, key);
}

Symbol TemplateOrigins::of_taint(const Symbol& key) const {
  return find(find_taint(hints.taints, key) != nullptr, hints.origins.taints, key);
}

Symbol TemplateOrigins::of_resource(const Symbol& name) const {
  return find(group.basis.has_hints && hints.give_size() && hints.capacity.get(name) > 0, hints.origins.resources,
              name);
}

Symbol TemplateOrigins::of_pool(const Boxed<DevicePool>& pool) const {
  if (std::ranges::count(hints.devices, pool) > 0) return find(true, hints.origins.devices, pool->driver);
  // They need not be those of the node that gives the size.
  return group.basis.node.view().starts_with("node ") ? Symbol("the group's nodes") : group.basis.node;
}

Symbol TemplateOrigins::of(const Refusal& refusal) const {
  if (!refusal.rule) return {};
  const Node& node = group.node_template->node();
  const Symbol& subject = refusal.subject;
  if (refusal.rule == Rule::NodeAffinity && node.labels.has(subject) && subject != kHostnameLabel)
    return of_label(subject);
  if (refusal.rule == Rule::TaintToleration) return of_taint(subject);
  if (refusal.rule == Rule::NodeResourcesFit && node.allocatable.get(subject) > 0) return of_resource(subject);
  if (refusal.rule == Rule::DynamicResources) {
    std::set<Symbol> sources;
    for (const Boxed<DevicePool>& pool : group.node_template->node_info().devices.pools) sources.insert(of_pool(pool));
    if (sources.size() == 1) return *sources.begin();
  }
  return {};
}

}  // namespace plimsoll
