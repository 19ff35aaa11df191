#include "scaling/groups/traits.h"

#include <algorithm>
#include <array>

namespace plimsoll {
namespace {

using Why = LeftOut::Why;

// How one label stands among the witnesses.
struct LabelTally {
  absl::InlinedVector<std::pair<Symbol, int>, 1> values;  // Those that no person set, the first witness's first.
  Symbol any_value;
  int holders = 0;
  int by_hand = 0;
  int may_recur = 0;

  void count(const Symbol& value, const LaterEdits::Label* edit) {
    if (holders++ == 0) any_value = value;
    if (edit != nullptr) {
      ++by_hand;
      may_recur += edit->may_recur ? 1 : 0;
    } else if (auto* const known = std::ranges::find(values, value, &std::pair<Symbol, int>::first);
               known != values.end()) {
      ++known->second;
    } else {
      values.emplace_back(value, 1);
    }
  }

  // There must be one that no person set.
  Symbol usual_value(const Symbol& key) const {
    if (describes_machine(key)) return values.front().first;
    const auto* const most = std::ranges::max_element(values, {}, &std::pair<Symbol, int>::second);
    return most->second * 2 > holders - by_hand ? most->first : kVaryingValue;
  }
};

class TraitChooser {
 public:
  TraitChooser(NodeSample& sample, GroupState& group, Witnesses witnesses)
      : sample_(sample), group_(group), witnesses_(witnesses) {}

  void choose_labels() {
    std::map<Symbol, LabelTally> tallies;
    for (const InstanceState* machine : witnesses_.machines) {
      const Node& node = machine->node_info->node;
      for (const auto& [key, value] : shareable_labels(node)) {
        const LaterEdits::Label* edit = node.edits.label(key);
        // Whoever sets the zone on one machine will have to set it on the next.
        tallies[key].count(value, edit != nullptr && edit->may_recur && describes_machine(key) ? nullptr : edit);
      }
    }
    sample_.labels = history_.birth ? history_.birth->labels : Labels();
    sample_.doubtful_labels = {};
    std::erase_if(history_.partial_labels, [&](const auto& entry) { return !tallies.contains(entry.first); });
    for (const auto& [key, tally] : tallies) {
      if (!hints_.labels.has(key) || describes_machine(key)) judge_label(key, tally);
    }
    if (earlier_ == nullptr || history_.birth) return;
    // A label that has gone from every node may have been a person's, or may have been taken off by one.
    for (const Labels* labels : {&earlier_->labels, &earlier_->doubtful_labels}) {
      for (const auto& [key, value] : *labels) {
        if (!tallies.contains(key) && !hints_.labels.has(key)) sample_.doubtful_labels.set(key, value);
      }
    }
  }

  void choose_taints(const TaintSettings& settings) {
    std::map<Taint, size_t> holders;
    for (const InstanceState* machine : witnesses_.machines) {
      for (const Taint& taint : machine->node_info->node.taints) ++holders[taint];
    }
    if (witnesses_.machines.empty() && earlier_ != nullptr) {
      for (const Taint& taint : earlier_->taints) holders[taint] = 0;
    }
    std::vector<Taint> on_all;
    std::vector<Taint> on_some;
    for (const auto& [taint, count] : holders) {
      if (const TaintRole role = settings.role_of(taint); role != TaintRole::Lasting) {
        leave_out(taint, role == TaintRole::Passing ? Why::Passing : Why::StartUp);
      } else if (find_taint(hints_.taints, taint.key) == nullptr) {
        (count == witnesses_.machines.size() ? on_all : on_some).push_back(taint);
      }
    }
    sample_.taints = history_.birth ? history_.birth->taints : std::vector<Taint>();
    sample_.doubtful_taints = earlier_ != nullptr ? earlier_->doubtful_taints : std::set<Symbol>();
    if (history_.birth) sample_.doubtful_taints = doubts_about(*history_.birth, on_all);
    for (const Taint& taint : on_some) {
      if (std::ranges::count(sample_.taints, taint) == 0) leave_out(taint, Why::OnlySomeNodes);
    }
    const bool in_doubt = !witnesses_.are_sound || were_tainted_later(on_some);
    for (const Taint& taint : on_all) judge_taint(taint, in_doubt);
    std::erase_if(sample_.doubtful_taints,
                  [&](const Symbol& key) { return find_taint(sample_.taints, key) == nullptr; });
  }

  void list_doubts() {
    for (const auto& [key, value] : sample_.doubtful_labels) leave_out(key, value, Why::Doubtful);
    for (const Taint& taint : sample_.taints) {
      if (sample_.doubtful_taints.contains(taint.key)) leave_out(taint, Why::Doubtful);
    }
  }

 private:
  void judge_label(const Symbol& key, const LabelTally& tally) {
    const bool on_all = tally.holders == std::ssize(witnesses_.machines);
    if (history_.birth && history_.birth->labels.has(key)) {
      if (on_all && tally.by_hand == 0 && tally.values.size() == 1) accept_label(key, tally.any_value);
      if (tally.holders > 1 && std::ssize(tally.values) == tally.holders && !describes_machine(key))
        promise(key, kVaryingValue);
    } else if (!on_all) {
      // One node's agent may have failed. So a label is given up only once it has been put to the test.
      if (history_.partial_labels.contains(key) || (earlier_ != nullptr && earlier_->doubtful_labels.has(key)))
        history_.partial_labels[key] = tally.holders;
      leave_out(key, tally.any_value, tally.by_hand == tally.holders ? Why::SetByHand : Why::OnlySomeNodes);
    } else if (const auto partial = history_.partial_labels.find(key);
               partial != history_.partial_labels.end() && partial->second >= tally.holders) {
      // The nodes that lacked it have gone; they did not get it.
      leave_out(key, tally.any_value, Why::NotOnANewNode);
    } else if (tally.by_hand < tally.holders) {
      history_.partial_labels.erase(key);
      accept_label(key, tally.usual_value(key));
    } else {
      keep_earlier_value(key);
      if (tally.may_recur == tally.holders) {
        sample_.doubtful_labels.set(key, tally.any_value);
      } else {
        leave_out(key, tally.any_value, Why::SetByHand);
      }
    }
  }

  // Every witness has the label, and nothing on them says that it came later.
  void accept_label(const Symbol& key, const Symbol& value) {
    const Labels* before = history_.birth ? &history_.birth->labels : nullptr;
    if (before == nullptr && earlier_ != nullptr) before = &earlier_->labels;
    const Symbol* old = before != nullptr ? before->find(key) : nullptr;
    const bool is_news = before != nullptr && (old == nullptr || (*old != value && *old != kVaryingValue));
    if (is_news && !describes_machine(key) && (old == nullptr || value != kVaryingValue)) {
      keep_earlier_value(key);
      sample_.doubtful_labels.set(key, value);
      return;
    }
    promise(key, value);
  }

  void promise(const Symbol& key, const Symbol& value) {
    sample_.labels.set(key, value);
    if (value == kVaryingValue) leave_out(key, value, Why::Varies);
  }

  void keep_earlier_value(const Symbol& key) {
    if (!history_.birth && earlier_ != nullptr && earlier_->labels.has(key))
      sample_.labels.set(key, earlier_->labels.get(key));
  }

  void judge_taint(const Taint& taint, bool in_doubt) {
    if (std::ranges::count(sample_.taints, taint) > 0) return;
    if (history_.shed_taints.contains(taint.key)) {
      leave_out(taint, Why::StartUp);
    } else if (history_.birth || (earlier_ != nullptr && std::ranges::count(earlier_->taints, taint) == 0)) {
      leave_out(taint, Why::AddedLater);
    } else {
      sample_.taints.push_back(taint);
      if (in_doubt || came_after_a_pod(taint)) sample_.doubtful_taints.insert(taint.key);
    }
  }

  std::set<Symbol> doubts_about(const Birth& birth, const std::vector<Taint>& on_all) const {
    std::set<Symbol> keys = birth.surprises;
    for (const Taint& taint : birth.taints) {
      const bool is_borne_out = witnesses_.are_sound && std::ranges::count(on_all, taint) > 0;
      if (birth.is_stale && taint.repels() && !is_borne_out && find_taint(hints_.taints, taint.key) == nullptr)
        keys.insert(taint.key);
    }
    return keys;
  }

  // If some nodes show no edit, then a taint that only some have accounts for it on the others.
  bool were_tainted_later(const std::vector<Taint>& on_some) const {
    const auto is_edited = [](const InstanceState* machine) { return machine->node_info->node.edits.taints; };
    const auto is_unexplained = [&](const InstanceState* machine) {
      const std::vector<Taint>& taints = machine->node_info->node.taints;
      return is_edited(machine) && std::ranges::find_first_of(taints, on_some) == taints.end();
    };
    return std::ranges::all_of(witnesses_.machines, is_edited) ||
           std::ranges::any_of(witnesses_.machines, is_unexplained);
  }

  // Whoever writes the taints next wipes out the sign in managedFields. A pod that the taint would have kept away
  // stays.
  bool came_after_a_pod(const Taint& taint) const {
    return std::ranges::any_of(witnesses_.machines, [&](const InstanceState* machine) {
      const NodeInfo& info = *machine->node_info;
      return std::ranges::any_of(info.pods, [&](const Pod* pod) {
        // A bare pod may have named its node itself.
        return !pod->shape->controller.kind.empty() && pod->created > info.node.created && is_kept_away(*pod, taint);
      });
    });
  }

  void leave_out(const Symbol& key, const Symbol& value, Why why) {
    group_.basis.left_out.push_back({false, key, value, why});
  }
  void leave_out(const Taint& taint, Why why) { group_.basis.left_out.push_back({true, taint.key, taint.str(), why}); }

  static const NodeSample* settled(const std::optional<NodeSample>& sample) {
    return sample && !sample->provisional ? &*sample : nullptr;
  }

  NodeSample& sample_;
  GroupState& group_;
  Witnesses witnesses_;
  const Hints& hints_ = group_.reported->hints;
  NodeHistory& history_ = group_.record->history;
  const NodeSample* earlier_ = settled(group_.record->sample);
};

}  // namespace

bool describes_machine(const Symbol& label) {
  static const std::array<Symbol, 10> kKeys{
      kArchLabel,         kOsLabel,       kZoneLabel,       kRegionLabel,           "beta.kubernetes.io/arch",
      kInstanceTypeLabel, kBetaZoneLabel, kBetaRegionLabel, kBetaInstanceTypeLabel, "beta.kubernetes.io/os"};
  return std::ranges::count(kKeys, label) > 0 || label.view().ends_with("/fault-domain");
}

bool is_kept_away(const Pod& pod, const Taint& taint) {
  return !pod.shape->belongs_to_node() && first_untolerated({&taint, 1}, pod.shape->tolerations) != nullptr;
}

Labels shareable_labels(const Node& node) {
  const Symbol hostname = node.labels.get(kHostnameLabel);
  Labels labels = node.labels;
  for (const auto& [key, value] : node.labels) {
    if (!value.empty() && (value == node.name || value == hostname)) labels.erase(key);
  }
  return labels;
}

void choose_traits(NodeSample& sample, GroupState& group, Witnesses witnesses, const TaintSettings& settings) {
  TraitChooser chooser(sample, group, witnesses);
  if (!witnesses.machines.empty()) chooser.choose_labels();
  chooser.choose_taints(settings);
  chooser.list_doubts();
}

void add_stated_traits(NodeSample& sample, const Hints& hints, const TaintSettings& settings) {
  for (const auto& [key, value] : hints.labels) {
    if (!describes_machine(key) || !sample.labels.has(key)) sample.labels.set(key, value);
  }
  for (const Taint& taint : hints.taints) put_taint(sample.taints, taint);
  std::erase_if(sample.taints, [&](const Taint& taint) { return settings.role_of(taint) != TaintRole::Lasting; });
}

}  // namespace plimsoll
