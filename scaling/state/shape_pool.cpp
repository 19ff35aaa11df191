#include "scaling/state/shape_pool.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

namespace plimsoll {

// NOLINTNEXTLINE(misc-multiple-inheritance): the second base only lets a lookup share ownership.
struct ShapePool::Entry : PodShape, std::enable_shared_from_this<Entry> {
  Entry(const PodShape& shape, std::shared_ptr<Index> index) : PodShape(shape), index(std::move(index)) {}
  ~Entry();

  std::shared_ptr<Index> index;
};

struct ShapePool::Index {
  // Covers the fields in which the pods of real workloads differ; equality settles the rest.
  struct Hash {
    size_t operator()(const PodShape* shape) const {
      size_t hash = absl::HashOf(shape->ns, shape->controller.name, shape->requests.cpu(), shape->requests.memory());
      const auto mix = [&](const Selector& selector) {
        for (const Requirement& requirement : selector.requirements) hash = absl::HashOf(hash, requirement.values);
      };
      for (const Labels::Entry& label : shape->labels) hash = absl::HashOf(hash, label);
      for (const ClaimUse& claim : shape->claims) hash = absl::HashOf(hash, claim.name);
      if (const PodClaims* claims = shape->resource_claims.get()) {
        for (const PodClaim& claim : *claims) hash = absl::HashOf(hash, claim.claim, claim.claim_template);
      }
      for (const HostPort& port : shape->host_ports) hash = absl::HashOf(hash, port.number);
      for (const Toleration& toleration : shape->tolerations)
        hash = absl::HashOf(hash, toleration.key, toleration.value);
      mix(shape->nodes.selector);
      if (!shape->nodes.affinity) return hash;
      for (const NodeTerm& term : *shape->nodes.affinity) {
        mix(term.labels);
        for (const Requirement& requirement : term.name) hash = absl::HashOf(hash, requirement.values);
      }
      return hash;
    }
  };
  struct Equal {
    bool operator()(const PodShape* a, const PodShape* b) const { return a == b || *a == *b; }
  };

  void count_readers(const PodShape& shape, int change) {
    const auto count_key = [&](const Symbol& key) {
      int& readers = label_readers[key];
      readers += change;
      if (readers == 0) label_readers.erase(key);
    };
    const auto count = [&](const std::optional<Selector>& selector, const std::vector<OwnLabelKey>& own_keys) {
      if (!selector) return;
      for (const Requirement& requirement : selector->requirements) count_key(requirement.key);
      for (const OwnLabelKey& own : own_keys) count_key(own.key);
    };
    for (const AffinityTerm& term : shape.affinity) count(term.pods.labels, term.own_keys);
    for (const AffinityTerm& term : shape.anti_affinity) count(term.pods.labels, term.own_keys);
    for (const SpreadConstraint& spread : shape.spread) count(spread.selector, spread.own_keys);
  }

  absl::flat_hash_set<const PodShape*, Hash, Equal> shapes;
  absl::flat_hash_map<Symbol, int> label_readers;
};

ShapePool::Entry::~Entry() {
  index->shapes.erase(this);
  index->count_readers(*this, -1);
}

ShapePool::ShapePool() : index_(std::make_shared<Index>()) {}

SharedShape ShapePool::share(const PodShape& shape) {
  if (const auto found = index_->shapes.find(&shape); found != index_->shapes.end()) {
    return static_cast<const Entry*>(*found)->shared_from_this();
  }
  auto entry = std::make_shared<Entry>(shape, index_);
  index_->shapes.insert(entry.get());
  index_->count_readers(shape, 1);
  return entry;
}

size_t ShapePool::size() const { return index_->shapes.size(); }

bool ShapePool::is_label_read(const Symbol& key) const { return index_->label_readers.contains(key); }

}  // namespace plimsoll
