#include "test/sim/devices.h"

namespace plimsoll::sim {
namespace {

// With the longest boot, this is still within the provision time.
constexpr Duration kSlowestDriver = 35s;

const Json& first_result(const Json& claim) {
  static const Json kNone;
  const Json::Array& results = claim["status"]["allocation"]["devices"]["results"].items();
  return results.empty() ? kNone : results.front();
}

Json spec_of_claim() {
  return json_of(R"({"devices":{"requests":[{"name":"gpu",
      "exactly":{"deviceClassName":"gpu","allocationMode":"ExactCount","count":1}}]}})");
}

}  // namespace

std::string node_of_claim(const Json& claim) { return first_result(claim)["pool"].str(); }
std::string device_of_claim(const Json& claim) { return first_result(claim)["device"].str(); }

std::vector<std::string> free_devices(ApiServer& server, const std::string& node) {
  std::vector<std::string> names;
  for (const Json& device : server.get("resourceslices", node)["spec"]["devices"].items())
    names.emplace_back(device["name"].text());
  for (const auto& [name, claim] : server.all("resourceclaims")) {
    if (node_of_claim(claim) == node) std::erase(names, device_of_claim(claim));
  }
  return names;
}

Devices::Devices(Stage& stage, Fleet& fleet) : stage_(stage), fleet_(fleet) {
  if (!stage.loads.claims) return;
  server_.other_groups["resource.k8s.io"] = {
      "v1", {"ResourceSlice", "ResourceClaim", "ResourceClaimTemplate", "DeviceClass"}};
  server_.store("deviceclasses", json_of(fmt::format(R"({{"metadata":{{"name":"gpu"}},"spec":{{"selectors":[{{"cel":
      {{"expression":"device.driver == '{0}' && device.attributes['{0}'].type == 'gpu'"}}}}]}}}})",
                                                     kDeviceDriver)));
  Json stamp = json_of(R"({"metadata":{"name":"one-gpu","namespace":"sim"}})");
  stamp.edit("spec").edit("spec") = spec_of_claim();
  server_.store("resourceclaimtemplates", std::move(stamp));
}

void Devices::on_join(const Vm& vm) {
  if (fleet_.groups().at(vm.group).devices == 0) return;
  if (vm.joined == vm.created) {
    publish(vm.name);
  } else {
    stage_.timeline.after(stage_.timeline.up_to(kSlowestDriver), [this, node = vm.name] { publish(node); });
  }
}

void Devices::publish(const std::string& node) {
  if (server_.get("nodes", node).is_null()) return;
  const Vm& vm = fleet_.vms().at(node);
  stage_.say("the devices of {} are published", node);
  if (is_ready(server_.get("nodes", node)) && stage_.now() > vm.joined + 10s) stage_.count(Seen::LateSlice);
  Json slice = json_of(fmt::format(R"({{"metadata":{{"name":"{0}"}},"spec":{{"driver":"{1}","nodeName":"{0}",
      "pool":{{"name":"{0}","generation":1,"resourceSliceCount":1}}}}}})",
                                   node, kDeviceDriver));
  for (int i = 0; i < fleet_.groups().at(vm.group).devices; ++i) {
    slice.edit("spec").edit("devices").edit_items().push_back(
        json_of(fmt::format(R"({{"name":"gpu-{}","attributes":{{"type":{{"string":"gpu"}}}}}})", i)));
  }
  server_.store("resourceslices", std::move(slice));
}

// As the garbage collector does.
void Devices::reconcile() {
  for (const auto& [resource, owners] : {std::pair("resourceslices", "nodes"), std::pair("resourceclaims", "pods")}) {
    const ApiServer::Objects& living = server_.all(owners);
    const auto is_orphan = [&](const Json& object) { return !living.contains(name_of(object)); };
    for (const std::string& name : names_where(server_.all(resource), is_orphan)) server_.erase(resource, name);
  }
}

void Devices::create_claim(const std::string& pod) {
  Json claim = json_of(fmt::format(
      R"({{"metadata":{{"name":"{0}","namespace":"sim","annotations":{{"resource.kubernetes.io/pod-claim-name":"gpu"}},
          "ownerReferences":[{{"apiVersion":"v1","kind":"Pod","name":"{0}","uid":"{1}","controller":true}}]}}}})",
      pod, server_.get("pods", pod)["metadata"]["uid"].text()));
  claim.edit("spec") = spec_of_claim();
  server_.store("resourceclaims", std::move(claim));
  server_.change("pods", pod, [&](Json& object) {
    object.edit("status").edit("resourceClaimStatuses") =
        Json::Array{Json::object({{"name", "gpu"}, {"resourceClaimName", pod}})};
  });
}

void Devices::allocate(const std::string& pod, const std::string& node) {
  stage_.count(Seen::Allocation);
  const Json status = json_of(fmt::format(
      R"({{"allocation":{{"devices":{{"results":[{{"request":"gpu","driver":"{0}","pool":"{1}","device":"{2}"}}]}},
          "nodeSelector":{{"nodeSelectorTerms":[{{"matchFields":[{{"key":"metadata.name","operator":"In","values":["{1}"]}}]}}]}}}},
          "reservedFor":[{{"resource":"pods","name":"{3}","uid":"{4}"}}]}})",
      kDeviceDriver, node, free_devices(server_, node).at(0), pod, server_.get("pods", pod)["metadata"]["uid"].text()));
  server_.change("resourceclaims", pod, [&](Json& claim) { claim.edit("status") = status; });
}

void Devices::release(const std::string& pod) {
  server_.change("resourceclaims", pod, [](Json& claim) { claim.erase("status"); });
}

}  // namespace plimsoll::sim
