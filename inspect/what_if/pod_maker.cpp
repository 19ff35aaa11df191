#include "inspect/what_if/pod_maker.h"

#include <algorithm>

#include "informers/decoders.h"
#include "inspect/what_if/kinds.h"
#include "support/text.h"

namespace plimsoll {

PodMaker::PodMaker(Snapshot& snapshot, kube::Overlay& objects, Quotas& quotas)
    : snapshot_(snapshot), objects_(objects), quotas_(quotas), admission_(snapshot, objects) {
  snapshot.cluster.for_each_pod([&](const Pod& pod) {
    if (!pod.terminating()) existing_[pod.shape->ns][pod.shape].push_back(pod.name.str());
  });
}

// The question is what the pods would cause, not how soon.
void PodMaker::mark_waiting(Pod& pod) const {
  pod.unschedulable = pod.node.empty();
  pod.unprocessed = false;
  pod.created = snapshot_.now - std::max(snapshot_.settings.scale_up.new_pod_delay, pod.shape->scale_up_delay);
}

Json PodMaker::admitted(const Json& source, const Symbol& ns) {
  Json object = source;
  object.edit("metadata").edit("namespace") = ns.view();
  admission_.admit(object);
  return object;
}

PodModel PodMaker::model_of(const kube::Value& source, const Symbol& ns, const Labels& more_labels) {
  if (source.json()["spec"]["containers"].items().empty())
    throw kube::DecodeError("it has no list under spec.containers");
  decode_unsent_pod(source);  // As written, so that an error names the right place.
  Json object = source.json();
  Json& metadata = object.edit("metadata");
  metadata.edit("namespace") = ns.view();
  for (const auto& [key, value] : more_labels) metadata.edit("labels").edit(key.view()) = value.view();
  std::string refusal = admission_.admit(object);
  Pod pod = decode_unsent_pod(kube::Value(object));
  mark_waiting(pod);
  if (!object["spec"]["schedulingGates"].items().empty()) pod.unschedulable = false;
  return {pod, *pod.shape, use_of(object["spec"]), std::move(refusal)};
}

PodModel PodMaker::model_like(const Pod& pod) {
  PodModel model{{.shape = pod.shape}, *pod.shape, quotas_.use_by(pod)};
  mark_waiting(model.pod);
  std::erase_if(model.shape.claims, [](const ClaimUse& use) { return !use.owner_uid.empty(); });
  return model;
}

void PodMaker::review(const Json& source, const PodModel& model, const std::string& title) {
  if (!model.pod.node.empty() || !model.refusal.empty()) return;
  Findings& findings = snapshot_.findings;
  const PodShape& shape = model.shape;
  Json pod = source;
  pod.edit("metadata").edit("namespace") = shape.ns.view();
  admission_.note_unknowns(pod);
  if (shape.requests == Resources{{kPodSlots, 1}}) {
    findings.warn(
        fmt::format("{} has no resource requests, so each pod takes only a pod slot; set resources.requests", title));
  }
  const std::set<Symbol>& allowed = snapshot_.settings.pods.allowed_schedulers;
  const Symbol scheduler = shape.scheduler.empty() ? "default-scheduler" : shape.scheduler;
  if (const Json::Array& gates = source["spec"]["schedulingGates"].items(); !gates.empty()) {
    findings.left_out.insert(
        {title, fmt::format("its pods wait for the scheduling gate {}", quote(gates.front()["name"].text()))});
  } else if (!allowed.empty() && !allowed.contains(scheduler)) {
    findings.left_out.insert({title, fmt::format("its scheduler {} is not an allowed one", quote(scheduler.view()))});
  } else if (snapshot_.cluster.is_expendable(shape)) {
    findings.left_out.insert(
        {title,
         "its priority is below --expendable-pods-priority-cutoff, so its pods buy no node and may stay pending"});
  } else if (scheduler.view() != "default-scheduler") {
    findings.assumed.insert(
        {title, fmt::format("its scheduler {} is taken to follow the default one's rules", quote(scheduler.view()))});
  }
}

void PodMaker::reserve(int pods) {
  if (pods > kMostPods - reserved_)
    throw kube::DecodeError(fmt::format("its {} pods would pass the limit of {} new pods in all", pods, kMostPods));
  reserved_ += std::max(pods, 0);
}

std::string PodMaker::free_name(const ObjectKey& workload) {
  for (int& number = next_numbers_[workload];;) {
    std::string name = fmt::format("{}-{}", workload.name, number++);
    if (snapshot_.cluster.pod({workload.ns, name}) == nullptr) return name;
  }
}

// A claim that needs no node to be bound soon will be, and nothing tells where.
bool PodMaker::is_provisioned_anywhere(const Symbol& ns, const ClaimUse& use) {
  const Storage& storage = snapshot_.cluster.storage;
  const VolumeClaim* claim = use.new_claim() != nullptr ? use.new_claim() : storage.claims.find({ns, use.name});
  if (claim == nullptr || claim->bound()) return false;
  const Symbol name = storage.class_name_of(*claim);
  const StorageClass* storage_class = storage.classes.named(name);
  if (storage_class != nullptr && storage_class->waits_for_consumer) return false;
  // The volume rules know where such a class provisions a claim that is still to be made.
  if (storage_class != nullptr && storage_class->provisions()) return use.new_claim() == nullptr;
  const auto is_free = [&](const auto& entry) {
    const Volume& volume = entry.second;
    return volume.terms.storage_class == name && (volume.claim.name.empty() || volume.claim == ObjectKey{ns, use.name});
  };
  if (std::ranges::any_of(storage.volumes, is_free)) return true;
  if (storage_class != nullptr || objects_.knows_all(kinds::kStorageClass, "")) return false;
  snapshot_.findings.warn(
      fmt::format("{} is not in the files; its volumes are taken to be reachable from any node",
                  name.empty() ? "the default StorageClass" : "StorageClass " + quote(name.view())));
  return true;
}

std::string PodMaker::add(const PodModel& model, const std::string& name, const std::map<Symbol, VolumeClaim>& claims) {
  if (!model.refusal.empty()) return model.refusal;
  PodShape shape = model.shape;
  std::vector<VolumeClaim> new_claims;
  for (const auto& [volume, claim] : claims) {
    const Symbol claim_name = fmt::format("{}-{}", volume, name);
    if (snapshot_.cluster.storage.claims.find({shape.ns, claim_name}) != nullptr) {
      shape.claims.push_back({claim_name});
    } else {
      shape.claims.push_back({.name = volume, .claim_template = Boxed(new_claims.emplace_back(claim))});
    }
  }
  if (std::string refusal = quotas_.take({shape.ns, name}, model.use, new_claims); !refusal.empty()) return refusal;
  std::erase_if(shape.claims, [&](const ClaimUse& use) { return is_provisioned_anywhere(shape.ns, use); });
  Pod pod = model.pod;
  pod.name = name;
  pod.uid = fmt::format("what-if-{}", ++added_);
  pod.shape = std::make_shared<PodShape>(std::move(shape));
  snapshot_.cluster.put_pod(std::move(pod));
  return {};
}

void PodMaker::remove(const ObjectKey& pod) {
  quotas_.release(pod);
  snapshot_.cluster.erase_pod(pod);
}

}  // namespace plimsoll
