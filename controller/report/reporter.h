// Tells what was decided and done, and why. Logs, events, metrics and the history all print the plan's own reasons.
#pragma once

#include <set>

#include "controller/report/events.h"
#include "controller/report/metrics.h"

namespace plimsoll {

// Warns of each --price that names no group.
void warn_of_stray_prices(const PriceSettings& prices, std::span<const Group> groups);

// Whether it has a NotTriggerScaleUp event to tell, which must be repeated before it lapses.
bool leaves_any_unserved(const ScaleUpPlan& plan);

class Journal;

class Reporter {
 public:
  Reporter(Events& events, Metrics& metrics, Journal& journal, const Symbol& gpu_label)
      : events_(events), metrics_(metrics), journal_(journal), gpu_label_(gpu_label) {}

  void began_leading();
  void report_failures(const Plan& plan);
  void report_verdicts(const Plan& plan);

  void grew(const Resize& resize);
  void failed_to_grow(const Resize& resize, const Error& error, bool backing_off);
  void lowered(const TargetDecrease& decrease, const Result<>& outcome);
  void cancelled(const Cancellation& cancellation, const Result<>& outcome);

  void began_removal(const Removal& removal);
  void evicted(const Pod& pod, const Result<>& outcome);
  void evicted_without_surge(const Pod& pod, const Sentence& why);
  void detached(const Pod& pod, Time deadline);
  void reattached(const PodRef& pod, const Result<>& outcome);
  void removed(const Removal& removal);
  void gave_back(const Removal& removal, const Error& cause);
  void cleaned_up(const Removal& removal);

 private:
  void warn(const char* reason, std::string_view message);
  void note_drivers(const Plan& plan);
  void report_mismatch(const TemplateMismatch& mismatch);
  void report_backlog(const Plan& plan);
  void report_pods(const NoScaleUp& unserved);
  void report_holder(const HolderRef& holder, const std::string& why);
  void report_groups(const Plan& plan);
  void report_nodes(const ScaleDownPlan& plan);
  Metrics::Tags node_tags(const Node& node, const GroupId& group, const char* reason = nullptr) const;
  void count_failure(const Node& node, const GroupId& group, const char* reason, int machines);
  void count_nodes(const Counter& all, const Counter& with_gpus, Metrics::Tags tags, int amount = 1);
  void count_error(const Error& error, const char* type);

  Events& events_;
  Metrics& metrics_;
  Journal& journal_;
  const Symbol& gpu_label_;  // A provider may learn it late.
  // Of the groups' templates, since a node's slices have gone by the time that its removal is counted.
  std::map<GroupId, std::string> drivers_;
  bool mass_unready_ = false;
  std::map<GroupId, std::string> stopped_;  // From shrinking, and why.
  std::string last_doubt_;
  absl::flat_hash_map<Symbol, size_t> last_said_;  // By node: a hash of why it stays.
};

}  // namespace plimsoll
