#include "controller/batch/batch_writes.h"

#include "informers/batch_samples.h"

namespace plimsoll {
namespace {

struct PendingStatus {
  const BatchKind* kind;
  ObjectKey key;
  std::string version;
  StatusEdit edit;
  Symbol unless_template;

  // Null once the object has changed.
  const StatusCopy* copy() const {
    const StatusCopy* held = kind->statuses->find(key);
    return held != nullptr && held->resource_version == version ? held : nullptr;
  }
};

std::string api_version_of(const kube::Resource& resource) { return resource.group + "/" + resource.version; }

// The merge patch that turns one into the other.
Json patch_between(const Json& before, Json after) {
  if (!after.is_object()) return after;
  for (const auto& [key, value] : before.members()) {
    Json patched = patch_between(value, after[key]);
    after.edit(key) = std::move(patched);
  }
  return after;
}

Task<Result<>> send_status(kube::Client& client, PendingStatus pending) {
  const auto& [ns, name] = pending.key;
  if (!pending.unless_template.empty()) {
    const std::string path = kPodTemplates.object(ns.view(), pending.unless_template.view());
    const Result<Json> found = co_await client.send(kube::Request::get(path).in_background());
    if (found) co_return fail(ErrorKind::Unsettled, "its template has not reached the cache yet");
    if (!failed_with(found, ErrorKind::NotFound)) co_return failure_of(found, "looking for its PodTemplate");
  }
  const StatusCopy* held = pending.copy();
  if (held == nullptr) co_return fail(ErrorKind::Conflict, "it has changed");
  const StatusCopy copy = *held;
  const BatchKind& kind = *pending.kind;
  Json object = Json::object({{"apiVersion", api_version_of(kind.resource)}, {"kind", kind.kind}});
  object.edit("metadata") = Json::object({{"name", name.view()}, {"resourceVersion", copy.resource_version}});
  object.edit("status") =
      pending.edit.applied_to(copy.status, copy.generation, client.server_time()).value_or(copy.status);

  // Roles grant one verb or the other. Of what is put, the server takes only the status.
  const std::string path = kind.resource.object(ns.view(), name.view()) + "/status";
  Result<Json> reply = co_await client.send(kube::Request::put(path, object).in_background());
  if (failed_with(reply, ErrorKind::Forbidden)) {
    object.edit("status") = patch_between(copy.status, object["status"]);
    reply = co_await client.send(kube::Request::merge_patch(path, object).in_background());
  }
  if (failed_with(reply, ErrorKind::NotFound)) co_return fail(ErrorKind::Conflict, "it has been deleted");
  if (!reply) co_return failure_of(reply);
  kind.take_own_write(*reply, copy.resource_version);
  if (pending.edit.applied_to((*reply)["status"], copy.generation, Time()))
    co_return invalid("the server stored something else; update the CRD, or {}", kube::kWebhookAdvice);
  co_return Result<>();
}

Task<Result<>> send_template(kube::Client& client, ObjectKey key, Json object) {
  const bool is_new = object["metadata"]["resourceVersion"].is_null();
  kube::Request request = is_new ? kube::Request::post(kPodTemplates.collection(key.ns.view()), object)
                                 : kube::Request::put(kPodTemplates.object(key.ns.view(), key.name.view()), object);
  const Result<Json> reply = co_await client.send(std::move(request).in_background());
  if (!reply) co_return failure_of(reply);
  if (sample_of_pod((*reply)["template"], key.ns.view()).text != object["template"].dump())
    co_return invalid("the server stored something else; {} that changes it", kube::kWebhookAdvice);
  co_return Result<>();
}

}  // namespace

std::optional<WantedWrite> status_write(kube::Client& client, const BatchKind& kind, const ObjectKey& key,
                                        StatusEdit edit, Symbol unless_template) {
  const StatusCopy* copy = kind.statuses->find(key);
  if (copy == nullptr || !edit.applied_to(copy->status, copy->generation, Time())) return std::nullopt;
  const std::string content = edit.applied_to({}, copy->generation, Time()).value_or(Json()).dump();
  WantedWrite write{fmt::format("the status of {}", kind.kind), key.str(), edit.summary,
                    absl::HashOf(copy->uid, content)};
  const auto pending = std::make_shared<const PendingStatus>(
      PendingStatus{&kind, key, copy->resource_version, std::move(edit), std::move(unless_template)});
  write.is_current = [pending] { return pending->copy() != nullptr; };
  write.send = [&client, pending] { return send_status(client, *pending); };
  return write;
}

WantedWrite template_write(kube::Client& client, const BatchKind& buffers, const ObjectKey& buffer,
                           const std::string& buffer_uid, const PodSample& sample, const TemplateSample* stored) {
  const ObjectKey key{buffer.ns, stored_template_name(buffer.name)};
  const Json owner = Json::object({{"apiVersion", api_version_of(buffers.resource)},
                                   {"kind", buffers.kind},
                                   {"name", buffer.name.view()},
                                   {"uid", buffer_uid},
                                   {"controller", true}});
  Json object = Json::object({{"apiVersion", "v1"}, {"kind", "PodTemplate"}});
  object.edit("metadata").edit("name") = key.name.view();
  object.edit("metadata").edit("ownerReferences").edit_items().push_back(owner);
  if (stored != nullptr) object.edit("metadata").edit("resourceVersion") = stored->resource_version;
  object.edit("template") = Json::parse(sample.text).value_or(Json());
  return {.topic = "PodTemplate",
          .object = key.str(),
          .summary = fmt::format("the pod of CapacityBuffer {}", buffer.name),
          .content = absl::HashOf(buffer_uid, sample.text),
          .send = [&client, key, object] { return send_template(client, key, object); }};
}

}  // namespace plimsoll
