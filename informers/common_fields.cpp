#include "informers/common_fields.h"

#include <algorithm>
#include <array>

namespace plimsoll {
namespace {

using kube::Field;
using kube::Value;

void read_owner(Metadata& metadata, const Value& reference) {
  const std::string_view kind = reference.text_of("kind", 1);
  if (kind == "Node" && Owner{reference.text_of("apiVersion", 5), kind}.known_kind() == OwnerKind::Node)
    metadata.owning_node = reference.text_of("name", 3);
  reference.for_field("controller", 6, [&](const Value& is_controller) {
    if (!is_controller.flag()) return;
    metadata.controller = {reference.text_of("apiVersion", 5), kind, reference.text_of("name", 3)};
    metadata.controller_uid = reference.text_of("uid", 4);
  });
}

constexpr Field<Metadata> kMetadata[] = {
    {"name", 1, [](Metadata& m, const Value& v) { m.name = v.text(); }},
    {"namespace", 3, [](Metadata& m, const Value& v) { m.ns = v.text(); }},
    {"uid", 5, [](Metadata& m, const Value& v) { m.uid = v.text(); }},
    {"generation", 7, [](Metadata& m, const Value& v) { m.generation = v.integer(); }},
    {"creationTimestamp", 8, [](Metadata& m, const Value& v) { m.created = v.time().value_or(Time()); }},
    {"deletionTimestamp", 9, [](Metadata& m, const Value& v) { m.deleted = v.time().value_or(kNever); }},
    {"labels", 11, [](Metadata& m, const Value& v) { add_labels(m.labels, v); }},
    {"annotations", 12,
     [](Metadata& m, const Value& v) {
       v.for_entries([&](std::string_view key, const Value& value) { m.annotations.emplace_back(key, value.text()); });
     }},
    {"ownerReferences", 13, read_owner},
};

constexpr Field<Taint> kTaint[] = {
    {"key", 1, [](Taint& t, const Value& v) { t.key = v.text(); }},
    {"value", 2, [](Taint& t, const Value& v) { t.value = v.text(); }},
    {"effect", 3, [](Taint& t, const Value& v) { t.effect = parse_effect(v.text()); }},
};

Operator parse_operator(std::string_view name) {
  constexpr std::array<std::string_view, 6> kNames{"In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"};
  return static_cast<Operator>(std::ranges::find(kNames, name) - kNames.begin());
}

constexpr Field<Requirement> kRequirement[] = {
    {"key", 1, [](Requirement& r, const Value& v) { r.key = v.text(); }},
    {"operator", 2, [](Requirement& r, const Value& v) { r.op = parse_operator(v.text()); }},
    {"values", 3, [](Requirement& r, const Value& v) { r.values.emplace_back(v.text()); }},
};

constexpr Field<Selector> kLabelSelector[] = {
    {"matchLabels", 1, add_equalities},
    {"matchExpressions", 2, [](Selector& s, const Value& v) { s.requirements.push_back(read_requirement(v)); }},
};

constexpr Field<NodeTerm> kNodeTerm[] = {
    {"matchExpressions", 1, [](NodeTerm& t, const Value& v) { t.labels.requirements.push_back(read_requirement(v)); }},
    {"matchFields", 2, [](NodeTerm& t, const Value& v) { t.name.push_back(read_requirement(v)); }},
};

}  // namespace

std::optional<std::string_view> Metadata::annotation(std::string_view key) const {
  for (const auto& [name, value] : annotations) {
    if (name == key) return value;
  }
  return std::nullopt;
}

Metadata read_metadata(const Value& object) {
  Metadata metadata;
  object.for_field("metadata", 1, [&](const Value& value) { value.read_into(metadata, kMetadata); });
  return metadata;
}

void add_labels(Labels& labels, const Value& map) {
  map.for_entries([&](std::string_view key, const Value& value) { labels.set(key, value.text()); });
}

Quantity read_quantity(const Value& value) {
  const Result<Quantity> quantity = Quantity::parse(value.quantity());
  if (!quantity) throw kube::DecodeError(quantity.error().message);
  return *quantity;
}

void add_resources(Resources& resources, const Value& map) {
  map.for_entries([&](std::string_view name, const Value& value) { resources.set(name, read_quantity(value)); });
}

Taint read_taint(const Value& value) { return value.read(kTaint); }

Requirement read_requirement(const Value& value) { return value.read(kRequirement); }

void add_equalities(Selector& selector, const Value& map) {
  map.for_entries([&](std::string_view key, const Value& value) {
    selector.requirements.push_back({key, Operator::In, {value.text()}});
  });
}

Selector read_label_selector(const Value& value) { return value.read(kLabelSelector); }

std::vector<NodeTerm> read_node_selector(const Value& value) {
  std::vector<NodeTerm> terms;
  value.for_field("nodeSelectorTerms", 1, [&](const Value& item) {
    NodeTerm term = item.read(kNodeTerm);
    if (std::ranges::all_of(term.labels.requirements, &Requirement::is_well_formed)) terms.push_back(std::move(term));
  });
  return terms;
}

}  // namespace plimsoll
