#include "scaling/fit/destinations.h"

#include <bit>

namespace plimsoll {
namespace {

constexpr size_t kSieveWord = 64;

size_t first_open(const std::vector<uint64_t>* sieve, size_t first) {
  while (sieve != nullptr && first / kSieveWord < sieve->size()) {
    const size_t offset = first % kSieveWord;
    const auto closed = static_cast<size_t>(std::countr_one((*sieve)[first / kSieveWord] >> offset));
    first += closed;
    if (offset + closed < kSieveWord) break;
  }
  return first;
}

size_t first_listed(const NodesByLabel::Places& places, size_t first) {
  const auto found = std::ranges::lower_bound(places, first);
  return found != places.end() ? *found : Destinations::kNotFound;
}

}  // namespace

bool Destinations::ByTraits::operator()(const PodShape* a, const PodShape* b) const {
  return std::tie(a->nodes, a->tolerations, a->host_ports, a->may_preempt) <
         std::tie(b->nodes, b->tolerations, b->host_ports, b->may_preempt);
}

// Null once they take too much memory.
Destinations::Sieve* Destinations::sieve_in(auto& sieves, const auto& kind) {
  constexpr size_t kMostWords = 1U << 20U;
  const size_t words = (infos_.size() / kSieveWord) + 1;
  if (sieves.size() * words > kMostWords && !sieves.contains(kind)) return nullptr;
  return &sieves.try_emplace(kind, words).first->second;
}

void Destinations::close_in(Sieve* sieve, size_t place) {
  if (sieve == nullptr) return;
  (*sieve)[place / kSieveWord] |= uint64_t{1} << (place % kSieveWord);
  if (is_in_trial_ && std::ranges::count(changed_, place) > 0) closed_.emplace_back(sieve, place);
}

size_t Destinations::end_of_domain(size_t place, const Symbol& key) {
  if (key == kHostnameLabel) return place;
  const auto [ends, is_new] = domain_ends_.try_emplace(key);
  for (size_t i = 0; is_new && i < infos_.size(); ++i) {
    const Symbol* own = infos_[i]->node.labels.find(key);
    const Symbol* next = i + 1 < infos_.size() ? infos_[i + 1]->node.labels.find(key) : nullptr;
    if (own == nullptr || next == nullptr || *own != *next) ends->second.push_back(i);
  }
  return *std::ranges::lower_bound(ends->second, place);
}

void Destinations::note_filled(size_t place) {
  room_.set(place, Room::free_on(*infos_[place]));
  if (is_in_trial_) changed_.push_back(place);
}

void Destinations::close(size_t place) {
  room_.set(place, Room::none());
  if (is_in_trial_) changed_.push_back(place);
}

void Destinations::begin_trial() {
  is_in_trial_ = true;
  changed_.clear();
  closed_.clear();
}

// What the trial has learnt of the nodes that it left alone still holds.
void Destinations::take_back() {
  for (const size_t place : changed_) room_.set(place, Room::free_on(*infos_[place]));
  for (const auto& [sieve, place] : closed_) (*sieve)[place / kSieveWord] &= ~(uint64_t{1} << (place % kSieveWord));
  begin_trial();
}

size_t Destinations::Search::find(size_t first) const {
  while (true) {
    const size_t roomy = nodes_.room_.find(need_, first);
    first = roomy != kNotFound ? skip_closed(roomy) : roomy;
    if (first == roomy) return roomy;
  }
}

size_t Destinations::Search::skip_closed(size_t first) const {
  if (labelled_ != nullptr) first = first_listed(*labelled_, first);
  first = first_open(by_traits_, first);
  return std::min(first_open(by_neighbours_, first), first_listed(with_spared_, first));
}

void Destinations::Search::note_miss(size_t place, const Rejection& rejection) {
  constexpr int kPatience = 8;
  if (++misses_ == kPatience) use_indexes();
  using enum Rule;
  const Rule rule = rejection.rule;
  if (rule == NodeUnschedulable || rule == TaintToleration || rule == NodeAffinity || rule == NodePorts) {
    nodes_.close_in(by_traits_, place);
  } else if (rule == InterPodAffinity && by_neighbours_ != nullptr) {
    const Symbol* host = nodes_.infos_[place]->node.labels.find(kHostnameLabel);
    if (host != nullptr && fitter_.shunned_on_host()->pods->of(*host) > 0) nodes_.close_in(by_neighbours_, place);
  }
}

void Destinations::Search::use_indexes() {
  NodesByLabel& by_label = nodes_.by_label_;
  if (by_label.empty()) {
    for (size_t i = 0; i < nodes_.infos_.size(); ++i) by_label.add(nodes_.infos_[i]->node.labels, i);
  }
  labelled_ = by_label.candidates_for(fitter_);
  by_traits_ = nodes_.sieve_in(nodes_.by_traits_, &fitter_.shape());
  const PodAffinityRule::Term* shunned = fitter_.shunned_on_host();
  if (shunned == nullptr) return;
  by_neighbours_ = nodes_.sieve_in(nodes_.by_neighbours_, shunned->pods);
  if (shunned->spared == nullptr) return;
  for (const auto& [host, pods] : *shunned->spared)
    std::ranges::copy(by_label.with(kHostnameLabel, host), std::back_inserter(with_spared_));
  std::ranges::sort(with_spared_);
}

}  // namespace plimsoll
