#include "controller/pod_hints.h"

#include "informers/common_fields.h"
#include "informers/later_edits.h"
#include "informers/listing.h"

namespace plimsoll {
namespace {

struct Nomination {
  std::string uid;
  std::string version;
  std::string node;
  std::optional<std::string> hint;

  bool is_by_another = false;  // Preemption may choose the very node that we had named.

  bool is_foreign() const { return !node.empty() && (node != hint || is_by_another); }
};

Nomination read_nomination(const kube::Value& pod) {
  const Metadata metadata = read_metadata(pod);
  Nomination nomination{std::string(metadata.uid)};
  if (const auto hint = metadata.annotation(kHintAnnotation)) nomination.hint = *hint;
  pod.for_field("metadata", 1,
                [&](const kube::Value& value) { nomination.version = value.text_of("resourceVersion", 6); });
  pod.for_field("status", 3,
                [&](const kube::Value& value) { nomination.node = value.text_of("nominatedNodeName", 11); });
  if (nomination.node != nomination.hint) return nomination;
  pod.for_field("metadata", 1, [&](const kube::Value& value) {
    value.for_field("managedFields", 17, [&](const kube::Value& entry) {
      if (entry.text_of("manager", 1) == "plimsoll" || entry.text_of("subresource", 8) != "status") return;
      if (!managed_fields_of(entry)["f:status"]["f:nominatedNodeName"].is_null()) nomination.is_by_another = true;
    });
  });
  return nomination;
}

// By UID.
Task<Result<std::map<std::string, Nomination>>> read_nominations(kube::Client& client) {
  const Collection unbound{.resource = kube::kPods, .field_selector = "spec.nodeName=", .protobuf = true};
  const Decoder<Nomination> decode = read_nomination;
  const Result<std::vector<Nomination>> listed = co_await list_now(client, unbound, decode);
  if (!listed) co_return failure_of(listed, "cannot read the pending pods");
  std::map<std::string, Nomination> by_uid;
  for (const Nomination& each : *listed) by_uid.emplace(each.uid, each);
  co_return by_uid;
}

// Empty if nothing is to be written.
std::optional<kube::Request> hint_request(const Hint& hint, const Nomination& now) {
  const bool takes_back = hint.node.empty() || now.is_foreign();
  if (takes_back ? !now.hint : now.node == hint.node.view()) return std::nullopt;
  const Json node = takes_back ? Json() : Json(hint.node.view());
  Json patch;
  patch.edit("metadata").edit("resourceVersion") = now.version;
  patch.edit("metadata").edit("annotations").edit(kHintAnnotation) = node;
  if (!now.is_foreign()) patch.edit("status").edit("nominatedNodeName") = node;
  return kube::Request::merge_patch(kube::kPods.object(hint.pod.ns.view(), hint.pod.name) + "/status", patch);
}

Task<> send_hint(kube::Client& client, kube::Request request, Time deadline, Result<>& outcome) {
  if (!outcome || client.executor().now() >= deadline) co_return;
  const Result<Json> reply = co_await client.send(std::move(request));
  // The next reading shows what came of any other failure.
  if (failed_with(reply, ErrorKind::Forbidden) || failed_with(reply, ErrorKind::Invalid)) outcome = failure_of(reply);
}

}  // namespace

Task<Result<size_t>> write_hints(kube::Client& client, std::vector<Hint> hints, Time deadline) {
  constexpr size_t kAtATime = 8;  // So that a resize does not wait long behind them.
  const Result<std::map<std::string, Nomination>> nominations = co_await read_nominations(client);
  if (!nominations) co_return failure_of(nominations);
  std::vector<kube::Request> requests;
  for (const Hint& hint : hints) {
    const auto found = nominations->find(hint.pod.uid);
    if (found == nominations->end()) continue;
    if (std::optional<kube::Request> request = hint_request(hint, found->second))
      requests.push_back(std::move(*request));
  }
  Result<> outcome;
  const std::function<Task<>(size_t)> send = [&](size_t i) {
    return send_hint(client, std::move(requests[i]), deadline, outcome);
  };
  co_await run_each(client.executor(), requests.size(), kAtATime, send);
  if (!outcome) co_return failure_of(outcome);
  co_return requests.size();
}

}  // namespace plimsoll
