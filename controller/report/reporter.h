// Tells what was decided and done, and why. Logs, events and metrics all print the plan's own reasons.
#pragma once

#include <set>

#include "controller/report/events.h"
#include "controller/report/metrics.h"
#include "scaling/down/scale_down.h"
#include "scaling/up/scale_up.h"

namespace plimsoll {

// A resize, with its pods copied so that it can outlive the pass.
struct Order {
  explicit Order(Resize planned);

  std::string str() const;

  Resize resize;
  std::vector<Subject> pods;
};

// Warns of each --price that names no group.
void warn_of_stray_prices(const PriceSettings& prices, std::span<const Group> groups);

class Reporter {
 public:
  Reporter(Events& events, Metrics& metrics) : events_(events), metrics_(metrics) {}

  void began_leading();
  void surveyed(const GroupStates& states);
  void warn(std::string_view message);
  void set_back(const ScaleUpFailure& failure, const GroupState& group, const Symbol& gpu_label);
  void left_pending(const NoScaleUp& unserved);
  void judged_nodes(const ScaleDownPlan& shrink);
  void consolidated(std::string_view news);

  void grew(const Order& order);
  void failed_to_grow(const Order& order, const Error& error, bool backing_off);
  void withdrew(const TargetDecrease& decrease, const Result<>& outcome);
  void cancelled(const Cancellation& cancellation, const Result<>& outcome);

  void began_removal(const Removal& removal);
  void evicted(const Pod& pod, const Result<>& outcome);
  void removed(const Removal& removal, const Symbol& gpu_label);
  void gave_back(const Removal& removal, const Error& cause);
  void cleaned_up(const Removal& removal);

 private:
  void count_nodes(const Counter& all, const Counter& with_gpus, Metrics::Tags tags, int amount = 1);
  void count_error(const Error& error, const char* type);

  Events& events_;
  Metrics& metrics_;
  bool mass_unready_ = false;
  std::set<GroupId> stopped_;                      // From shrinking.
  absl::flat_hash_map<Symbol, size_t> last_said_;  // By node: a hash of why it stays.
};

}  // namespace plimsoll
