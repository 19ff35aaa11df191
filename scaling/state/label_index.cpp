#include "scaling/state/label_index.h"

namespace plimsoll {
namespace {

// A requirement that would make more combinations than this is left out, unless it is the only one.
constexpr size_t kMostDrawers = 16;

void narrow_filing(Filing& filing, std::span<const Symbol> values) {
  decltype(filing.drawers) combined;
  for (const size_t drawer : filing.drawers) {
    for (const Symbol& value : values) combined.push_back(absl::HashOf(drawer, value));
  }
  std::ranges::sort(combined);
  combined.erase(std::ranges::unique(combined).begin(), combined.end());
  filing.drawers = std::move(combined);
}

}  // namespace

const Symbol& Filing::Form::first_key() const {
  static const Symbol kNone;
  return keys.empty() ? kNone : keys.front();
}

std::optional<size_t> Filing::Form::drawer_of(const Symbol& ns, const Labels& labels) const {
  size_t drawer = has_namespace ? absl::HashOf(size_t{0}, ns) : 0;
  for (const Symbol& key : keys) {
    const Symbol* value = labels.find(key);
    if (value == nullptr) return std::nullopt;
    drawer = absl::HashOf(drawer, *value);
  }
  return drawer;
}

Filing Filing::of(const std::optional<Selector>& selector, std::span<const Symbol> namespaces) {
  if (!selector) return {};
  Filing filing{.form = {.has_namespace = !namespaces.empty() && namespaces.size() <= kMostDrawers}, .drawers = {0}};
  if (filing.form.has_namespace) narrow_filing(filing, namespaces);
  std::vector<const Requirement*> telling;
  for (const Requirement& requirement : selector->requirements) {
    if (requirement.op == Operator::In && !requirement.key.empty()) telling.push_back(&requirement);
  }
  std::ranges::sort(telling, {}, [](const Requirement* requirement) { return requirement->key.view(); });
  for (const Requirement* requirement : telling) {
    const size_t values = requirement->values.size();
    if (telling.size() > 1 && values > 1 && values * filing.drawers.size() > kMostDrawers) continue;
    filing.form.keys.push_back(requirement->key);
    narrow_filing(filing, requirement->values);
  }
  return filing;
}

Filing Filing::of(const PodQuery& query) {
  return query.namespace_selector ? of(query.labels) : of(query.labels, query.namespaces);
}

void ShapesByLabel::add(const PodShape& shape) {
  all_.insert(&shape);
  Cabinet::for_places(cabinet_, shape.ns, shape.labels,
                      [&](Cabinet::Section& section, size_t drawer) { section.drawers[drawer].insert(&shape); });
}

void ShapesByLabel::erase(const PodShape& shape) {
  all_.erase(&shape);
  Cabinet::for_places(cabinet_, shape.ns, shape.labels, [&](Cabinet::Section& section, size_t drawer) {
    Shapes& shapes = section.drawers.at(drawer);
    shapes.erase(&shape);
    if (shapes.empty()) section.drawers.erase(drawer);
  });
}

std::vector<const PodShape*> ShapesByLabel::candidates(const Filing& filing) {
  if (filing.drawers.empty()) return {};
  if (filing.form == Filing::Form()) return {all_.begin(), all_.end()};
  // Selectors may go on naming new keys for ever. A form that is dropped is indexed again when it is next asked for.
  constexpr size_t kMostSections = 256;
  if (sections_ > kMostSections) {
    cabinet_.clear();
    sections_ = 0;
  }
  const auto [section, is_new] = cabinet_.section(filing.form);
  if (is_new) {
    ++sections_;
    for (const PodShape* shape : all_) {
      if (const auto drawer = filing.form.drawer_of(shape->ns, shape->labels)) section.drawers[*drawer].insert(shape);
    }
  }
  std::vector<const PodShape*> found;
  for (const size_t drawer : filing.drawers) {
    if (const auto shapes = section.drawers.find(drawer); shapes != section.drawers.end())
      found.insert(found.end(), shapes->second.begin(), shapes->second.end());
  }
  return found;
}

}  // namespace plimsoll
