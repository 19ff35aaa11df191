#include "scaling/fit/placer.h"

#include <algorithm>
#include "scaling/fit/room_index.h"

namespace plimsoll {

Placer::Placer(Simulation& simulation, std::span<const Pod* const> pods) : simulation_(simulation) {
  absl::flat_hash_map<const PodShape*, PodBatch*> by_shape;
  for (const Pod* pod : pods) {
    PodBatch*& batch = by_shape[pod->shape.get()];
    if (batch == nullptr) batch = &batches_.emplace_back(*pod->shape, simulation);
    batch->pods.push_back(pod);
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
    if (const auto rejection = batch.fitter.check_quickly(info)) return rejection;
    const Pod* pod = batch.pods[batch.placed++];
    batch.fitter.place(*pod, info);
    placements_.push_back({&batch, pod, &info});
  }
  return std::nullopt;
}

size_t Placer::load(PodBatch& batch, const NodeInfo& info, size_t limit) {
  const size_t before = batch.placed;
  const auto rejection = place_while_fitting(batch, info, limit);
  if (rejection && rejection->may_pass) {
    batch.deferred.push_back(&info);
    deferrals_.push_back({&batch, nullptr, 0});
  }
  return batch.placed - before;
}

void Placer::fill(const PodBatches& batches, std::span<const NodeInfo* const> infos) {
  if (batches.empty()) return;
  RoomIndex room(infos);
  for (PodBatch* batch : batches) {
    if (batch->fitter.fits_nowhere()) continue;
    const Room need = batch->fitter.need();
    for (size_t i = room.find(need); i != RoomIndex::kNotFound && batch->remaining() > 0; i = room.find(need, i + 1)) {
      load(*batch, *infos[i]);
      room.set(i, Room::free_on(*infos[i]));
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
