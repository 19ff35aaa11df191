#include "scaling/up/free_room.h"

#include <algorithm>
#include <ranges>

#include "scaling/up/packing.h"

namespace plimsoll {
namespace {

// Ways to put pods on the nodes that are on their way.
class ComingRoom {
 public:
  ComingRoom(Placer& placer, const Outlook& outlook, const Record& record)
      : placer_(placer), record_(record), groups_(outlook.coming) {
    std::ranges::stable_sort(groups_, {}, [](const Outlook::Coming& group) {
      return std::pair(group.view->record->last_grown, group.view->record->purchase_rank);
    });
  }

  // Pods that were packed on one node share one again. No other way is sure to repeat a tight packing.
  void as_packed() {
    absl::flat_hash_map<GroupId, std::map<int, Demands>> slots;
    for (Demand* demand : placer_.open_demands()) {
      for (const Pod* pod : demand->unplaced()) {
        if (const auto entry = record_.pods.find(pod->uid); entry != record_.pods.end())
          slots[entry->second.group][entry->second.slot].push_back(demand);
      }
    }
    for (const Outlook::Coming& group : groups_) {
      auto host = group.hosts.begin();
      for (const auto& [slot, demands] : slots[group.view->group->id]) {
        if (host == group.hosts.end()) break;
        for (Demand* demand : demands) placer_.load(*demand, **host, 1);
        ++host;
      }
    }
    in_order();
  }

  // Each group first takes the pods that it was grown for, as far as this process remembers.
  void as_bought() {
    absl::flat_hash_map<GroupId, NodeFiller::Quotas> quotas;
    for (const Demand* demand : placer_.open_demands()) {
      for (const Pod* pod : demand->unplaced()) {
        if (const auto entry = record_.pods.find(pod->uid); entry != record_.pods.end())
          ++quotas[entry->second.group][demand];
      }
    }
    for (const Outlook::Coming& group : groups_) fill(group, &quotas[group.view->group->id]);
    in_order();
  }

  // In the order of purchase, and packed as the buyer packs.
  void in_order() {
    for (const Outlook::Coming& group : groups_) fill(group);
  }

  void in_reverse() {
    for (const Outlook::Coming& group : std::views::reverse(groups_)) fill(group);
  }

  void choosiest_first() {
    std::vector<const Host*> hosts;
    for (const Outlook::Coming& group : groups_) hosts.insert(hosts.end(), group.hosts.begin(), group.hosts.end());
    absl::flat_hash_map<const Demand*, std::tuple<int64_t, bool, double>> order;
    Demands demands = placer_.open_demands();
    for (const Demand* demand : demands) {
      const auto suits = [&](const Outlook::Coming& group) {
        return !demand->fitter.check_alone(group.view->node_template->host());
      };
      order[demand] = {std::ranges::count_if(groups_, suits), !demand->fitter.depends_on_others(),
                       -share_of(demand->shape(), hosts.front()->node.allocatable)};
    }
    std::ranges::stable_sort(demands, {}, [&](const Demand* demand) { return order.at(demand); });
    placer_.fill(demands, hosts);
  }

 private:
  void fill(const Outlook::Coming& group, const NodeFiller::Quotas* quotas = nullptr) {
    NodeFiller filler(placer_, placer_.open_demands(), group.view->node_template->node().allocatable);
    if (quotas != nullptr) filler.limit_to(*quotas);
    for (const Host* host : group.hosts) filler.fill(*host);
    placer_.revisit(placer_.open_demands());
  }

  Placer& placer_;
  const Record& record_;
  std::vector<Outlook::Coming> groups_;
};

}  // namespace

void use_free_room(Placer& placer, const Outlook& outlook, const Record& record) {
  placer.fill(placer.open_demands(), outlook.existing);
  if (outlook.coming.empty()) return;

  // The nodes on their way were bought for these very pods, and a worse packing now would buy again.
  // So several are tried, until one places every pod that can be placed.
  ComingRoom room(placer, outlook, record);
  const auto could_use_them = [&](const Demand* demand) {
    return std::ranges::any_of(outlook.coming, [&](const Outlook::Coming& group) {
      return !demand->fitter.check_alone(group.view->node_template->host());
    });
  };
  const Placer::Mark start = placer.mark();
  auto best = &ComingRoom::as_bought;
  size_t most_placed = 0;
  for (const auto method : {&ComingRoom::as_bought, &ComingRoom::as_packed, &ComingRoom::in_order,
                            &ComingRoom::choosiest_first, &ComingRoom::in_reverse}) {
    (room.*method)();
    if (std::ranges::none_of(placer.open_demands(), could_use_them)) return;
    if (const size_t placed = placer.placements_since(start).size(); placed > most_placed) {
      most_placed = placed;
      best = method;
    }
    placer.rewind(start);
  }
  (room.*best)();
}

}  // namespace plimsoll
