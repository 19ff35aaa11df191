#include "test/sim/node_changes.h"

#include "controller/record_reader.h"

namespace plimsoll::sim {
namespace {

constexpr std::string_view kMeshTaint = "mesh.sim/warming";
constexpr Duration kSlowestAgent = 25s;

void sign(Json& node, std::string_view writer, Time now, std::string_view fields) {
  node.edit("metadata")
      .edit("managedFields")
      .edit_items()
      .push_back(Json::object({{"manager", writer}, {"time", format_time(now)}, {"fieldsV1", json_of(fields)}}));
}

}  // namespace

NodeChanges::NodeChanges(Stage& stage, Fleet& fleet)
    : stage_(stage), fleet_(fleet), has_mesh_(timeline_.chance(0.3)), has_labeller_(timeline_.chance(0.3)) {}

void NodeChanges::on_join(const Vm& vm) {
  const bool was_there = vm.joined == vm.created;
  const auto later = [&](const std::function<void(Json&)>& edit) {
    if (was_there) {
      server_.change("nodes", vm.name, edit);
    } else {
      timeline_.after(timeline_.up_to(kSlowestAgent),
                      [this, name = vm.name, edit] { server_.change("nodes", name, edit); });
    }
  };
  if (has_mesh_ && !was_there) {
    stage_.count(Seen::StartUpTaint);
    server_.change("nodes", vm.name, [](Json& node) { add_taint(node, kMeshTaint); });
    later([](Json& node) { remove_taint(node, kMeshTaint); });
  }
  if (has_labeller_) {
    stage_.count(Seen::AgentLabel);
    later([](Json& node) { node.edit("metadata").edit("labels").edit("features.sim/fast") = "true"; });
  }
}

// What is on every node that the autoscaler has ever seen cannot be told from what nodes are born with.
bool NodeChanges::record_knows(const std::string& group) {
  const Result<Json> record =
      Json::parse(server_.get("configmaps", "cluster-autoscaler-status")["data"][kRecordKey].text());
  return record && std::ranges::any_of((*record)["groups"].members(), [&](const Json::Member& entry) {
           const Json& sample = entry.second["node"];
           return entry.first.ends_with(group) && !sample.is_null() && !sample["provisional"].is_true();
         });
}

void NodeChanges::meddle(const std::string& group) {
  if (!record_knows(group)) return;
  std::vector<std::string> nodes = fleet_.live(group);
  std::erase_if(nodes, [&](const std::string& name) {
    const Vm& vm = fleet_.vms().at(name);
    return !vm.has_node() || stage_.now() < vm.joined + kProvisionTime;
  });
  if (!nodes.empty() && timeline_.chance(0.5)) nodes = {stage_.any_of(nodes)};
  const bool taints = timeline_.chance(0.5);
  const bool leaves_sign = timeline_.chance(0.5);
  for (const std::string& name : nodes) {
    if (!taints) {
      label_by_hand(name, leaves_sign);
      continue;
    }
    stage_.say("someone taints {}", name);
    stage_.count(Seen::HandTaint);
    server_.change("nodes", name, [&](Json& node) {
      add_taint(node, kHandTaint);
      if (leaves_sign) sign(node, "kubectl-taint", stage_.now(), R"({"f:spec":{"f:taints":{}}})");
    });
  }
}

void NodeChanges::label_by_hand(const std::string& node, bool leaves_sign) {
  stage_.say("someone labels {}", node);
  stage_.count(Seen::HandLabel);
  server_.change("nodes", node, [&](Json& object) {
    object.edit("metadata").edit("labels").edit(kHandLabel) = "yes";
    if (leaves_sign) {
      sign(object, "kubectl-label", stage_.now(),
           fmt::format(R"({{"f:metadata":{{"f:labels":{{"f:{}":{{}}}}}}}})", kHandLabel));
    }
  });
}

void NodeChanges::on_client_write(const Json& before, Json& after) {
  if (after["metadata"]["managedFields"].is_null() || before["spec"]["taints"].dump() == after["spec"]["taints"].dump())
    return;
  std::erase_if(after.edit("metadata").edit("managedFields").edit_items(),
                [](const Json& entry) { return entry["manager"].text() == "kubectl-taint"; });
}

}  // namespace plimsoll::sim
