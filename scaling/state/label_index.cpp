#include "scaling/state/label_index.h"

namespace plimsoll {

void ShapesByLabel::add(const PodShape& shape) {
  all_.insert(&shape);
  for (const auto& [key, value] : shape.labels) {
    if (const auto index = by_key_.find(key); index != by_key_.end()) index->second[value].insert(&shape);
  }
}

void ShapesByLabel::erase(const PodShape& shape) {
  all_.erase(&shape);
  for (const auto& [key, value] : shape.labels) {
    const auto index = by_key_.find(key);
    if (index == by_key_.end()) continue;
    Shapes& shapes = index->second.at(value);
    shapes.erase(&shape);
    if (shapes.empty()) index->second.erase(value);
    if (index->second.empty()) by_key_.erase(index);
  }
}

const ShapesByLabel::ByValue& ShapesByLabel::indexed(const Symbol& key) {
  if (const auto index = by_key_.find(key); index != by_key_.end()) return index->second;
  // Selectors may go on naming keys that no pod has. One that is dropped is indexed again when it is next asked for.
  constexpr size_t kKeysKept = 64;
  if (by_key_.size() >= kKeysKept) absl::erase_if(by_key_, [](const auto& index) { return index.second.empty(); });
  ByValue& index = by_key_[key];
  for (const PodShape* shape : all_) {
    if (const Symbol* value = shape->labels.find(key)) index[*value].insert(shape);
  }
  return index;
}

const Requirement* ShapesByLabel::narrowest(const std::optional<Selector>& selector) {
  if (!selector) return nullptr;
  const Requirement* best = nullptr;
  size_t fewest = SIZE_MAX;
  for (const Requirement& requirement : selector->requirements) {
    if (requirement.op != Operator::In || requirement.key.empty()) continue;
    const ByValue& index = indexed(requirement.key);
    size_t count = 0;
    for (const Symbol& value : requirement.values) {
      if (const auto shapes = index.find(value); shapes != index.end()) count += shapes->second.size();
    }
    if (count >= fewest) continue;
    fewest = count;
    best = &requirement;
  }
  return best;
}

std::vector<const PodShape*> ShapesByLabel::meeting(const Requirement* requirement) {
  if (requirement == nullptr) return {all_.begin(), all_.end()};
  const ByValue& index = indexed(requirement->key);
  std::vector<const PodShape*> found;
  for (const Symbol& value : absl::flat_hash_set<Symbol>(requirement->values.begin(), requirement->values.end())) {
    if (const auto shapes = index.find(value); shapes != index.end())
      found.insert(found.end(), shapes->second.begin(), shapes->second.end());
  }
  return found;
}

}  // namespace plimsoll
