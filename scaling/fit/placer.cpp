#include "scaling/fit/placer.h"

#include <algorithm>

#include "scaling/fit/destinations.h"
#include "scaling/fit/kinship.h"

namespace plimsoll {

const Fitter& PodBatch::fitter_of(const Pod& pod) const {
  const PodShape* own = pod.shape.get();
  return own == &shape() ? first_ : others_.try_emplace(own, *own, simulation_).first->second;
}

Placer::Placer(Simulation& simulation, std::span<const Pod* const> pods) : simulation_(simulation) {
  absl::flat_hash_map<const PodShape*, PodBatch*> by_shape;
  const auto kin = find_kin(pods, simulation);
  for (const Pod* pod : pods) {
    const auto first = kin.find(pod->shape.get());
    PodBatch*& batch = by_shape[first != kin.end() ? first->second : pod->shape.get()];
    if (batch == nullptr) batch = &batches_.emplace_back(*pod->shape, simulation);
    batch->pods.push_back(pod);
    if (pod->shape.get() != &batch->shape()) batch->has_kin = true;
  }
}

PodBatches Placer::open_batches() {
  PodBatches open;
  for (PodBatch& batch : batches_) {
    if (batch.remaining() > 0) open.push_back(&batch);
  }
  return open;
}

std::optional<Rejection> Placer::place_while_fitting(PodBatch& batch, const NodeInfo& info, size_t limit) {
  for (size_t count = 0; count < limit && batch.remaining() > 0; ++count) {
    const Fitter& fitter = batch.fitter();
    if (const auto rejection = fitter.check_quickly(info)) return rejection;
    const Pod* pod = batch.pods[batch.placed++];
    fitter.place(*pod, info);
    placements_.push_back({&batch, pod, &info});
  }
  return std::nullopt;
}

size_t Placer::load(PodBatch& batch, const NodeInfo& info, size_t limit) {
  const size_t before = batch.placed;
  place_or_defer(batch, info, limit);
  return batch.placed - before;
}

std::optional<Rejection> Placer::place_or_defer(PodBatch& batch, const NodeInfo& info, size_t limit) {
  const auto rejection = place_while_fitting(batch, info, limit);
  if (rejection && rejection->may_pass) {
    batch.deferred.push_back(&info);
    deferrals_.push_back({&batch, nullptr, 0});
  }
  return rejection;
}

void Placer::fill(const PodBatches& batches, std::span<const NodeInfo* const> infos) {
  if (batches.empty()) return;
  Destinations nodes(infos);
  for (PodBatch* batch : batches) {
    if (batch->fitter().fits_nowhere()) continue;
    Destinations::Search search(nodes, batch->fitter());
    for (size_t i = 0; batch->remaining() > 0 && (i = search.find(i)) != Destinations::kNotFound; ++i) {
      const size_t before = batch->placed;
      const auto rejection = place_or_defer(*batch, *infos[i], SIZE_MAX);
      if (batch->placed > before) {
        nodes.note_filled(i);
      } else if (rejection) {
        search.note_miss(i, *rejection);
      }
    }
    revisit(*batch);
  }
  revisit(batches);
}

void Placer::revisit(const PodBatches& batches) {
  for (size_t before = SIZE_MAX; before != placements_.size();) {
    before = placements_.size();
    for (PodBatch* batch : batches) revisit(*batch);
  }
}

void Placer::revisit(PodBatch& batch) {
  std::vector<const NodeInfo*>& infos = batch.deferred;
  for (size_t before = SIZE_MAX; before != batch.placed;) {
    before = batch.placed;
    for (size_t i = 0; i < infos.size() && batch.remaining() > 0;) {
      const auto rejection = place_while_fitting(batch, *infos[i], SIZE_MAX);
      if (!rejection || rejection->may_pass) {
        ++i;
        continue;
      }
      deferrals_.push_back({&batch, infos[i], i});
      infos[i] = infos.back();
      infos.pop_back();
    }
  }
}

void Placer::rewind(Mark mark) {
  for (; placements_.size() > mark.placements; placements_.pop_back()) --placements_.back().batch->placed;
  for (; deferrals_.size() > mark.deferrals; deferrals_.pop_back()) {
    const Deferral& change = deferrals_.back();
    std::vector<const NodeInfo*>& infos = change.batch->deferred;
    if (change.removed == nullptr) {
      infos.pop_back();
    } else {
      infos.push_back(change.removed);
      std::swap(infos[change.index], infos.back());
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
