// The nodes that a pass has chosen to buy so far. Any choice can be taken back.
#pragma once

#include "scaling/fit/placer.h"
#include "scaling/up/headroom.h"

namespace plimsoll {

struct Purchase {
  const GroupView* view;
  const Host* host;
};

class Basket {
 public:
  using Views = std::vector<const GroupView*>;

  struct Checkpoint {
    Placer::Mark mark;
    Headroom headroom;
    size_t purchases;
  };

  Basket(Placer& placer, const Survey& survey, Headroom& headroom, const Views& excluded = {});

  Placer& placer() const { return placer_; }
  const Survey& survey() const { return survey_; }
  const Headroom& headroom() const { return headroom_; }
  // In the order they were chosen.
  const std::vector<Purchase>& purchases() const { return purchases_; }
  double hourly_price() const;

  // The groups in service whose empty node the demand would fit, in the survey's order.
  const Views& suitable(const Demand& demand) const { return suitable_.at(&demand); }
  bool suits(const GroupView& view, const Demand& demand) const {
    return std::ranges::binary_search(suitable(demand), &view);
  }

  // Adds a node to the simulation and takes it from the headroom, if `fill` returns that it has put a pod there.
  template <typename Fill>
  bool add_node(const GroupView& view, const Fill& fill) {
    if (headroom_.obstacle(view)) return false;
    const Placer::Mark before = placer_.mark();
    const Host& host = placer_.simulation().add_copy(view.node_template->host());
    if (!fill(host)) {
      placer_.rewind(before);
      return false;
    }
    headroom_.take(view);
    purchases_.push_back({&view, &host});
    return true;
  }

  // Puts the pods that are left on the nodes bought so far, as far as they fit.
  void top_up();

  Checkpoint checkpoint() const { return {placer_.mark(), headroom_, purchases_.size()}; }
  void restore(const Checkpoint& checkpoint);

 private:
  Placer& placer_;
  const Survey& survey_;
  Headroom& headroom_;
  absl::flat_hash_map<const Demand*, Views> suitable_;
  std::vector<Purchase> purchases_;
};

// When the group last failed, if pods have been waiting since before then.
std::optional<Time> failure_since(const GroupView& view, Time waiting_since);
Time oldest_waiting(const Demands& demands);

}  // namespace plimsoll
