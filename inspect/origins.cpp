#include "inspect/origins.h"

namespace plimsoll {
namespace {

Symbol origin(const GroupView& view, bool is_hinted, const std::map<Symbol, Symbol>& origins, const Symbol& key) {
  if (!view.basis.node.empty() && !(view.basis.has_hints && is_hinted)) return view.basis.node;
  const auto found = origins.find(key);
  return found != origins.end() ? found->second : view.group->hints.origins.others;
}

}  // namespace

Symbol origin_of_label(const GroupView& view, const Symbol& key) {
  const Hints& hints = view.group->hints;
  const bool is_hinted = hints.labels.has(key);
  if (view.basis.node.empty() && !is_hinted && !hints.default_labels.has(key)) return "the label that it repeats";
  return origin(view, is_hinted, hints.origins.labels, key);
}

Symbol origin_of_taint(const GroupView& view, const Symbol& key) {
  const Hints& hints = view.group->hints;
  return origin(view, find_taint(hints.taints, key) != nullptr, hints.origins.taints, key);
}

Symbol origin_of_resource(const GroupView& view, const Symbol& name) {
  const Hints& hints = view.group->hints;
  return origin(view, hints.give_size() && hints.capacity.get(name) > 0, hints.origins.resources, name);
}

Symbol origin_of(const GroupView& view, const Refusal& refusal) {
  if (!refusal.rule) return {};
  const Node& node = view.node_template->node();
  const Symbol& subject = refusal.subject;
  if (refusal.rule == Rule::NodeAffinity && node.labels.has(subject) && subject != kHostnameLabel)
    return origin_of_label(view, subject);
  if (refusal.rule == Rule::TaintToleration) return origin_of_taint(view, subject);
  if (refusal.rule == Rule::NodeResourcesFit && node.allocatable.get(subject) > 0)
    return origin_of_resource(view, subject);
  return {};
}

}  // namespace plimsoll
