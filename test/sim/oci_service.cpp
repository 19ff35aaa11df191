// The REST calls of Oracle Cloud's compute service and of OKE. It checks a request's date, but not its signature.
#include "support/text.h"
#include "test/sim/oci_pools.h"

namespace plimsoll::sim {
namespace {

constexpr const char* kCompartment = "ocid1.compartment.oc1..sim";
constexpr const char* kShape = "VM.Standard.E4.Flex";

Reply not_found() { return cloud_refusal(404, "NotAuthorizedOrNotFound"); }
Json no_capacity() { return Json::object({{"code", "InternalError"}, {"message", "Out of host capacity."}}); }
Json placements() { return Json::Array{Json::object({{"availabilityDomain", "Sim:PHX-AD-1"}})}; }

Reply page_of(const Call& call, const Json::Array& items) {
  constexpr int64_t kPageSize = 8;
  const int64_t first = std::min(parse_integer(call.parameter("page")).value_or(0), std::ssize(items));
  const int64_t last = std::min(first + kPageSize, std::ssize(items));
  Reply reply{200, Json(Json::Array(items.begin() + first, items.begin() + last)).dump()};
  if (last < std::ssize(items)) reply.headers.emplace_back("opc-next-page", std::to_string(last));
  return reply;
}

class OciService final : public OciPools {
 public:
  explicit OciService(Stage& stage) : OciPools(stage) {
    stage.cloud = [this](const Call& call) { return handle(call); };
  }

 private:
  Reply handle(const Call& call) {
    const Time dated = parse_http_date(call.header("date")).value_or(Time());
    if (std::chrono::abs(dated - stage_.now()) > 5min || call.header("authorization").empty())
      return cloud_refusal(401, "NotAuthenticated");
    const std::string name = name_in_ocid(call.name);
    if (call.resource == (oke_ ? "nodePools" : "instancePools") && pools_.contains(name)) {
      if (call.is_write()) return write_once(call, name);
      return call.subresource == "instances" ? page_of(call, instances(name)) : describe(name);
    }
    if (call.resource == "workRequests") return work_requests(call);
    if (call.resource == "shapes") return page_of(call, {Json::object({{"shape", kShape}})});
    if (call.resource == "instanceConfigurations" && pools_.contains(name)) return configuration(name);
    if (call.resource == "vnicAttachments")
      return page_of(call, attachments(name_in_ocid(call.parameter("instanceId"))));
    if (call.resource == "vnics" && vms_.contains(name))
      return {200, Json::object({{"privateIp", addresses_.at(name)}}).dump()};
    if (call.resource == "instances" && vms_.contains(name)) return {200, instance(vms_.at(name)).dump()};
    return not_found();
  }

  Reply write_once(const Call& call, const std::string& group) {
    const std::string token = oke_ ? "" : call.header("opc-retry-token");
    if (const auto done = answered_.find(token); done != answered_.end()) return done->second;
    const std::string etag = call.header("if-match");
    if (!etag.empty() && etag != std::to_string(pools_.at(group).version)) return cloud_refusal(412, "NoEtagMatch");
    if (refuses_while_changing_ && is_changing(group)) return cloud_refusal(409, "IncorrectState");
    Reply reply = call.method == "PUT" ? resize(call, group) : detach(call, group);
    if (!token.empty() && reply.status < 300) answered_[token] = reply;
    return reply;
  }

  Reply resize(const Call& call, const std::string& group) {
    const int from = target(group);
    set_target(group, number((oke_ ? call.body["nodeConfigDetails"] : call.body)["size"]));
    observer.on_resize(call, group, from, target(group));
    return oke_ ? Reply{202} : describe(group);
  }

  Reply detach(const Call& call, const std::string& group) {
    const auto found = vms_.find(name_in_ocid(oke_ ? call.subname : call.body["instanceId"].str()));
    if (found == vms_.end() || found->second.group != group) return not_found();
    const Vm& vm = found->second;
    if (vm.deleting || pools_.at(group).detaching.contains(vm.name)) return cloud_refusal(409, "Conflict");
    const bool complete = oke_ ? call.parameter("isDecrementSize") == "true"
                               : call.body["isDecrementSize"].is_true() && call.body["isAutoTerminate"].is_true();
    if (!complete) stage_.violation("{} was detached, but would be replaced or left running", vm.name);
    observer.on_detach(call, vm, target(group) - 1);
    accept_detach(vm);
    return {202};
  }

  Json shape_config(const std::string& group) const {
    return Json::object({{"ocpus", groups_.at(group).cpus / 2}, {"memoryInGBs", 16}});
  }

  Reply configuration(const std::string& group) const {
    const Json launch = Json::object({{"shape", kShape}, {"shapeConfig", shape_config(group)}});
    const Json details = Json::object({{"instanceType", "compute"}, {"launchDetails", launch}});
    return {200, Json::object({{"compartmentId", kCompartment}, {"instanceDetails", details}}).dump()};
  }

  Reply describe(const std::string& group) {
    const Pool& pool = pools_.at(group);
    Json body = Json::object({{"id", pool_ocid(stage_.world, group)}, {"compartmentId", kCompartment}});
    if (oke_) {
      body.edit("lifecycleState") = is_changing(group) ? "UPDATING" : "ACTIVE";
      body.edit("clusterId") = ocid("cluster", "sim");
      body.edit("nodeShape") = kShape;
      body.edit("nodeShapeConfig") = shape_config(group);
      body.edit("nodeConfigDetails") = Json::object({{"size", pool.size}, {"placementConfigs", placements()}});
      if (stage_.now() >= pool.stale_until) body.edit("nodes") = nodes(group);
      if (stage_.now() < pool.stale_until) stage_.count(Seen::ShortListing);
    } else {
      body.edit("lifecycleState") = is_changing(group) ? "SCALING" : "RUNNING";
      body.edit("size") = pool.size;
      body.edit("instanceConfigurationId") = ocid("instanceconfiguration", group);
      body.edit("placementConfigurations") = placements();
    }
    return {200, body.dump(), {{"etag", std::to_string(pool.version)}}};
  }

  Json instance(const Vm& vm) const {
    const char* state = stage_.now() < vm.created + kStartUp ? "PROVISIONING" : "RUNNING";
    if (vm.deleting) state = "TERMINATING";
    return Json::object({{"id", ocid("instance", vm.name)},
                         {"state", state},
                         {"lifecycleState", state},
                         {"timeCreated", format_time(vm.created)}});
  }

  Json::Array instances(const std::string& group) {
    Json::Array items;
    for (const auto& [name, vm] : vms_) {
      if (vm.group != group) continue;
      if (is_listed(vm)) items.push_back(instance(vm));
      if (!is_listed(vm)) stage_.count(Seen::ShortListing);
    }
    return items;
  }

  Json::Array nodes(const std::string& group) const {
    const Json unlaunched = Json::object({{"id", ""}, {"lifecycleState", "CREATING"}, {"nodeError", no_capacity()}});
    Json::Array items(static_cast<size_t>(pools_.at(group).unlaunched), unlaunched);
    for (const auto& [name, vm] : vms_) {
      if (vm.group != group) continue;
      const char* state = vm.has_node() ? "ACTIVE" : "CREATING";
      Json& node = items.emplace_back(Json::object({{"id", ocid("instance", name)},
                                                    {"lifecycleState", vm.deleting ? "DELETING" : state},
                                                    {"privateIp", addresses_.at(name)}}));
      if (vm.failed) node.edit("nodeError") = Json::object({{"code", "RegisterTimeOut"}, {"message", "no kubelet"}});
    }
    return items;
  }

  Json::Array attachments(const std::string& name) const {
    if (!vms_.contains(name)) return {};
    const char* state = stage_.now() < vms_.at(name).created + kStartUp ? "ATTACHING" : "ATTACHED";
    return {Json::object({{"vnicId", ocid("vnic", name)}, {"lifecycleState", state}})};
  }

  // A launch is in progress until its instances are listed.
  Reply work_requests(const Call& call) {
    const std::string group = name_in_ocid(call.name.empty() ? call.parameter("resourceId") : call.name);
    if (!pools_.contains(group)) return not_found();
    const Pool& pool = pools_.at(group);
    if (call.subresource == "errors") return page_of(call, Json::Array(pool.unlaunched > 0 ? 1 : 0, no_capacity()));
    if (pool.launches == 0) return page_of(call, {});
    const auto listed =
        std::ranges::count_if(live(group), [&](const std::string& name) { return is_listed(vms_.at(name)); });
    const char* status = pool.unlaunched > 0 ? "FAILED" : "SUCCEEDED";
    if (listed + pool.unlaunched < pool.size) status = "IN_PROGRESS";
    return page_of(call, {Json::object({{"id", ocid(fmt::format("workrequest{}", pool.launches), group)},
                                        {"operationType", oke_ ? "NODEPOOL_UPDATE" : "LaunchInstancesInPool"},
                                        {"status", status},
                                        {"timeAccepted", format_time(pool.launch_accepted)}})});
  }

  // Likely, but Oracle does not promise it.
  const bool refuses_while_changing_ = timeline_.chance(0.5);
  std::map<std::string, Reply> answered_;  // By retry token.
};

}  // namespace

std::unique_ptr<Fleet> make_oci(Stage& stage) { return std::make_unique<OciService>(stage); }

}  // namespace plimsoll::sim
