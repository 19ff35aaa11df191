#include "scaling/down/replacements.h"

#include <algorithm>
#include <array>

#include "support/text.h"

namespace plimsoll {
namespace {

// A controller adds these to its template's, and gives the replacement the same values.
bool is_controllers_label(const Symbol& key) {
  constexpr auto kKeys = std::to_array<std::string_view>(
      {"pod-template-hash", "controller-revision-hash", "statefulset.kubernetes.io/pod-name",
       "apps.kubernetes.io/pod-index", "controller-uid", "job-name"});
  return std::ranges::count(kKeys, key.view()) > 0 || key.view().starts_with("batch.kubernetes.io/");
}

// The API server copies these from the node when it binds a pod.
bool is_binding_label(const Symbol& key) { return key == kZoneLabel || key == kRegionLabel || key == kHostnameLabel; }

bool reads_key(const Selector& selector, const Symbol& key) {
  return std::ranges::count(selector.requirements, key, &Requirement::key) > 0;
}

bool chooses_nodes_by(const NodeChoice& choice, const Symbol& key) {
  const auto in_term = [&](const NodeTerm& term) { return reads_key(term.labels, key); };
  return reads_key(choice.selector, key) || (choice.affinity && std::ranges::any_of(*choice.affinity, in_term));
}

// The server narrows an affinity term only by the labels that a pod is created with.
bool was_created_with(const PodShape& shape, const Symbol& key) {
  const auto was_narrowed = [&](const AffinityTerm& term) {
    return std::ranges::count(term.own_keys, key, &OwnLabelKey::key) > 0 && term.pods.labels &&
           reads_key(*term.pods.labels, key);
  };
  return std::ranges::any_of(shape.affinity, was_narrowed) || std::ranges::any_of(shape.anti_affinity, was_narrowed);
}

bool has_own_keys(const PodShape& shape) {
  const auto has_some = [](const auto& rule) { return !rule.own_keys.empty(); };
  return std::ranges::any_of(shape.affinity, has_some) || std::ranges::any_of(shape.anti_affinity, has_some) ||
         std::ranges::any_of(shape.spread, has_some);
}

void narrow_again(std::optional<Selector>& selector, const std::vector<OwnLabelKey>& own_keys, const Labels& labels) {
  if (!selector) return;
  std::vector<Requirement>& requirements = selector->requirements;
  for (const OwnLabelKey& own : own_keys) {
    const auto old = std::ranges::find_if(requirements, [&](const Requirement& requirement) {
      return requirement.key == own.key && requirement.op == own.op && requirement.values.size() == 1;
    });
    const Symbol* value = labels.find(own.key);
    if (old == requirements.end()) {
      if (value != nullptr) requirements.push_back({own.key, own.op, {*value}});
    } else if (value != nullptr) {
      old->values = {*value};
    } else {
      requirements.erase(old);
    }
  }
}

// The spec is the new revision's. What admission adds to requests is known only from the old pod.
void revise(PodShape& shape, const PodShape& revised) {
  shape.requests.raise_to(revised.requests);
  shape.nodes = revised.nodes;
  shape.tolerations = revised.tolerations;
  shape.host_ports = revised.host_ports;
  shape.affinity = revised.affinity;
  shape.anti_affinity = revised.anti_affinity;
  shape.spread = revised.spread;
}

// Generated claims are made anew, from what their templates hold now. Where that is not known, the old claim's spec
// stands in.
Boxed<PodClaims> renewed_resource_claims(const PodShape& old, const PodShape* revised, const DeviceTables& tables) {
  const Boxed<PodClaims>& wanted = revised != nullptr ? revised->resource_claims : old.resource_claims;
  if (wanted.get() == nullptr) return wanted;
  const PodClaims none;
  const PodClaims& before = old.resource_claims.get() != nullptr ? *old.resource_claims : none;
  PodClaims claims = *wanted;
  for (PodClaim& entry : claims) {
    if (entry.claim_template.empty()) continue;
    const auto same = std::ranges::find(before, entry.claim_template, &PodClaim::claim_template);
    entry = {.source = PodClaim::Source::Template, .claim_template = entry.claim_template};
    if (const Boxed<ClaimSpec>* spec = tables.templates.find({old.ns, entry.claim_template})) {
      entry.spec = *spec;
    } else if (!tables.knows_templates && same != before.end()) {
      entry.spec = same->spec;
    }
  }
  return Boxed(std::move(claims));
}

void add_missing(std::vector<Requirement>& requirements, const std::vector<Requirement>& more) {
  for (const Requirement& requirement : more) {
    if (std::ranges::count(requirements, requirement) == 0) requirements.push_back(requirement);
  }
}

// The terms that match the nodes which both lists match.
NodeTerms intersect(const NodeTerms& own, const NodeTerms& other) {
  if (!own || !other) return own ? own : other;
  std::vector<NodeTerm> terms;
  for (const NodeTerm& term : *own) {
    std::vector<NodeTerm> narrowed;
    for (const NodeTerm& addition : *other) {
      if (term.is_blank() || addition.is_blank()) continue;
      NodeTerm& both = narrowed.emplace_back(term);
      add_missing(both.labels.requirements, addition.labels.requirements);
      add_missing(both.name, addition.name);
    }
    if (std::ranges::count(narrowed, term) > 0) narrowed = {term};
    terms.insert(terms.end(), narrowed.begin(), narrowed.end());
  }
  return terms;
}

bool is_one_domain(const NodeTerms& terms) {
  const auto is_exact = [](const Requirement& requirement) { return requirement.values.size() == 1; };
  return terms && terms->size() == 1 && std::ranges::all_of(terms->front().labels.requirements, is_exact);
}

}  // namespace

const Pod& Replacements::of(const Pod& pod) {
  const auto [entry, is_new] = shapes_.try_emplace(pod.shape.get());
  if (is_new) entry->second = predict(pod);
  if (!entry->second && !pod.terminating()) return pod;
  Pod& replacement = pods_.try_emplace(&pod, pod).first->second;
  if (entry->second) replacement.shape = entry->second;
  replacement.deleted = kNever;
  return replacement;
}

SharedShape Replacements::predict(const Pod& pod) {
  const PodShape& old = *pod.shape;
  const Workload* workload = cluster_.workloads.controller_of(old);
  const PodTemplate* pod_template = workload != nullptr ? workload->pod_template.get() : nullptr;
  const PodShape* revised = pod_template != nullptr ? pod_template->revised.get() : nullptr;
  if (revised != nullptr && old.labels.get(kRevisionLabel) == pod_template->labels.get(kRevisionLabel))
    revised = nullptr;

  Labels labels = labels_of(pod, pod_template, revised != nullptr);
  NodeChoice nodes = pod_template != nullptr ? node_choice_of(pod, *pod_template) : old.nodes;
  const auto is_ephemeral = [](const ClaimUse& use) { return use.claim_template.get() != nullptr; };
  Boxed<PodClaims> resource_claims = renewed_resource_claims(old, revised, cluster_.devices);
  if (revised == nullptr && resource_claims == old.resource_claims && labels == old.labels && nodes == old.nodes &&
      !has_own_keys(old) && std::ranges::none_of(old.claims, is_ephemeral)) {
    return nullptr;
  }

  PodShape shape = old;
  shape.labels = std::move(labels);
  shape.nodes = std::move(nodes);
  shape.resource_claims = std::move(resource_claims);
  if (revised != nullptr) revise(shape, *revised);
  for (AffinityTerm& term : shape.affinity) narrow_again(term.pods.labels, term.own_keys, shape.labels);
  for (AffinityTerm& term : shape.anti_affinity) narrow_again(term.pods.labels, term.own_keys, shape.labels);
  for (SpreadConstraint& spread : shape.spread) narrow_again(spread.selector, spread.own_keys, shape.labels);
  renew_claims(pod, shape.claims);
  return shape == old ? nullptr : pool_.share(shape);
}

// Labels that no rule reads are left as they are, which spares most pods a new shape.
Labels Replacements::labels_of(const Pod& pod, const PodTemplate* pod_template, bool is_revised) {
  const auto matters = [&](const Symbol& key) { return is_revised || cluster_.is_pod_label_read(key); };
  Labels labels = pod.shape->labels;
  for (const auto& [key, value] : pod.shape->labels) {
    if (matters(key) && !is_given_again(pod, key, pod_template)) labels.erase(key);
  }
  if (pod_template == nullptr) return labels;
  for (const auto& [key, value] : pod_template->labels) {
    if (matters(key)) labels.set(key, value);
  }
  return labels;
}

bool Replacements::is_given_again(const Pod& pod, const Symbol& key, const PodTemplate* pod_template) {
  const PodShape& shape = *pod.shape;
  if (pod_template == nullptr) {
    // An operator that holds a pod to a zone may well label it so itself.
    const NodeInfo* info = is_binding_label(key) ? cluster_.node_info(pod.node) : nullptr;
    return info == nullptr || info->node.labels.get(key) != shape.labels.get(key) || chooses_nodes_by(shape.nodes, key);
  }
  if (pod_template->labels.has(key) || is_controllers_label(key)) return true;
  if (is_binding_label(key)) return false;
  // What every pod of the controller has is taken to come from admission.
  const Family& family = family_of(shape);
  return family.shared_labels.has(key) && (family.pods > 1 || was_created_with(shape, key));
}

NodeChoice Replacements::node_choice_of(const Pod& pod, const PodTemplate& pod_template) {
  NodeChoice choice = pod.shape->nodes;
  // A StatefulSet's pod comes back under its old name, and whatever pinned it may remember that.
  if (pod.shape->controller.known_kind() != OwnerKind::StatefulSet) {
    const auto is_pin = [](const Requirement& each) { return each.op == Operator::In && each.values.size() == 1; };
    // A policy may hold a whole namespace to one host name.
    const auto is_own_host_pin = [&](const Requirement& each) {
      return each.key == kHostnameLabel && is_pin(each) && family_of(*pod.shape).on_several_nodes;
    };
    const auto unpin = [&](NodeTerm& term) {
      const size_t pins = std::erase_if(term.name, is_pin) + std::erase_if(term.labels.requirements, is_own_host_pin);
      return pins > 0 && term.is_blank();
    };
    std::erase_if(choice.selector.requirements, is_own_host_pin);
    if (choice.affinity && std::ranges::count_if(*choice.affinity, unpin) > 0) choice.affinity.reset();
  }
  add_missing(choice.selector.requirements, pod_template.nodes.selector.requirements);
  choice.affinity = intersect(choice.affinity, pod_template.nodes.affinity);
  return choice;
}

void Replacements::renew_claims(const Pod& pod, std::vector<ClaimUse>& claims) const {
  const Storage& storage = cluster_.storage;
  for (ClaimUse& use : claims) {
    const VolumeClaim* claim = use.claim_template.get();
    if (claim == nullptr || use.new_claim() != nullptr) continue;
    // Such a class puts the volume where it likes before the pod has a node. The old volume is the one sign of where.
    const StorageClass* storage_class = storage.classes.named(storage.class_name_of(*claim));
    if (storage_class != nullptr && !storage_class->waits_for_consumer && storage_class->provisions() &&
        !is_one_domain(storage_class->nodes)) {
      continue;
    }
    std::string_view volume = use.name.view();
    remove_prefix(volume, pod.name.str() + "-");
    use.name = volume;
    use.owner_uid = {};
  }
}

const Replacements::Family& Replacements::family_of(const PodShape& shape) {
  const auto key_of = [](const PodShape& each) {
    return FamilyKey(each.ns, each.controller.known_kind(), each.controller.name);
  };
  if (!families_.empty()) return families_[key_of(shape)];
  cluster_.for_each_pod([&](const Pod& pod) {
    if (pod.node.empty()) return;
    const Labels& labels = pod.shape->labels;
    Family& family = families_[key_of(*pod.shape)];
    if (family.pods == 0) family = {.shared_labels = labels, .first_node = pod.node};
    ++family.pods;
    family.on_several_nodes = family.on_several_nodes || pod.node != family.first_node;
    const auto is_shared = [&](const Labels::Entry& label) {
      const Symbol* value = labels.find(label.first);
      return value != nullptr && *value == label.second;
    };
    if (std::ranges::all_of(family.shared_labels, is_shared)) return;
    for (const Labels::Entry& label : Labels(family.shared_labels)) {
      if (!is_shared(label)) family.shared_labels.erase(label.first);
    }
  });
  return families_[key_of(shape)];
}

}  // namespace plimsoll
