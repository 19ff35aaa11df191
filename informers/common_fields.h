// Reads the pieces that many kinds share: metadata, selectors, taints and resource lists.
#pragma once

#include "kube/message.h"
#include "scaling/model/pod.h"

namespace plimsoll {

// Its views point into the object.
struct Metadata {
  std::string_view name;
  std::string_view ns;
  std::string_view uid;
  int64_t generation = 0;
  Time created;
  Time deleted = kNever;
  Labels labels;
  std::vector<std::pair<std::string_view, std::string_view>> annotations;
  Owner controller;
  std::string_view controller_uid;
  std::string_view owning_node;  // A Node among its owners, whether or not that is the controller.

  std::optional<std::string_view> annotation(std::string_view key) const;
};

// From the object that holds it.
Metadata read_metadata(const kube::Value& object);

template <typename T, size_t N>
T read_spec(const kube::Value& object, const kube::Field<T> (&fields)[N]) {
  T target{};
  object.for_field("spec", 2, [&](const kube::Value& spec) { spec.read_into(target, fields); });
  return target;
}

void add_labels(Labels& labels, const kube::Value& map);
Quantity read_quantity(const kube::Value& value);
void add_resources(Resources& resources, const kube::Value& map);
Taint read_taint(const kube::Value& value);

Requirement read_requirement(const kube::Value& value);
// Adds a requirement of equality for each entry.
void add_equalities(Selector& selector, const kube::Value& map);
Selector read_label_selector(const kube::Value& value);
// Terms that the scheduler could not parse are left out, since they match nothing.
std::vector<NodeTerm> read_node_selector(const kube::Value& value);

}  // namespace plimsoll
