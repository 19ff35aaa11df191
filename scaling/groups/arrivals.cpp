#include "scaling/groups/arrivals.h"

#include <algorithm>

#include "scaling/groups/devices.h"
#include "scaling/groups/learning.h"
#include "scaling/groups/mismatch.h"
#include "scaling/groups/published_devices.h"
#include "scaling/groups/traits.h"

namespace plimsoll {
namespace {

// How long a ready node is given to lose a taint, or gain a label, when nothing says for sure that it will.
constexpr Duration kAgentGrace = 90s;

constexpr int kMostRepeats = 5;

// An hour, and four times as long for each node that has shown the same.
Duration trust_in(const Birth& birth) {
  return 1h * (1U << (2U * static_cast<unsigned>(std::min(birth.repeats, kMostRepeats))));
}

const YoungNode* youth_of(const InstanceState& machine, const GroupRecord& record) {
  const auto found = record.young_nodes.find(machine.node_info->node.name);
  return found != record.young_nodes.end() ? &found->second : nullptr;
}

// The taint cannot have been there when that pod was placed.
bool runs_pod_despite(const NodeInfo& info, const Taint& taint) {
  return std::ranges::any_of(info.pods, [&](const Pod* pod) { return is_kept_away(*pod, taint); });
}

enum class Wait { None, Briefly, ToDeadline };

// The hints' word is worth only a short wait once the last new node has run out of time without the thing.
Wait wait_for_stated_traits(const Node& node, const GroupState& group, const TaintSettings& taints) {
  const Hints& hints = group.reported->hints;
  const std::optional<Birth>& birth = group.record->history.birth;
  Wait wait = Wait::None;
  for (const auto& [key, value] : hints.labels) {
    if (node.labels.has(key) || describes_machine(key)) continue;
    wait = std::max(wait, !birth || birth->labels.has(key) ? Wait::ToDeadline : Wait::Briefly);
  }
  for (const Taint& taint : hints.taints) {
    const bool is_missing =
        taints.role_of(taint) == TaintRole::Lasting && find_taint(node.taints, taint.key) == nullptr;
    if (!is_missing || !taint.repels() || node.edits.taints) continue;
    wait = std::max(wait, !birth || find_taint(birth->taints, taint.key) != nullptr ? Wait::ToDeadline : Wait::Briefly);
  }
  return wait;
}

bool knows_settled_node(const GroupRecord& record) { return record.sample && !record.sample->provisional; }

// Those that the group's older nodes have, and this one has not.
std::vector<Symbol> owed_labels(const Node& node, const GroupRecord& record) {
  std::vector<Symbol> owed;
  if (!record.sample || record.sample->provisional) return owed;
  for (const Labels* labels : {&record.sample->labels, &record.sample->doubtful_labels}) {
    for (const auto& [key, value] : *labels) {
      if (!node.labels.has(key) && !describes_machine(key)) owed.push_back(key);
    }
  }
  return owed;
}

// A taint that keeps pods away, and that the group's nodes are not known to keep.
bool is_unexpected(const Taint& taint, const GroupState& group, const TaintSettings& taints) {
  const Hints& hints = group.reported->hints;
  const std::optional<NodeSample>& sample = group.record->sample;
  return taint.repels() && taints.role_of(taint) == TaintRole::Lasting &&
         find_taint(hints.taints, taint.key) == nullptr &&
         find_taint(sample ? sample->taints : hints.default_taints, taint.key) == nullptr;
}

Wait wait_for_shedding(const Node& node, const YoungNode& youth, const GroupState& group, const TaintSettings& taints) {
  const GroupRecord& record = *group.record;
  const auto is_likely_starting = [&](const Taint& taint) {
    return taints.role_of(taint) == TaintRole::LikelyStarting;
  };
  if (std::ranges::any_of(node.taints, is_likely_starting)) return Wait::ToDeadline;
  Wait wait = Wait::None;
  for (const Taint& taint : youth.born_with) {
    if (std::ranges::count(node.taints, taint) == 0) continue;
    if (youth.watched && record.sample && record.sample->doubtful_taints.contains(taint.key)) wait = Wait::Briefly;
    if (!is_unexpected(taint, group, taints)) continue;
    if (record.history.shed_taints.contains(taint.key) || (youth.watched && knows_settled_node(record)))
      return Wait::ToDeadline;
    if ((record.sample || group.reported->hints.give_size()) && !node.edits.taints) wait = Wait::Briefly;
  }
  return wait;
}

void note_birth(GroupState& group, const Node& node, YoungNode& youth, const TaintSettings& taints,
                bool ran_out_of_time) {
  GroupRecord& record = *group.record;
  Birth birth{.node = node.name, .labels = shareable_labels(node), .born = node.created};
  const auto was_awaited = [&](const Symbol& key) {
    return record.sample && (record.sample->doubtful_labels.has(key) || record.sample->labels.has(key));
  };
  for (const LaterEdits::Label& edit : node.edits.labels) {
    if (!was_awaited(edit.key)) birth.labels.erase(edit.key);
  }
  for (const Taint& taint : youth.born_with) {
    if (find_taint(node.taints, taint.key) == nullptr) {
      record.history.shed_taints.insert(taint.key);
      continue;
    }
    const bool may_yet_go =
        knows_settled_node(record) || record.history.shed_taints.contains(taint.key) || ran_out_of_time;
    if (may_yet_go && is_unexpected(taint, group, taints)) birth.surprises.insert(taint.key);
    record.history.shed_taints.erase(taint.key);
    birth.taints.push_back(taint);
  }
  if (const std::optional<Birth>& last = record.history.birth;
      last && !birth.taints.empty() && last->taints == birth.taints)
    birth.repeats = std::min(last->repeats + 1, kMostRepeats);
  youth.owed_labels = owed_labels(node, record);
  record.history.birth = std::move(birth);
}

// An agent may take longer than its node was waited for. What happens to an old node is no agent's start-up.
void follow_birth(Birth& birth, const Node& node, const YoungNode* youth, GroupState& group, Time now) {
  // One that joined at the end of its time to start has hardly been waited for.
  const bool is_young = youth != nullptr || now < node.created + kAgentGrace;
  std::erase_if(birth.taints, [&](const Taint& taint) {
    const bool is_shed = (is_young || birth.surprises.contains(taint.key)) &&
                         find_taint(node.taints, taint.key) == nullptr &&
                         find_taint(group.reported->hints.taints, taint.key) == nullptr;
    if (is_shed) group.record->history.shed_taints.insert(taint.key);
    return is_shed;
  });
  if (youth == nullptr) return;
  for (const Symbol& key : youth->owed_labels) {
    if (!birth.labels.has(key) && node.labels.has(key)) birth.labels.set(key, node.labels.get(key));
  }
}

}  // namespace

void note_young_nodes(GroupState& group, const TaintSettings& taints, Deadline& deadline) {
  GroupRecord& record = *group.record;
  const Time now = deadline.now();
  if (std::optional<Birth>& birth = record.history.birth; birth && !birth->taints.empty())
    birth->is_stale = deadline.passed(birth->born + trust_in(*birth));
  const std::optional<Time> watched_since = record.watched_since;
  record.watched_since = watched_since.value_or(now);
  std::map<Symbol, YoungNode> earlier = std::exchange(record.young_nodes, {});
  for (const InstanceState& machine : group.machines) {
    if (machine.node_info == nullptr) continue;
    const Node& node = machine.node_info->node;
    auto known = earlier.extract(node.name);
    if (now >= machine.deadline && (!known || known.mapped().arrived)) continue;
    // A Node's time has whole seconds.
    const bool is_new = !node.ready || (watched_since && node.created + 1s > *watched_since);
    YoungNode& youth = record.young_nodes[node.name] =
        known ? std::move(known.mapped())
              : YoungNode{
                    .watched = is_new, .predicted = record.last_template, .predicted_devices = expected_pools(group)};
    if (youth.arrived || (known && node.edits.taints)) continue;
    for (const Taint& taint : node.taints) {
      if (taints.role_of(taint) == TaintRole::Lasting && !runs_pod_despite(*machine.node_info, taint))
        put_taint(youth.born_with, taint);
    }
  }
}

bool is_still_starting(const InstanceState& machine, const GroupState& group, const TaintSettings& taints,
                       Deadline& deadline) {
  const GroupRecord& record = *group.record;
  const Node& node = machine.node_info->node;
  if (lacks_devices(*machine.node_info, group) || lacks_pools(*machine.node_info, group)) return true;
  const YoungNode* youth = youth_of(machine, record);
  if (youth == nullptr || youth->arrived) return false;
  if (first_incomplete_pool(*machine.node_info) != nullptr) return true;

  Wait wait = wait_for_shedding(node, *youth, group, taints);
  if (is_current(machine, record)) {
    wait = std::max({wait, wait_for_stated_traits(node, group, taints),
                     owed_labels(node, record).empty() ? Wait::None : Wait::Briefly});
  }
  return wait == Wait::ToDeadline ||
         (wait == Wait::Briefly && !deadline.passed(std::max(node.created, node.ready_changed) + kAgentGrace));
}

std::vector<TemplateMismatch> note_arrivals(GroupState& group, const TaintSettings& taints, Time now) {
  GroupRecord& record = *group.record;
  std::vector<TemplateMismatch> mismatches;
  for (const InstanceState& machine : group.machines) {
    if (machine.phase != InstancePhase::Ready) continue;
    const Node& node = machine.node_info->node;
    if (std::optional<Birth>& birth = record.history.birth; birth && birth->node == node.name)
      follow_birth(*birth, node, youth_of(machine, record), group, now);
    const auto found = record.young_nodes.find(node.name);
    if (found == record.young_nodes.end() || std::exchange(found->second.arrived, true)) continue;
    YoungNode& youth = found->second;
    const std::shared_ptr<const Node> predicted = std::move(youth.predicted);
    if (!youth.watched || !is_current(machine, record)) continue;
    note_birth(group, node, youth, taints, now >= machine.deadline);
    if (predicted == nullptr) continue;
    auto differences = compare_with_template(*machine.node_info, *predicted, youth.predicted_devices, group, taints);
    if (!differences.empty())
      mismatches.push_back({{node.name, node.uid, group.id(), machine.instance->id}, std::move(differences)});
  }
  return mismatches;
}

}  // namespace plimsoll
