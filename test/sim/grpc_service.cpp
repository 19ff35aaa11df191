// The calls of a server for the external gRPC protocol. Like Cluster Autoscaler's own, it gives every error one code.
#include <protozero/pbf_writer.hpp>

#include "kube/message.h"
#include "test/sim/grpc_groups.h"

namespace plimsoll::sim {
namespace {

using kube::Value;

std::string bytes_field(uint32_t number, const std::string& value) {
  std::string bytes;
  protozero::pbf_writer(bytes).add_bytes(number, value);
  return bytes;
}

std::string integer_field(uint32_t number, int value) {
  std::string bytes;
  if (value != 0) protozero::pbf_writer(bytes).add_int32(number, value);
  return bytes;
}

Reply grpc_reply(const std::string& message) {
  std::string prefix(5, '\0');
  prefix[3] = static_cast<char>(message.size() / 256);
  prefix[4] = static_cast<char>(message.size() % 256);
  return {200, prefix + message, {{"grpc-status", "0"}}};
}

Reply grpc_error(const std::string& message, const char* code = "2") {
  return {200, "", {{"grpc-status", code}, {"grpc-message", message}}};
}

class GrpcService final : public GrpcGroups {
 public:
  explicit GrpcService(Stage& stage) : GrpcGroups(stage) {
    stage.cloud = [this](const Call& call) { return handle(call); };
  }

 private:
  Reply handle(const Call& call) {
    const Value request = Value::from_protobuf(std::string_view(call.bytes).substr(5));
    const std::string& method = call.resource;
    if (call.is_write()) return write(call, request);
    if (method == "Refresh") {
      reload_caches();
      return grpc_reply("");
    }
    if (method == "NodeGroups") return grpc_reply(list_groups());
    if (method == "NodeGroupForNode") {
      const Vm* vm = vm_in(request);
      return grpc_reply(bytes_field(1, vm != nullptr ? bytes_field(1, vm->group) : ""));
    }
    if (method == "NodeGroupGetOptions") return grpc_error("GetOptions not implemented");
    const std::string group(request.text_of("id", 1));
    if (method == "NodeGroupTargetSize") return grpc_reply(integer_field(1, view_of(group).size));
    if (method == "NodeGroupNodes") return grpc_reply(list_instances(group));
    if (method == "NodeGroupTemplateNodeInfo") return grpc_reply(bytes_field(is_old_ ? 1 : 2, template_of(group)));
    return grpc_error("not implemented", "12");
  }

  // Its own call to the cloud may fail, before or after that has had its effect.
  Reply write(const Call& call, const Value& request) {
    const bool fails = timeline_.chance(stage_.weather.fault_rate);
    if (fails && timeline_.chance(0.5)) return grpc_error("the cloud refuses");
    const std::string group(request.text_of("id", 2));
    std::string refusal;
    if (call.resource == "NodeGroupDeleteNodes") {
      const Vm* vm = vm_in(request);
      refusal = vm != nullptr && vm->group == group ? remove(call, *vm) : "no such node in the group";
    } else {
      request.for_field("delta", 1,
                        [&](const Value& delta) { refusal = resize(call, group, static_cast<int>(delta.integer())); });
    }
    if (fails && refusal.empty()) stage_.count(Seen::FailedYetMade);
    if (fails) refusal = "the cloud did not answer";
    return refusal.empty() ? grpc_reply("") : grpc_error(refusal);
  }

  const Vm* vm_in(const Value& request) const {
    const Value node = Value::from_protobuf(request.text_of("node", 1));
    return find_vm(node.text_of("providerID", 1), node.text_of("name", 2));
  }

  std::string list_groups() const {
    std::string bytes;
    for (const auto& [name, group] : groups_)
      bytes += bytes_field(1, bytes_field(1, name) + integer_field(2, group.min) + integer_field(3, group.max));
    return bytes;
  }

  std::string list_instances(const std::string& group) {
    std::string bytes;
    for (const Listing& listing : view_of(group).instances) {
      const std::string error = listing.failed ? bytes_field(1, "NoStock") + integer_field(3, 1) : "";
      const std::string status = integer_field(1, static_cast<int>(listing.state)) + bytes_field(2, error);
      bytes += bytes_field(1, bytes_field(1, listing.id) + bytes_field(2, status));
    }
    return bytes;
  }

  // With a new name each time, and only its capacity.
  std::string template_of(const std::string& group) {
    const auto resource = [](const std::string& name, const std::string& amount) {
      return bytes_field(1, bytes_field(1, name) + bytes_field(2, bytes_field(1, amount)));
    };
    const std::string name = fmt::format("{}-template-{}", group, ++templates_made_);
    const std::string label = bytes_field(11, bytes_field(1, "kubernetes.io/hostname") + bytes_field(2, name));
    return bytes_field(1, bytes_field(1, name) + label) +
           bytes_field(3, resource("cpu", std::to_string(groups_.at(group).cpus)) + resource("memory", "16Gi"));
  }

  const bool is_old_ = timeline_.chance(0.3);
  int templates_made_ = 0;
};

}  // namespace

std::unique_ptr<Fleet> make_grpc(Stage& stage) { return std::make_unique<GrpcService>(stage); }

}  // namespace plimsoll::sim
