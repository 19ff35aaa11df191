#include "scaling/state/topology.h"

#include <algorithm>

namespace plimsoll {
namespace {

Filing filing_of(const TallyKey& key) {
  return key.all_of.empty() ? Filing::of(Selector()) : Filing::of(key.all_of.front());
}

}  // namespace

void DomainCounts::adjust(const Symbol& domain, int change) {
  if (change == 0) return;
  const auto entry = counts_.try_emplace(domain).first;
  const int before = std::exchange(entry->second, entry->second + change);
  if (before > 0) count_domain(before, -1);
  if (entry->second > 0) {
    count_domain(entry->second, 1);
  } else {
    counts_.erase(entry);
  }
}

void DomainCounts::count_domain(int count, int change) {
  auto entry = std::ranges::lower_bound(domains_by_count_, count, {}, &std::pair<int, int>::first);
  if (entry == domains_by_count_.end() || entry->first != count) entry = domains_by_count_.insert(entry, {count, 0});
  entry->second += change;
  if (entry->second == 0) domains_by_count_.erase(entry);
}

Repellence Repellence::of(AffinityTerm term, const Labels& own_labels) {
  term.own_keys.clear();
  if (!term.pods.labels) return {std::move(term)};
  std::vector<Requirement>& requirements = term.pods.labels->requirements;
  const auto own = std::ranges::find_if(requirements, [&](const Requirement& each) {
    return each.op == Operator::NotIn && each.values.size() == 1 && !each.key.empty() &&
           !each.accepts(own_labels.find(each.key));
  });
  if (own == requirements.end()) return {std::move(term)};
  Labels::Entry spared(own->key, own->values.front());
  requirements.erase(own);
  return {std::move(term), std::move(spared)};
}

const Symbol* NodeScope::domain_of(const Node& node) const {
  const bool takes_part = std::ranges::all_of(other_keys, [&](const Symbol& key) { return node.labels.has(key); }) &&
                          choice.allows(node) &&
                          (!tolerations || first_untolerated(node.taints, *tolerations) == nullptr);
  return takes_part ? node.labels.find(topology_key) : nullptr;
}

bool Topology::selects(const PodQuery& query, const PodShape& shape) const {
  if (!matches(query.labels, shape.labels)) return false;
  if (std::ranges::find(query.namespaces, shape.ns) != query.namespaces.end()) return true;
  if (!query.namespace_selector) return false;
  const Labels* labels = namespaces_.named(shape.ns);
  return query.namespace_selector->matches(labels != nullptr ? *labels : Labels());
}

bool Topology::counts(const TallyKey& key, const PodShape& shape) const {
  if (!key.counts_expendable && is_expendable(shape)) return false;
  return std::ranges::all_of(key.all_of, [&](const PodQuery& query) { return selects(query, shape); });
}

const DomainCounts& Topology::pods(const TallyKey& key) {
  const auto [tally, is_new] = pod_tallies_.try_emplace(key);
  tally->second.last_used = age_;
  DomainCounts& domain_counts = tally->second.counts;
  if (!is_new) return domain_counts;
  tallies_by_taints_ += key.scope.tolerations ? 1 : 0;
  const Filing filing = filing_of(key);
  tallies_by_label_.add(filing, tally);
  for (const PodShape* shape : shapes_by_label_.candidates(filing)) {
    if (!counts(key, *shape)) continue;
    Placed& entry = placed_.at(shape);
    entry.tallies.push_back(tally);
    for (const auto& [node, pods] : entry.by_node) {
      const Symbol* domain = key.scope.domain_of(node_infos_[node]->node);
      if (domain == nullptr) continue;
      const auto leaving = key.counts_terminating ? terminating_.end() : terminating_.find({shape, node});
      domain_counts.adjust(*domain, pods - (leaving != terminating_.end() ? leaving->second : 0));
    }
  }
  return domain_counts;
}

const DomainCounts& Topology::nodes(const NodeScope& scope) {
  const auto [tally, is_new] = node_tallies_.try_emplace(scope);
  tally->second.last_used = age_;
  DomainCounts& domain_counts = tally->second.counts;
  if (!is_new) return domain_counts;
  tallies_by_taints_ += scope.tolerations ? 1 : 0;
  for (const NodeInfo* info : node_infos_) {
    if (info == nullptr) continue;
    if (const Symbol* domain = scope.domain_of(info->node)) domain_counts.adjust(*domain, 1);
  }
  return domain_counts;
}

std::vector<Topology::Repulsion> Topology::repelling(const PodShape& shape) const {
  std::vector<Repulsion> found;
  repellers_by_label_.for_candidates(shape.ns, shape.labels, [&](const Repellers::iterator& repeller) {
    const auto& [term, spared_key] = repeller->first;
    const auto& [all, sparing] = repeller->second;
    if (!selects(term.pods, shape)) return;
    const Symbol* value = spared_key.empty() ? nullptr : shape.labels.find(spared_key);
    const auto own = value != nullptr ? sparing.find(*value) : sparing.end();
    const bool is_spared = own != sparing.end();
    found.push_back({&term.topology_key, &all.lasting, is_spared ? &own->second.lasting : nullptr});
    if (!shape.may_preempt)
      found.push_back({&term.topology_key, &all.expendable, is_spared ? &own->second.expendable : nullptr});
  });
  // The first that objects is named, and that should not depend on the order of past events.
  std::ranges::sort(found, {}, [](const Repulsion& repulsion) { return repulsion.topology_key->view(); });
  return found;
}

void Topology::count_node(NodeInfo& info, int change) {
  if (change < 0) {
    node_infos_[info.number] = nullptr;
    free_numbers_.push_back(info.number);
  } else if (free_numbers_.empty()) {
    info.number = static_cast<uint32_t>(node_infos_.size());
    node_infos_.push_back(&info);
  } else {
    info.number = free_numbers_.back();
    free_numbers_.pop_back();
    node_infos_[info.number] = &info;
  }
  for (auto& [scope, tally] : node_tallies_) {
    if (const Symbol* domain = scope.domain_of(info.node)) tally.counts.adjust(*domain, change);
  }
}

void Topology::count_pod(const Pod& pod, const NodeInfo& info, int change) {
  Placed& entry = placed(pod.shape);
  const auto adjust = [change](auto& counts, const auto& key) {
    const auto count = counts.try_emplace(key).first;
    count->second += change;
    if (count->second == 0) counts.erase(count);
  };
  adjust(entry.by_node, info.number);
  if (pod.terminating()) adjust(terminating_, std::pair(pod.shape.get(), info.number));
  if (entry.by_node.empty() && !std::exchange(entry.in_emptied, true)) emptied_.push_back(&entry);

  for (const Tallies::iterator& tally : entry.tallies) {
    if (pod.terminating() && !tally->first.counts_terminating) continue;
    if (const Symbol* domain = tally->first.scope.domain_of(info.node)) tally->second.counts.adjust(*domain, change);
  }
  for (const auto& [repeller, spared] : entry.repellers) {
    const auto& [term, spared_key] = repeller->first;
    const Symbol* domain = info.node.labels.find(term.topology_key);
    if (domain == nullptr) continue;
    const auto counts = is_expendable(*pod.shape) ? &Owners::expendable : &Owners::lasting;
    (repeller->second.all.*counts).adjust(*domain, change);
    if (!spared_key.empty()) (repeller->second.sparing.at(spared).*counts).adjust(*domain, change);
  }
}

Topology::Placed& Topology::placed(const SharedShape& shape) {
  Placed& entry = placed_[shape.get()];
  if (entry.shape) return entry;
  entry.shape = shape;
  shapes_by_label_.add(*shape);
  tallies_by_label_.for_candidates(shape->ns, shape->labels, [&](const Tallies::iterator& tally) {
    if (counts(tally->first, *shape)) entry.tallies.push_back(tally);
  });
  for (const AffinityTerm& term : shape->anti_affinity) {
    auto [wider, spared] = Repellence::of(term, shape->labels);
    const auto [repeller, is_new] = repellers_.try_emplace({std::move(wider), spared.first});
    if (is_new) repellers_by_label_.add(Filing::of(repeller->first.first.pods), repeller);
    ++repeller->second.all.shapes;
    const bool spares_anew = !spared.first.empty() && ++repeller->second.sparing[spared.second].shapes == 1;
    if (is_new || spares_anew) ++repulsion_version_;
    entry.repellers.emplace_back(repeller, spared.second);
  }
  return entry;
}

void Topology::tidy() {
  for (Placed* entry : std::exchange(emptied_, {})) {
    entry->in_emptied = false;
    if (!entry->by_node.empty()) continue;
    for (const auto& [repeller, spared] : entry->repellers) {
      auto& [all, sparing] = repeller->second;
      ++repulsion_version_;
      if (const auto own = sparing.find(spared); own != sparing.end() && --own->second.shapes == 0) sparing.erase(own);
      if (--all.shapes > 0) continue;
      repellers_by_label_.erase(Filing::of(repeller->first.first.pods), repeller);
      repellers_.erase(repeller);
    }
    const PodShape* shape = entry->shape.get();
    shapes_by_label_.erase(*shape);
    placed_.erase(shape);
  }
}

void Topology::forget_tallies() { drop_tallies_unused_since(age_ + 1); }

void Topology::age_tallies() {
  // Dropping walks every shape, so it is done in batches.
  constexpr uint64_t kBatch = 64;
  if (++age_ % kBatch == 0) drop_tallies_unused_since(age_ - kBatch);
}

void Topology::drop_tallies_unused_since(uint64_t age) {
  const auto unused = [&](const auto& tally) { return tally.second.last_used < age; };
  for (const auto& tally : node_tallies_) tallies_by_taints_ -= unused(tally) && tally.first.tolerations ? 1 : 0;
  for (const auto& tally : pod_tallies_) tallies_by_taints_ -= unused(tally) && tally.first.scope.tolerations ? 1 : 0;
  std::erase_if(node_tallies_, unused);
  if (std::ranges::none_of(pod_tallies_, unused)) return;
  for (auto& [shape, entry] : placed_) std::erase_if(entry.tallies, [&](const auto& tally) { return unused(*tally); });
  for (auto tally = pod_tallies_.begin(); tally != pod_tallies_.end(); ++tally) {
    if (unused(*tally)) tallies_by_label_.erase(filing_of(tally->first), tally);
  }
  std::erase_if(pod_tallies_, unused);
}

}  // namespace plimsoll
