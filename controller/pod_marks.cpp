#include "controller/pod_marks.h"

#include "controller/eviction.h"
#include "informers/listing.h"

namespace plimsoll {
namespace {

// The role may list these, and perhaps not get them.
Task<Result<Json>> read_if_still_there(kube::Client& client, kube::Resource resource, Symbol ns, std::string name,
                                       std::string uid) {
  const Collection one{std::move(resource), ns.str(), "metadata.name=" + name};
  const Decoder<Json> whole = [](const kube::Value& object) { return object.json(); };
  Result<std::vector<Json>> found = co_await list_now(client, one, whole);
  if (!found) co_return failure_of(found);
  if (found->empty() || found->front()["metadata"]["uid"].text() != uid ||
      !found->front()["metadata"]["deletionTimestamp"].is_null())
    co_return fail(ErrorKind::NotFound, "it is gone");
  co_return std::move(found->front());
}

const Json* controller_reference(const Json& pod) {
  for (const Json& owner : pod["metadata"]["ownerReferences"].items()) {
    if (owner["controller"].is_true()) return &owner;
  }
  return nullptr;
}

// A null takes the key away.
Json surge_patch(const Json& pod, Json hash, Json held_hash, Json mark) {
  const Json labels =
      Json::object({{kTemplateHashLabel.str(), std::move(hash)}, {kDetachedLabel.str(), std::move(held_hash)}});
  return Json::object(
      {{"metadata",
        Json::object({{"resourceVersion", pod["metadata"]["resourceVersion"]},
                      {"labels", labels},
                      {"annotations", Json::object({{std::string(kSurgeMarkAnnotation), std::move(mark)}})}})}});
}

const Json& hash_label_of(const Json& pod) { return pod["metadata"]["labels"][kTemplateHashLabel.view()]; }

std::optional<SurgeMark> surge_mark_of(const Json& pod) {
  return SurgeMark::parse(pod["metadata"]["annotations"][kSurgeMarkAnnotation].text());
}

kube::Request patch_of(const PodRef& pod, const Json& patch) {
  return kube::Request::merge_patch(kube::kPods.object(pod.ns.view(), pod.name), patch);
}

// The ReplicaSet would adopt it. But one that has been deleted meanwhile would not, and its pod is then garbage.
Json with_owner_restored(Json patch, const Json& pod, const SurgeMark& mark) {
  Json::Array owners = pod["metadata"]["ownerReferences"].items();
  owners.push_back(Json::object({{"apiVersion", "apps/v1"},
                                 {"kind", "ReplicaSet"},
                                 {"name", mark.replica_set.view()},
                                 {"uid", mark.replica_set_uid},
                                 {"controller", true},
                                 {"blockOwnerDeletion", true}}));
  patch.edit("metadata").edit("ownerReferences") = std::move(owners);
  return patch;
}

// Where admission guards owner references, as on OpenShift, setting one takes the permission to delete pods.
Task<Result<Json>> give_back_without_owner(kube::Client& client, PodRef pod, SurgeMark mark, Json patch,
                                           std::function<Result<>()> may_evict) {
  const kube::Resource replica_sets{"apps", "v1", "replicasets"};
  const Result<Json> owner =
      co_await read_if_still_there(client, replica_sets, pod.ns, mark.replica_set.str(), mark.replica_set_uid);
  if (!failed_with(owner, ErrorKind::NotFound)) co_return co_await client.send(patch_of(pod, patch));
  co_return co_await client.send(eviction_request(pod, std::nullopt).only_while(std::move(may_evict)));
}

}  // namespace

Task<Result<Json>> detach_pod(kube::Client& client, PodRef pod, SurgeMark mark, bool is_trial,
                              std::function<Result<>()> allowed) {
  Result<Json> object = co_await read_if_still_there(client, kube::kPods, pod.ns, pod.name, pod.uid);
  if (!object || surge_mark_of(*object)) co_return object;
  const Json* owner = controller_reference(*object);
  if (owner == nullptr || hash_label_of(*object).is_null())
    co_return fail(ErrorKind::Busy, "it no longer belongs to a ReplicaSet");
  mark.replica_set = (*owner)["name"].text();
  mark.replica_set_uid = (*owner)["uid"].str();
  mark.hash = hash_label_of(*object).text();
  const Json patch = surge_patch(*object, Json(), mark.hash.view(), mark.str());
  const Result<Json> reply =
      co_await client.send(patch_of(pod, patch).dry_run(is_trial).only_while(std::move(allowed)));
  if (!reply) co_return reply;
  if (hash_label_of(*reply).is_null() && surge_mark_of(*reply)) co_return object;
  if (!is_trial) {
    // Without its mark, nothing would find it later.
    Json undoing = surge_patch(*reply, mark.hash.view(), Json(), Json());
    undoing.edit("metadata").erase("resourceVersion");
    undoing.edit("metadata").edit("uid") = pod.uid;
    co_await client.send(patch_of(pod, undoing));
  }
  co_return kube::undone_by_webhook();
}

Task<Result<bool>> reattach_pod(kube::Client& client, PodRef pod, std::function<Result<>()> may_evict) {
  const Result<Json> object = co_await read_if_still_there(client, kube::kPods, pod.ns, pod.name, pod.uid);
  if (!object && !failed_with(object, ErrorKind::NotFound)) co_return failure_of(object);
  const std::optional<SurgeMark> mark = object ? surge_mark_of(*object) : std::nullopt;
  if (!mark) co_return false;
  const Json& hash = hash_label_of(*object);
  const Json patch = surge_patch(*object, hash.is_null() ? Json(mark->hash.view()) : hash, Json(), Json());
  const bool is_orphan = controller_reference(*object) == nullptr && !mark->replica_set_uid.empty();
  const Json whole = is_orphan ? with_owner_restored(patch, *object, *mark) : patch;
  Result<Json> reply = co_await client.send(patch_of(pod, whole));
  if (is_orphan && failed_with(reply, ErrorKind::Forbidden))
    reply = co_await give_back_without_owner(client, pod, *mark, patch, std::move(may_evict));
  if (failed_with(reply, ErrorKind::NotFound)) co_return false;
  if (!reply) co_return failure_of(reply);
  if (surge_mark_of(*reply)) co_return kube::undone_by_webhook();
  co_return true;
}

}  // namespace plimsoll
