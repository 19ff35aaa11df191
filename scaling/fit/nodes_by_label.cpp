#include "scaling/fit/nodes_by_label.h"

namespace plimsoll {

const NodesByLabel::Places& NodesByLabel::with(const Symbol& key, const Symbol& value) {
  static const Places kNone;
  const auto [index, is_new] = by_key_.try_emplace(key);
  for (size_t i = 0; is_new && i < nodes_.size(); ++i) {
    const auto& [labels, place] = nodes_[i];
    const Symbol* own = labels->find(key);
    if (own == nullptr) continue;
    Places& places = index->second[*own];
    if (places.empty() || places.back() != place) places.push_back(place);
  }
  const auto found = index->second.find(value);
  return found != index->second.end() ? found->second : kNone;
}

const NodesByLabel::Places* NodesByLabel::candidates_for(const Fitter& fitter) {
  const Requirement* narrowest = nullptr;
  size_t fewest = SIZE_MAX;
  for (const Requirement* requirement : fitter.needed_labels()) {
    size_t count = 0;
    for (const Symbol& value : requirement->values) count += with(requirement->key, value).size();
    if (count >= fewest) continue;
    fewest = count;
    narrowest = requirement;
  }
  if (narrowest == nullptr) return nullptr;
  if (narrowest->values.size() == 1) return &with(narrowest->key, narrowest->values.front());
  // A long list costs more to merge than it saves.
  constexpr size_t kMostMerged = 256;
  if (fewest > kMostMerged) return nullptr;
  merged_.clear();
  for (const Symbol& value : narrowest->values)
    std::ranges::copy(with(narrowest->key, value), std::back_inserter(merged_));
  std::ranges::sort(merged_);
  merged_.erase(std::ranges::unique(merged_).begin(), merged_.end());
  return &merged_;
}

}  // namespace plimsoll
