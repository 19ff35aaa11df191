#include "inspect/pod_maker.h"

#include <algorithm>

#include "informers/common_fields.h"
#include "informers/decoders.h"
#include "informers/informer.h"
#include "support/text.h"

namespace plimsoll {
namespace {

using kube::Value;

constexpr int kMaxPods = 200'000;

int count_in(const Value& workload, std::string_view field, int otherwise) {
  workload.for_field("spec", 0, [&](const Value& spec) {
    spec.for_field(field, 0, [&](const Value& value) { otherwise = value.count(); });
  });
  return otherwise;
}

// Applying a manifest without replicas leaves them as they are.
int wanted_pods(const Value& workload, int existing) {
  const Json& object = workload.json();
  if (object["kind"].text() != "Job") return count_in(workload, "replicas", std::max(existing, 1));
  const auto has_ended = [](const Json& condition) {
    return (condition["type"].text() == "Complete" || condition["type"].text() == "Failed") &&
           condition["status"].text() == "True";
  };
  if (object["spec"]["suspend"].is_true() || std::ranges::any_of(object["status"]["conditions"].items(), has_ended))
    return 0;
  const int done = parse_size(object["status"]["succeeded"].text()).value_or(0);
  return std::clamp(count_in(workload, "completions", INT32_MAX) - done, 0, count_in(workload, "parallelism", 1));
}

// Admission may have added to a real pod. A workload that came from the server is therefore only taken to have changed
// if it asks for more than its pods have.
bool serves_as(const PodShape& pod, const PodShape& wanted, bool from_server) {
  if (!from_server) {
    return pod.requests == wanted.requests && pod.nodes.affinity == wanted.nodes.affinity &&
           std::ranges::is_permutation(pod.nodes.selector.requirements, wanted.nodes.selector.requirements);
  }
  Resources larger = pod.requests;
  larger.raise_to(wanted.requests);
  return larger == pod.requests &&
         std::ranges::all_of(wanted.nodes.selector.requirements, [&](const Requirement& requirement) {
           return std::ranges::count(pod.nodes.selector.requirements, requirement) > 0;
         });
}

// A claim that needs no node to be provisioned soon will be, and nothing tells where.
bool is_provisioned_anywhere(const Symbol& ns, const ClaimUse& use, const Storage& storage) {
  // Files often leave the classes out.
  if (const VolumeClaim* to_be_made = use.new_claim())
    return storage.classes.named(storage.class_name_of(*to_be_made)) == nullptr;
  const VolumeClaim* claim = storage.claims.find({ns, use.name});
  const StorageClass* storage_class = claim != nullptr ? storage.classes.named(claim->terms.storage_class) : nullptr;
  return claim != nullptr && !claim->bound() && (storage_class == nullptr || !storage_class->waits_for_consumer);
}

void put_controller(const Value& workload, int replicas, Workloads& workloads) {
  const std::string_view kind = workload.json()["kind"].text();
  const auto put = [&](Table<Workload>& table, Workload decoded) {
    decoded.replicas = replicas;
    table.put(key_of(workload), std::move(decoded));
  };
  if (kind == "StatefulSet") {
    put(workloads.stateful_sets, decode_stateful_set(workload));
  } else if (kind == "Job") {
    put(workloads.jobs, decode_job(workload));
  } else {
    put(workloads.replica_sets, decode_replicated(workload));
  }
}

}  // namespace

PodMaker::PodMaker(Snapshot& snapshot, PriorityClasses priority_classes)
    : snapshot_(snapshot), priority_classes_(std::move(priority_classes)) {
  snapshot.cluster.for_each_pod([&](const Pod& pod) {
    if (!pod.terminating()) existing_[pod.shape->ns][pod.shape].push_back(pod.name);
  });
}

bool PodMaker::makes_pods(const Json& object) {
  const std::string_view kind = object["kind"].text();
  const std::string_view version = object["apiVersion"].text();
  const Json& metadata = object["metadata"];
  if (kind == "Pod") return version == "v1" && metadata["uid"].is_null();
  const bool is_workload = version.starts_with("apps/")
                               ? kind == "Deployment" || kind == "StatefulSet" || kind == "ReplicaSet"
                               : version.starts_with("batch/") && kind == "Job";
  return is_workload && metadata["deletionTimestamp"].is_null() &&
         (kind != "ReplicaSet" || metadata["ownerReferences"].items().empty());
}

Result<> PodMaker::expand(const Document& document) {
  return document.decode([&](const Value& object) {
    document.object["kind"].text() == "Pod" ? expand_pod(object) : expand_workload(object);
  });
}

// Does what the server and the scheduler would on creation.
Pod PodMaker::complete(const Value& source, const Symbol& ns) {
  const Json& spec = source.json()["spec"];
  if (spec["containers"].items().empty()) throw kube::DecodeError("it has no list under spec.containers");
  Json object = source.json();
  object.edit("metadata").edit("namespace") = ns.view();
  decode_unsent_pod(source);  // As written, so that an error names the right place.
  priority_classes_.complete(object);
  Pod pod = decode_unsent_pod(Value(object));
  pod.unschedulable = pod.node.empty() && spec["schedulingGates"].items().empty();
  pod.unprocessed = false;
  // The question is what they would cause, not how soon.
  pod.created = snapshot_.now - std::max(snapshot_.settings.scale_up.new_pod_delay, pod.shape->scale_up_delay);
  return pod;
}

void PodMaker::expand_pod(const Value& pod) {
  const ObjectKey key = key_of(pod);
  const Pod made = complete(pod, key.ns);
  const Pod* existing = snapshot_.cluster.pod(key);
  if (existing == nullptr || !serves_as(*existing->shape, *made.shape, false)) add(made, *made.shape);
}

void PodMaker::expand_workload(const Value& workload) {
  const Json& object = workload.json();
  const ObjectKey key = key_of(workload);
  std::optional<Pod> model;
  workload.for_field("spec", 0, [&](const Value& spec) {
    spec.for_field("selector", 0, read_label_selector);
    spec.for_field("template", 0, [&](const Value& source) { model = complete(source, key.ns); });
  });
  if (!model) throw kube::DecodeError("it has no spec.template");

  const std::string_view kind = object["kind"].text();
  PodShape shape = *model->shape;
  shape.controller = {object["apiVersion"].text(), kind == "Deployment" ? "ReplicaSet" : kind, key.name};
  const Owned owned = drop_outdated(object, shape);
  const int replicas = wanted_pods(workload, owned.before);
  put_controller(workload, replicas, snapshot_.cluster.workloads);

  int missing = replicas - keep_at_most(owned.left, replicas);
  if (missing > kMaxPods - added_)
    throw kube::DecodeError(fmt::format("its {} pods would pass the limit of {} new pods in all", missing, kMaxPods));
  for (int ordinal = 0; missing > 0; ++ordinal) {
    Pod pod = *model;
    pod.name = fmt::format("{}-{}", key.name, ordinal);
    if (snapshot_.cluster.pod({key.ns, pod.name}) != nullptr) continue;
    PodShape own = shape;
    add_claims(workload, pod.name, own);
    add(std::move(pod), std::move(own));
    --missing;
  }
}

// Takes the pods that the workload would replace out of the cluster.
PodMaker::Owned PodMaker::drop_outdated(const Json& workload, const PodShape& wanted) {
  const Json& selector = workload["spec"]["selector"];
  const Selector own = selector.is_null() ? Selector() : read_label_selector(Value(selector));
  const bool from_server = !workload["metadata"]["uid"].is_null();
  Owned pods;
  std::erase_if(existing_[wanted.ns], [&](const auto& entry) {
    const PodShape& shape = *entry.first;
    const std::string_view owner = shape.controller.name.view();
    // A Deployment's ReplicaSets have its name and a hash.
    const bool owned =
        shape.controller.name == wanted.controller.name ||
        (workload["kind"].text() == "Deployment" && owner.substr(0, owner.rfind('-')) == wanted.controller.name.view());
    if (!owned || shape.controller.known_kind() != wanted.controller.known_kind() || !own.matches(shape.labels))
      return false;
    for (const std::string& name : entry.second) {
      if (!serves_as(shape, wanted, from_server)) snapshot_.cluster.erase_pod({shape.ns, name});
      if (const Pod* pod = snapshot_.cluster.pod({shape.ns, name})) pods.left.push_back(pod);
      ++pods.before;
    }
    return true;
  });
  return pods;
}

int PodMaker::keep_at_most(std::vector<const Pod*> kept, int replicas) {
  // As controllers do, it gives up pending pods first, and then the newest.
  std::ranges::sort(kept, {}, [](const Pod* pod) {
    return std::tuple(pod->node.empty(), pod->created, pod->name.size(), std::string_view(pod->name));
  });
  for (; std::ssize(kept) > replicas; kept.pop_back())
    snapshot_.cluster.erase_pod({kept.back()->shape->ns, kept.back()->name});
  return static_cast<int>(kept.size());
}

void PodMaker::add_claims(const Value& workload, const std::string& pod_name, PodShape& shape) {
  Table<VolumeClaim>& claims = snapshot_.cluster.storage.claims;
  workload.for_field("spec", 0, [&](const Value& spec) {
    spec.for_field("volumeClaimTemplates", 0, [&](const Value& claim) {
      const ObjectKey key{shape.ns, fmt::format("{}-{}", key_of(claim).name, pod_name)};
      if (claims.find(key) == nullptr) claims.put(key, decode_claim(claim));
      shape.claims.push_back({key.name});
    });
  });
}

void PodMaker::add(Pod pod, PodShape shape) {
  std::erase_if(shape.claims,
                [&](const ClaimUse& use) { return is_provisioned_anywhere(shape.ns, use, snapshot_.cluster.storage); });
  pod.uid = fmt::format("what-if-{}", ++added_);
  pod.shape = std::make_shared<PodShape>(std::move(shape));
  snapshot_.cluster.put_pod(std::move(pod));
}

}  // namespace plimsoll
