#include "inspect/origins.h"

namespace plimsoll {
namespace {

Symbol origin(const GroupState& group, bool is_hinted, const std::map<Symbol, Symbol>& origins, const Symbol& key) {
  if (!group.basis.node.empty() && !(group.basis.has_hints && is_hinted)) return group.basis.node;
  const auto found = origins.find(key);
  return found != origins.end() ? found->second : group.reported->hints.origins.others;
}

}  // namespace

Symbol origin_of_label(const GroupState& group, const Symbol& key) {
  const Hints& hints = group.reported->hints;
  const bool is_hinted = hints.labels.has(key);
  if (group.basis.node.empty() && !is_hinted && !hints.default_labels.has(key)) return "the label that it repeats";
  return origin(group, is_hinted, hints.origins.labels, key);
}

Symbol origin_of_taint(const GroupState& group, const Symbol& key) {
  const Hints& hints = group.reported->hints;
  return origin(group, find_taint(hints.taints, key) != nullptr, hints.origins.taints, key);
}

Symbol origin_of_resource(const GroupState& group, const Symbol& name) {
  const Hints& hints = group.reported->hints;
  return origin(group, hints.give_size() && hints.capacity.get(name) > 0, hints.origins.resources, name);
}

Symbol origin_of(const GroupState& group, const Refusal& refusal) {
  if (!refusal.rule) return {};
  const Node& node = group.node_template->node();
  const Symbol& subject = refusal.subject;
  if (refusal.rule == Rule::NodeAffinity && node.labels.has(subject) && subject != kHostnameLabel)
    return origin_of_label(group, subject);
  if (refusal.rule == Rule::TaintToleration) return origin_of_taint(group, subject);
  if (refusal.rule == Rule::NodeResourcesFit && node.allocatable.get(subject) > 0)
    return origin_of_resource(group, subject);
  return {};
}

}  // namespace plimsoll
