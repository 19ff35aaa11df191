#include "scaling/up/free_room.h"

#include <algorithm>
#include <array>

#include "scaling/up/packing.h"

namespace plimsoll {
namespace {

using Coming = std::vector<Outlook::Coming>;

// As the buyer packed them.
void fill_node_by_node(Placer& placer, const Coming& groups) {
  for (const Outlook::Coming& group : groups) {
    NodeFiller filler(placer, placer.open_demands(), group.view->node_template->node().allocatable);
    for (const Host* host : group.hosts) filler.fill(*host);
  }
  placer.revisit(placer.open_demands());
}

void fill_in_reverse(Placer& placer, const Coming& groups) {
  fill_node_by_node(placer, {groups.rbegin(), groups.rend()});
}

// Pods with the fewest places go first.
void fill_choosiest_first(Placer& placer, const Coming& groups) {
  std::vector<const Host*> hosts;
  for (const Outlook::Coming& group : groups) hosts.insert(hosts.end(), group.hosts.begin(), group.hosts.end());
  absl::flat_hash_map<const Demand*, std::tuple<int64_t, bool, double>> order;
  Demands demands = placer.open_demands();
  for (const Demand* demand : demands) {
    const auto suits = [&](const Outlook::Coming& group) {
      return !demand->fitter.check_alone(group.view->node_template->host());
    };
    order[demand] = {std::ranges::count_if(groups, suits), !demand->fitter.depends_on_others(),
                     -share_of(demand->shape(), hosts.front()->node.allocatable)};
  }
  std::ranges::stable_sort(demands, {}, [&](const Demand* demand) { return order.at(demand); });
  placer.fill(demands, hosts);
}

}  // namespace

void use_free_room(Placer& placer, const Outlook& outlook) {
  placer.fill(placer.open_demands(), outlook.existing);
  if (outlook.coming.empty()) return;

  // The nodes on their way were bought for these very pods. A worse packing now would buy again, so the first try
  // repeats the order of the purchase, and others follow in case that is not known or no longer works.
  Coming groups = outlook.coming;
  std::ranges::stable_sort(groups, {}, [](const Outlook::Coming& group) {
    return std::pair(group.view->record->last_grown, group.view->record->purchase_rank);
  });
  const Placer::Mark start = placer.mark();
  auto best = fill_node_by_node;
  size_t most_placed = 0;
  for (const auto method : std::array{fill_node_by_node, fill_choosiest_first, fill_in_reverse}) {
    method(placer, groups);
    if (placer.open_demands().empty()) return;
    if (const size_t placed = placer.placements_since(start).size(); placed > most_placed) {
      most_placed = placed;
      best = method;
    }
    placer.rewind(start);
  }
  best(placer, groups);
}

}  // namespace plimsoll
