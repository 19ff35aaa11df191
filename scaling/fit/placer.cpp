#include "scaling/fit/placer.h"

#include <algorithm>
#include "scaling/fit/room_index.h"

namespace plimsoll {

Placer::Placer(Simulation& simulation, std::span<const Pod* const> pods) : simulation_(simulation) {
  absl::flat_hash_map<const PodShape*, Demand*> by_shape;
  for (const Pod* pod : pods) {
    Demand*& demand = by_shape[pod->shape.get()];
    if (demand == nullptr) demand = &demands_.emplace_back(*pod->shape, simulation);
    demand->pods.push_back(pod);
  }
}

Demands Placer::open_demands() {
  Demands open;
  for (Demand& demand : demands_) {
    if (demand.remaining() > 0) open.push_back(&demand);
  }
  return open;
}

Verdict Placer::place_while_fitting(Demand& demand, const Host& host, size_t limit) {
  for (size_t count = 0; count < limit && demand.remaining() > 0; ++count) {
    if (const Verdict verdict = demand.fitter.check_quickly(host)) return verdict;
    const Pod* pod = demand.pods[demand.placed++];
    demand.fitter.place(*pod, host);
    placements_.push_back({&demand, pod, &host});
  }
  return std::nullopt;
}

size_t Placer::load(Demand& demand, const Host& host, size_t limit) {
  const size_t before = demand.placed;
  const Verdict verdict = place_while_fitting(demand, host, limit);
  if (verdict && verdict->may_pass) {
    demand.deferred.push_back(&host);
    deferrals_.push_back({&demand, nullptr, 0});
  }
  return demand.placed - before;
}

void Placer::fill(const Demands& demands, std::span<const Host* const> hosts) {
  if (demands.empty()) return;
  RoomIndex room(hosts);
  for (Demand* demand : demands) {
    if (demand->fitter.everywhere()) continue;
    const Room need = Room::needed_by(demand->shape());
    for (size_t i = room.find(need); i != RoomIndex::kNotFound && demand->remaining() > 0; i = room.find(need, i + 1)) {
      load(*demand, *hosts[i]);
      room.set(i, Room::free_on(*hosts[i]));
    }
    revisit(*demand);
  }
  revisit(demands);
}

void Placer::revisit(const Demands& demands) {
  for (size_t before = SIZE_MAX; before != placements_.size();) {
    before = placements_.size();
    for (Demand* demand : demands) revisit(*demand);
  }
}

void Placer::revisit(Demand& demand) {
  std::vector<const Host*>& hosts = demand.deferred;
  for (size_t before = SIZE_MAX; before != demand.placed;) {
    before = demand.placed;
    for (size_t i = 0; i < hosts.size() && demand.remaining() > 0;) {
      const Verdict verdict = place_while_fitting(demand, *hosts[i], SIZE_MAX);
      if (!verdict || verdict->may_pass) {
        ++i;
        continue;
      }
      deferrals_.push_back({&demand, hosts[i], i});
      hosts[i] = hosts.back();
      hosts.pop_back();
    }
  }
}

void Placer::rewind(Mark mark) {
  for (; placements_.size() > mark.placements; placements_.pop_back()) --placements_.back().demand->placed;
  for (; deferrals_.size() > mark.deferrals; deferrals_.pop_back()) {
    const Deferral& change = deferrals_.back();
    std::vector<const Host*>& hosts = change.demand->deferred;
    if (change.removed == nullptr) {
      hosts.pop_back();
    } else {
      hosts.push_back(change.removed);
      std::swap(hosts[change.index], hosts.back());
    }
  }
  simulation_.rewind(mark.simulation);
}

double share_of(const PodShape& shape, const Resources& allocatable) {
  const auto share = [](int64_t wanted, int64_t total) {
    return total > 0 ? static_cast<double>(wanted) / static_cast<double>(total) : 0;
  };
  double sum = share(shape.requests.cpu(), allocatable.cpu()) + share(shape.requests.memory(), allocatable.memory());
  for (const auto& [resource, amount] : shape.requests.others()) sum += share(amount, allocatable.get(resource));
  return sum;
}

}  // namespace plimsoll
