// Pods, and whole pod templates.
#include <algorithm>
#include <array>
#include <ranges>

#include "informers/common_fields.h"
#include "informers/decoders.h"
#include "informers/pod_requests.h"
#include "support/text.h"

namespace plimsoll {
namespace {

using kube::Field;
using kube::Value;

struct Draft {
  Metadata metadata;
  PodShape shape;
  PodRequests requests;
  std::vector<std::pair<std::string_view, PodClaim>> resource_claims;  // By the name of the entry.
  std::string_view node;
  bool host_network = false;
  bool host_users = true;
  bool runs_for_ever = true;
};

Toleration::Match parse_match(std::string_view name) {
  if (name.empty() || name == "Equal") return Toleration::Match::Equal;
  return name == "Exists" ? Toleration::Match::Exists : Toleration::Match::Compare;
}

constexpr Field<Toleration> kToleration[] = {
    {"key", 1, [](Toleration& t, const Value& v) { t.key = v.text(); }},
    {"operator", 2, [](Toleration& t, const Value& v) { t.match = parse_match(v.text()); }},
    {"value", 3, [](Toleration& t, const Value& v) { t.value = v.text(); }},
    {"effect", 4, [](Toleration& t, const Value& v) { t.effect = parse_effect(v.text()); }},
};

// Narrows a selector by the pod's own value of a label. The server may have done so already.
void narrow(std::optional<Selector>& selector, const Labels& labels, const OwnLabelKey& own) {
  const Symbol* value = labels.find(own.key);
  if (!selector || value == nullptr) return;
  Requirement requirement{own.key, own.op, {*value}};
  if (std::ranges::count(selector->requirements, requirement) == 0)
    selector->requirements.push_back(std::move(requirement));
}

constexpr Field<AffinityTerm> kAffinityTerm[] = {
    {"labelSelector", 1, [](AffinityTerm& t, const Value& v) { t.pods.labels = read_label_selector(v); }},
    {"namespaces", 2, [](AffinityTerm& t, const Value& v) { t.pods.namespaces.emplace_back(v.text()); }},
    {"topologyKey", 3, [](AffinityTerm& t, const Value& v) { t.topology_key = v.text(); }},
    {"namespaceSelector", 4,
     [](AffinityTerm& t, const Value& v) { t.pods.namespace_selector = read_label_selector(v); }},
    {"matchLabelKeys", 5, [](AffinityTerm& t, const Value& v) { t.own_keys.push_back({v.text(), Operator::In}); }},
    {"mismatchLabelKeys", 6,
     [](AffinityTerm& t, const Value& v) { t.own_keys.push_back({v.text(), Operator::NotIn}); }},
};

constexpr std::string_view kRequired = "requiredDuringSchedulingIgnoredDuringExecution";

std::vector<AffinityTerm> read_required_terms(const Draft& draft, const Value& affinity) {
  std::vector<AffinityTerm> terms;
  affinity.for_field(kRequired, 1, [&](const Value& value) {
    AffinityTerm& term = terms.emplace_back(value.read(kAffinityTerm));
    PodQuery& pods = term.pods;
    if (pods.namespaces.empty() && !pods.namespace_selector) pods.namespaces = {draft.shape.ns};
    // The server folds these keys in when it creates a Pod, with the labels of that moment.
    if (!draft.metadata.uid.empty()) return;
    for (const OwnLabelKey& own : term.own_keys) narrow(pods.labels, draft.shape.labels, own);
  });
  return terms;
}

constexpr Field<Draft> kAffinity[] = {
    {"nodeAffinity", 1,
     [](Draft& d, const Value& v) {
       v.for_field(kRequired, 1, [&](const Value& required) { d.shape.nodes.affinity = read_node_selector(required); });
     }},
    {"podAffinity", 2, [](Draft& d, const Value& v) { d.shape.affinity = read_required_terms(d, v); }},
    {"podAntiAffinity", 3, [](Draft& d, const Value& v) { d.shape.anti_affinity = read_required_terms(d, v); }},
};

constexpr Field<SpreadConstraint> kSpread[] = {
    {"maxSkew", 1, [](SpreadConstraint& s, const Value& v) { s.max_skew = static_cast<int>(v.integer()); }},
    {"topologyKey", 2, [](SpreadConstraint& s, const Value& v) { s.topology_key = v.text(); }},
    {"labelSelector", 4, [](SpreadConstraint& s, const Value& v) { s.selector = read_label_selector(v); }},
    {"minDomains", 5, [](SpreadConstraint& s, const Value& v) { s.min_domains = static_cast<int>(v.integer()); }},
    {"nodeAffinityPolicy", 6,
     [](SpreadConstraint& s, const Value& v) { s.honours_node_affinity = v.text() == "Honor"; }},
    {"nodeTaintsPolicy", 7, [](SpreadConstraint& s, const Value& v) { s.honours_taints = v.text() == "Honor"; }},
    {"matchLabelKeys", 8, [](SpreadConstraint& s, const Value& v) { s.own_keys.push_back({v.text(), Operator::In}); }},
};

void read_spread(Draft& draft, const Value& value) {
  if (value.text_of("whenUnsatisfiable", 3) != "DoNotSchedule") return;
  SpreadConstraint& spread = draft.shape.spread.emplace_back(value.read(kSpread));
  for (const OwnLabelKey& own : spread.own_keys) narrow(spread.selector, draft.shape.labels, own);
}

struct VolumeDraft {
  Draft& pod;
  std::string_view name;
};

void note_local(const VolumeDraft& volume) {
  const auto exempt = volume.pod.metadata.annotation("cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes");
  if (std::ranges::count(split(exempt.value_or(""), ','), volume.name) == 0)
    volume.pod.shape.local_volume = volume.name;
}

constexpr Field<VolumeDraft> kVolumeSource[] = {
    {"hostPath", 1, [](VolumeDraft& d, const Value& /*v*/) { note_local(d); }},
    {"emptyDir", 2,
     [](VolumeDraft& d, const Value& v) {
       if (v.text_of("medium", 1) != "Memory") note_local(d);
     }},
    {"persistentVolumeClaim", 10,
     [](VolumeDraft& d, const Value& v) { d.pod.shape.claims.push_back({v.text_of("claimName", 1)}); }},
    {"ephemeral", 29,
     [](VolumeDraft& d, const Value& v) {
       const Metadata& pod = d.pod.metadata;
       const Symbol name = pod.uid.empty() ? Symbol(d.name) : Symbol(fmt::format("{}-{}", pod.name, d.name));
       d.pod.shape.claims.push_back({name, pod.uid, Boxed(read_claim_template(v))});
     }},
};

void read_volume(Draft& draft, const Value& value) {
  VolumeDraft volume{draft, value.text_of("name", 1)};
  value.for_field("", 2, [&](const Value& source) {
    source.read_into(volume, kVolumeSource);
    if (std::optional<InlineDisk> disk = read_inline_disk(source)) draft.shape.disks.push_back(std::move(*disk));
  });
}

void read_claim_entry(Draft& draft, const Value& value) {
  PodClaim entry{.claim = value.text_of("resourceClaimName", 3),
                 .claim_template = value.text_of("resourceClaimTemplateName", 4)};
  if (entry.claim.empty()) entry.source = PodClaim::Source::Template;
  draft.resource_claims.emplace_back(value.text_of("name", 1), std::move(entry));
}

constexpr Field<Draft> kPodSpec[] = {
    {"volumes", 1, read_volume},
    {"containers", 2, [](Draft& d, const Value& v) { d.requests.add_container(v, false); }},
    {"restartPolicy", 3, [](Draft& d, const Value& v) { d.runs_for_ever = v.text() == "Always" || v.text().empty(); }},
    {"terminationGracePeriodSeconds", 4,
     [](Draft& d, const Value& v) {
       d.shape.grace_period = std::chrono::seconds(std::clamp<int64_t>(v.integer(), 0, INT32_MAX));
     }},
    {"nodeSelector", 7, [](Draft& d, const Value& v) { add_equalities(d.shape.nodes.selector, v); }},
    {"nodeName", 10, [](Draft& d, const Value& v) { d.node = v.text(); }},
    {"hostNetwork", 11, [](Draft& d, const Value& v) { d.host_network = v.flag(); }},
    {"affinity", 18, [](Draft& d, const Value& v) { v.read_into(d, kAffinity); }},
    {"schedulerName", 19, [](Draft& d, const Value& v) { d.shape.scheduler = v.text(); }},
    {"initContainers", 20, [](Draft& d, const Value& v) { d.requests.add_container(v, true); }},
    {"tolerations", 22, [](Draft& d, const Value& v) { d.shape.tolerations.push_back(v.read(kToleration)); }},
    {"priority", 25, [](Draft& d, const Value& v) { d.shape.priority = static_cast<int>(v.integer()); }},
    {"preemptionPolicy", 31, [](Draft& d, const Value& v) { d.shape.may_preempt = v.text() != "Never"; }},
    {"overhead", 32, [](Draft& d, const Value& v) { d.requests.add_overhead(v); }},
    {"topologySpreadConstraints", 33, read_spread},
    {"hostUsers", 37, [](Draft& d, const Value& v) { d.host_users = v.flag(); }},
    {"schedulingGates", 38, [](Draft& d, const Value& /*v*/) { d.shape.is_gated = true; }},
    {"resourceClaims", 39, read_claim_entry},
    {"resources", 40, [](Draft& d, const Value& v) { d.requests.set_pod_resources(v); }},
};

Evictable parse_evictable(std::string_view value) {
  if (value == "true") return Evictable::Yes;
  if (value == "false") return Evictable::No;
  return value == "on-completion" ? Evictable::OnCompletion : Evictable::Unstated;
}

void read_batch_marks(const Metadata& metadata, PodShape& shape) {
  static const std::array<Symbol, 2> kGroupLabels{"pod-group.scheduling.sigs.k8s.io", "scheduling.x-k8s.io/pod-group"};
  for (const Symbol& key : kGroupLabels) {
    if (const Symbol* name = shape.labels.find(key); name != nullptr && !name->empty())
      shape.gang = Boxed(GangMark{GangSystem::Coscheduling, *name});
  }
  RequestMark request;
  for (auto [key, value] : metadata.annotations) {
    if (key == "scheduling.k8s.io/group-name" && !value.empty())
      shape.gang = Boxed(GangMark{GangSystem::Volcano, value});
    if (!remove_prefix(key, "autoscaling.x-k8s.io/") && !remove_prefix(key, "cluster-autoscaler.kubernetes.io/"))
      continue;
    if (key == "consume-provisioning-request") request.name = value;
    if (key == "provisioning-class-name") request.class_name = value;
  }
  if (!request.name.empty()) shape.consumes = Boxed(std::move(request));
}

void read_surge_annotations(const Metadata& metadata, PodShape& shape) {
  const std::optional<std::string_view> choice = metadata.annotation(kSurgeChoiceAnnotation);
  const std::optional<std::string_view> mark = metadata.annotation(kSurgeMarkAnnotation);
  if (!choice && !mark) return;
  SurgeAnnotations surge;
  if (choice) {
    const std::string word = to_lower(trim(*choice));
    if (word == "true" || word == "false") surge.wanted = word == "true";
    if (!surge.wanted) {
      surge.fault =
          fmt::format(R"(is annotated {}: {}; write "true" or "false")", kSurgeChoiceAnnotation, quote(*choice));
    }
  }
  if (mark) surge.mark = SurgeMark::parse(*mark);
  if (mark && !surge.mark) {
    surge.fault = fmt::format("has an annotation {} that this release cannot read; give the pod back by hand",
                              kSurgeMarkAnnotation);
  }
  if (surge.mark && shape.controller.kind.empty())
    shape.controller = {"apps/v1", "ReplicaSet", surge.mark->replica_set};
  shape.surge = Boxed(std::move(surge));
}

void read_annotations(const Metadata& metadata, PodShape& shape) {
  read_surge_annotations(metadata, shape);
  read_batch_marks(metadata, shape);
  shape.is_daemon = shape.controller.kind.view() == "DaemonSet";
  for (auto [key, value] : metadata.annotations) {
    if (key == "kubernetes.io/config.mirror") shape.is_mirror = true;
    if (!remove_prefix(key, "cluster-autoscaler.kubernetes.io/")) continue;
    if (key == "daemonset-pod" && value == "true") shape.is_daemon = true;
    if (key == "safe-to-evict") shape.evictable = parse_evictable(value);
    if (key == "enable-ds-eviction") shape.evict_daemon = value == "true";
    if (key == "pod-scale-up-delay") shape.scale_up_delay = parse_duration(value).value_or(Duration());
  }
}

// As a DaemonSet's pod does, it names its one node and stays there through a cordon and through pressure. A pod that
// holds data, or has work to finish, is not taken for one however it is pinned.
bool is_made_like_a_daemon(const Draft& draft) {
  const PodShape& shape = draft.shape;
  const auto is_pin = [&](const Requirement& name) {
    return name.op == Operator::In && name.values.size() == 1 &&
           (draft.node.empty() || name.values[0].view() == draft.node);
  };
  const auto is_pinned = [&](const NodeTerm& term) { return std::ranges::any_of(term.name, is_pin); };
  const NodeTerms& terms = shape.nodes.affinity;
  if (!terms || terms->empty() || !std::ranges::all_of(*terms, is_pinned)) return false;
  // By name, as a daemon's controller writes them. Any operator's pod may tolerate everything.
  const auto endures = [&](const Symbol& key) {
    return std::ranges::count(shape.tolerations, key, &Toleration::key) > 0;
  };
  return shape.controller.known_kind() == OwnerKind::Other && draft.runs_for_ever && shape.claims.empty() &&
         shape.disks.empty() && shape.local_volume.empty() && endures("node.kubernetes.io/unschedulable") &&
         endures("node.kubernetes.io/disk-pressure");
}

bool is_owned_by_its_node(const Draft& draft) {
  if (draft.node.empty() || draft.metadata.owning_node != draft.node) return false;
  const OwnerKind controller = draft.shape.controller.known_kind();
  return controller == OwnerKind::None || controller == OwnerKind::Node;
}

// Both a Pod and a pod template hold metadata and a spec under the same names and numbers.
Draft read_draft(const Value& object, Metadata metadata) {
  Draft draft{std::move(metadata)};
  draft.shape.ns = draft.metadata.ns;
  draft.shape.labels = std::move(draft.metadata.labels);
  draft.shape.controller = draft.metadata.controller;
  object.for_field("spec", 2, [&](const Value& spec) { spec.read_into(draft, kPodSpec); });
  read_annotations(draft.metadata, draft.shape);
  if (!draft.shape.belongs_to_node() && (is_owned_by_its_node(draft) || is_made_like_a_daemon(draft)))
    draft.shape.is_daemon = draft.shape.daemon_is_inferred = true;
  return draft;
}

PodShape finish(Draft& draft, PodSource source) {
  PodShape& shape = draft.shape;
  shape.requests = draft.requests.effective(source);
  shape.host_ports = draft.requests.host_ports(draft.host_network);
  if (!draft.resource_claims.empty()) {
    const auto entries = std::views::values(draft.resource_claims);
    shape.resource_claims = Boxed(PodClaims(entries.begin(), entries.end()));
  }
  if (draft.requests.restarts_all_containers())
    shape.node_features.emplace_back("RestartAllContainersOnContainerExits");
  if (draft.host_network && !draft.host_users) shape.node_features.emplace_back("UserNamespacesHostNetworkSupport");
  return std::move(shape);
}

struct Status {
  Pod& pod;
  Draft& draft;
  bool resize_is_infeasible = false;
  std::string_view phase;
  std::optional<bool> ready;

  // A server always gives the phase. A file that says nothing at all gets the answer that asks most of a budget.
  PodHealth health() const {
    if (phase == "Pending") return PodHealth::Pending;
    return ready.value_or(phase.empty()) ? PodHealth::Ready : PodHealth::Unready;
  }
};

void read_condition(Status& status, const Value& condition) {
  const std::string_view type = condition.text_of("type", 1);
  if (type == "Ready" && !status.ready) status.ready = condition.text_of("status", 2) == "True";
  if (type == "PodResizePending") status.resize_is_infeasible = condition.text_of("reason", 5) == "Infeasible";
  if (type == "PodScheduled" && status.pod.node.empty()) {
    const bool is_false = condition.text_of("status", 2) == "False";
    status.pod.unschedulable = is_false && condition.text_of("reason", 5) == "Unschedulable";
    status.pod.unprocessed = is_false && condition.text_of("reason", 5).empty();
  }
}

void read_claim_status(Status& status, const Value& value) {
  auto& entries = status.draft.resource_claims;
  const auto entry = std::ranges::find(entries, value.text_of("name", 1), [](const auto& each) { return each.first; });
  if (entry == entries.end() || entry->second.source != PodClaim::Source::Template) return;
  entry->second.claim = value.text_of("resourceClaimName", 2);
  if (entry->second.claim.empty()) entries.erase(entry);  // It has turned out to need no claim.
}

void read_extended_claim_status(Status& status, const Value& value) {
  const PodClaim entry{PodClaim::Source::ExtendedResources, value.text_of("resourceClaimName", 2)};
  if (!entry.claim.empty()) status.draft.resource_claims.emplace_back("", entry);
}

constexpr Field<Status> kPodStatus[] = {
    {"phase", 1, [](Status& s, const Value& v) { s.phase = v.text(); }},
    {"conditions", 2, read_condition},
    {"nominatedNodeName", 11,
     [](Status& s, const Value& v) { s.pod.nominated_node = s.pod.node.empty() ? v.text() : ""; }},
    {"resourceClaimStatuses", 15, read_claim_status},
    {"extendedResourceClaimStatus", 18, read_extended_claim_status},
};

void add_automatic_tolerations(std::vector<Toleration>& tolerations, bool host_network) {
  const auto add = [&](std::string_view name, Effect effect) {
    tolerations.push_back(
        {.key = fmt::format("node.kubernetes.io/{}", name), .match = Toleration::Match::Exists, .effect = effect});
  };
  for (const char* name : {"not-ready", "unreachable"}) add(name, Effect::NoExecute);
  for (const char* name : {"disk-pressure", "memory-pressure", "pid-pressure", "unschedulable"})
    add(name, Effect::NoSchedule);
  if (host_network) add("network-unavailable", Effect::NoSchedule);
}

Pod read_pod(const Value& object, Draft& draft, PodSource source) {
  Pod pod{.name = std::string(draft.metadata.name),
          .uid = draft.metadata.uid,
          .node = draft.node,
          .created = draft.metadata.created,
          .deleted = draft.metadata.deleted,
          .unprocessed = draft.node.empty()};
  object.for_field("status", 3, [&](const Value& value) {
    Status status{pod, draft};
    value.read_into(status, kPodStatus);
    pod.finished = status.phase == "Succeeded" || status.phase == "Failed";
    pod.health = status.health();
    if (!pod.node.empty() && draft.shape.unreadable.empty())
      draft.requests.apply_status(value, status.resize_is_infeasible);
  });
  if (const auto hint = pod.node.empty() ? draft.metadata.annotation(kHintAnnotation) : std::nullopt) {
    pod.is_hinted = true;
    if (pod.nominated_node.view() == *hint) pod.nominated_node = {};
  }
  // It only names the pod's own node, and would give every pod of a DaemonSet a shape of its own.
  if (draft.shape.is_daemon && !pod.node.empty()) draft.shape.nodes.affinity.reset();
  pod.shape = std::make_shared<PodShape>(draft.shape.unreadable.empty() ? finish(draft, source) : draft.shape);
  return pod;
}

Pod read_pod(const Value& object, PodSource source) {
  Draft draft = read_draft(object, read_metadata(object));
  return read_pod(object, draft, source);
}

}  // namespace

Toleration read_toleration(const Value& value) { return value.read(kToleration); }

Pod decode_pod(const Value& object) { return read_pod(object, PodSource::Pod); }
Pod decode_unsent_pod(const Value& object) { return read_pod(object, PodSource::Template); }

Pod unreadable_pod(const Value& object, std::string_view fault) {
  constexpr int64_t kEverySlot = 1'000'000;
  Draft draft{read_metadata(object)};
  draft.shape = {.ns = draft.metadata.ns,
                 .labels = draft.metadata.labels,
                 .requests = {{kPodSlots, kEverySlot}},
                 .unreadable = fault};
  object.for_field("spec", 2, [&](const Value& spec) { draft.node = spec.text_of("nodeName", 10); });
  return read_pod(object, draft, PodSource::Pod);
}

Pod decode_any_pod(const Value& object) {
  const Result<Pod> pod = kube::decode_safely([&] { return decode_pod(object); });
  return pod ? *pod : unreadable_pod(object, pod.error().message);
}

PodShape decode_template_shape(const Value& pod_template, std::string_view ns) {
  Metadata metadata = read_metadata(pod_template);
  metadata.ns = ns;
  Draft draft = read_draft(pod_template, std::move(metadata));
  return finish(draft, PodSource::Template);
}

DaemonSet decode_daemon_set(const Value& object) {
  const Metadata own = read_metadata(object);
  DaemonSet daemon_set{own.ns, own.name, own.generation};
  object.for_field("spec", 2, [&](const Value& spec) {
    spec.for_field("template", 2, [&](const Value& pod_template) {
      Metadata metadata = read_metadata(pod_template);
      metadata.ns = own.ns;
      metadata.controller = {"apps/v1", "DaemonSet", own.name};
      Draft draft = read_draft(pod_template, std::move(metadata));
      add_automatic_tolerations(draft.shape.tolerations, draft.host_network);
      daemon_set.node_name = draft.node;
      daemon_set.pod = finish(draft, PodSource::Template);
    });
  });
  return daemon_set;
}

}  // namespace plimsoll
