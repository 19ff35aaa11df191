#include "controller/node_marks.h"

#include <algorithm>

#include "kube/resource.h"

namespace plimsoll {
namespace {

auto has_key(const Symbol& key) {
  return [&key](const Json& taint) { return taint["key"].text() == key.view(); };
}

bool try_add_taint(Json& node, const Symbol& key, Effect effect, Time now) {
  if (std::ranges::any_of(node["spec"]["taints"].items(), has_key(key))) return false;
  node.edit("spec").edit("taints").edit_items().push_back(
      Json::object({{"key", key.view()}, {"value", std::to_string(unix_seconds(now))}, {"effect", name_of(effect)}}));
  return true;
}

bool try_remove_taint(Json& node, const Symbol& key) {
  return std::erase_if(node.edit("spec").edit("taints").edit_items(), has_key(key)) > 0;
}

bool try_cordon(Json& node, std::string_view annotation) {
  if (node["spec"]["unschedulable"].is_true()) return false;
  node.edit("spec").edit("unschedulable") = true;
  node.edit("metadata").edit("annotations").edit(annotation) = "1";
  return true;
}

// The server records who last set each field. Empty if it has no record.
std::string_view cordoned_by(const Json& node) {
  for (const Json& entry : node["metadata"]["managedFields"].items()) {
    if (!entry["fieldsV1"]["f:spec"]["f:unschedulable"].is_null()) return entry["manager"].text();
  }
  return {};
}

bool try_give_back(Json& node) {
  const bool was_tainted = try_remove_taint(node, kToBeDeletedTaint);
  const bool annotated = !node["metadata"]["annotations"][kCordonAnnotation].is_null();
  const std::string_view author = cordoned_by(node);
  // An administrator may have lifted our cordon and set one of their own.
  const bool ours = annotated && (author.empty() || author == "plimsoll");
  const bool upstreams = was_tainted && author == "cluster-autoscaler";
  if (ours || upstreams) node.edit("spec").erase("unschedulable");
  const bool noted = !node["metadata"]["annotations"][kNodeRemovalAnnotation].is_null();
  if (annotated) node.edit("metadata").edit("annotations").erase(kCordonAnnotation);
  if (noted) node.edit("metadata").edit("annotations").erase(kNodeRemovalAnnotation);
  // The soft taint alone is not worth a write here, which a node that refused the hard one would refuse too.
  try_remove_taint(node, kDeletionCandidateTaint);
  return was_tainted || annotated || noted;
}

bool try_release(Json& node) {
  if (node["metadata"]["annotations"][kHeldAnnotation].is_null()) return false;
  node.edit("metadata").edit("annotations").erase(kHeldAnnotation);
  if (const std::string_view author = cordoned_by(node); !author.empty() && author != "plimsoll") return true;
  node.edit("spec").erase("unschedulable");
  // Its controller would take it off a moment later, and the scheduler would have tried the pods in vain by then.
  try_remove_taint(node, kCordonTaint);
  return true;
}

}  // namespace

bool try_mark(Json& node, NodeMark mark, Time now) {
  switch (mark) {
    case NodeMark::Unneeded:
      return try_add_taint(node, kDeletionCandidateTaint, Effect::PreferNoSchedule, now);
    case NodeMark::Needed:
      return try_remove_taint(node, kDeletionCandidateTaint);
    case NodeMark::Leaving:
    case NodeMark::LeavingAndCordoned: {
      const bool cordoned = mark == NodeMark::LeavingAndCordoned && try_cordon(node, kCordonAnnotation);
      return try_add_taint(node, kToBeDeletedTaint, Effect::NoSchedule, now) || cordoned;
    }
    case NodeMark::Held:
      return try_cordon(node, kHeldAnnotation);
    case NodeMark::Released:
      return try_release(node);
    case NodeMark::Staying:
      break;
  }
  return try_give_back(node);
}

Task<Result<>> mark_node(kube::Client& client, Symbol name, std::string uid, NodeMark mark,
                         std::optional<NodeRemoval> removal) {
  constexpr int kAttempts = 6;
  const std::string path = kube::kNodes.object("", name.view());
  Result<Json> node;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    node = co_await client.send(kube::Request::get(path));
    if (!node) break;
    if ((*node)["metadata"]["uid"].text() != uid)
      co_return fail(ErrorKind::NotFound, "node {} has been replaced", name);
    if (!try_mark(*node, mark, client.server_time())) break;
    if (removal) node->edit("metadata").edit("annotations").edit(kNodeRemovalAnnotation) = removal->str();
    node = co_await client.send(kube::Request::put(path, *node));
    const bool was_undone = node && try_mark(*node, mark, client.server_time());
    if (was_undone) node = kube::undone_by_webhook();
    if (!failed_with(node, ErrorKind::Conflict) && !failed_with(node, ErrorKind::Unknown)) break;
  }
  if (!node) co_return failure_of(node, fmt::format("cannot update node {}", name));
  co_return Result<>();
}

}  // namespace plimsoll
