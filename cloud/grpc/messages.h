// The messages of Cluster Autoscaler's CloudProvider service.
//
// Servers up to 1.34 embed Kubernetes' types where later ones have protobuf's own. Requests carry both forms, and of a
// reply the newer is preferred. The decoders throw kube::DecodeError.
#pragma once

#include "kube/message.h"
#include "scaling/model/group.h"

namespace plimsoll::grpc {

struct ListedGroup {
  GroupId id;
  int min_size = 0;
  int max_size = 0;
};

struct ListedInstance {
  enum class State { Running, Creating, Failed, Deleting };

  Symbol id;                     // As a rule, its Node's provider id.
  State state = State::Running;  // Also where the server gives none.
  std::string failure;
};

// A Node as the server is told of it.
struct NodeDescription {
  std::string provider_id;
  std::string name;
  Labels labels;
  std::vector<std::pair<std::string, std::string>> annotations;
};

struct ServerOptions {
  GroupOptions options;
  bool zero_or_max = false;
};

std::string encode_group_request(const GroupId& group);
std::string encode_resize(const GroupId& group, int delta);
// With no group it asks whose the node is, and with one it deletes the node.
std::string encode_node_request(const NodeDescription& node, const GroupId& group = {});
std::string encode_options_request(const GroupId& group, const GroupOptions& defaults);
std::string encode_price_request(const NodeDescription& node, Time from, Time to);

std::vector<ListedGroup> decode_groups(const kube::Value& reply);
// Empty for a node that is not managed.
GroupId decode_group_of_node(const kube::Value& reply);
int decode_target(const kube::Value& reply);
std::vector<ListedInstance> decode_instances(const kube::Value& reply);
ServerOptions decode_options(const kube::Value& reply, const GroupOptions& defaults);
// Empty if it has no template.
std::optional<Hints> decode_template(const kube::Value& reply);
// Empty for 0, which is also how a reply says nothing.
std::optional<double> decode_price(const kube::Value& reply);
Symbol decode_gpu_label(const kube::Value& reply);

}  // namespace plimsoll::grpc
