#include "scaling/fit/rejection.h"

#include <array>

#include "scaling/fit/node_ports.h"
#include "support/text.h"

namespace plimsoll {
namespace {

std::string describe_unmet(const Requirement& requirement, const Labels& labels) {
  const Symbol* value = labels.find(requirement.key);
  if (value == nullptr) return fmt::format("needs {}, node has no such label", requirement.str());
  return fmt::format("needs {}, node has {}", requirement.str(), value->empty() ? "an empty value" : value->view());
}

std::string describe_node_choice(const NodeChoice& choice, const Labels& labels) {
  if (const Requirement* unmet = choice.selector.first_unmet(labels)) return describe_unmet(*unmet, labels);
  std::vector<std::string> alternatives;
  for (const NodeTerm& term : choice.affinity.value_or(std::vector<NodeTerm>())) {
    if (const Requirement* unmet = term.labels.first_unmet(labels)) {
      alternatives.push_back(describe_unmet(*unmet, labels));
    } else if (!term.name.empty()) {
      alternatives.push_back("needs " + term.name.front().str());
    }
  }
  return alternatives.empty() ? "its node affinity has no term that can match" : join(alternatives, ", or ");
}

}  // namespace

std::string_view name_of(Rule rule) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"NodeUnschedulable", "TaintToleration", "NodeAffinity", "NodePorts", "NodeResourcesFit", "VolumeRestrictions",
       "NodeVolumeLimits", "VolumeBinding", "VolumeZone", "PodTopologySpread", "InterPodAffinity", "DynamicResources",
       "NodeDeclaredFeatures", "Unreadable"});
  return kNames.at(static_cast<size_t>(rule));
}

Symbol subject_of(const Rejection& rejection, const PodShape& shape, const NodeInfo& info) {
  if (rejection.rule == Rule::TaintToleration) return first_untolerated(info.node.taints, shape.tolerations)->key;
  if (std::string_view(rejection.wording) == "{}") return {};  // It is a whole sentence.
  if (rejection.rule != Rule::NodeAffinity) return rejection.subject_or_empty();
  const Requirement* unmet = shape.nodes.selector.first_unmet(info.node.labels);
  if (const NodeTerms& terms = shape.nodes.affinity; unmet == nullptr && terms && !terms->empty())
    unmet = terms->front().labels.first_unmet(info.node.labels);
  return unmet != nullptr ? unmet->key : Symbol();
}

std::string describe(const Rejection& rejection, const PodShape& shape, const NodeInfo& info) {
  const Symbol subject = rejection.subject_or_empty();
  switch (rejection.rule) {
    case Rule::NodeAffinity:
      return describe_node_choice(shape.nodes, info.node.labels);
    case Rule::TaintToleration:
      return "does not tolerate the taint " + first_untolerated(info.node.taints, shape.tolerations)->str();
    case Rule::NodePorts:
      return fmt::format("host port {} is taken", first_taken_port(shape, info)->number);
    case Rule::NodeResourcesFit: {
      const int64_t free =
          std::max<int64_t>(0, info.node.allocatable.get(subject) - info.used_against(shape).get(subject));
      return fmt::format("needs {} {}, node has {} free", format_amount(subject, shape.requests.get(subject)), subject,
                         format_amount(subject, free));
    }
    default:
      return fmt::format(fmt::runtime(rejection.wording), subject);
  }
}

}  // namespace plimsoll
