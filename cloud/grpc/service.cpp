#include "cloud/grpc/service.h"

namespace plimsoll::grpc {
namespace {

constexpr std::string_view kServiceName = "clusterautoscaler.cloudprovider.v1.externalgrpc.CloudProvider";

// Cluster Autoscaler's own server says it in words, for a provider that has no options.
bool is_unimplemented(const Status& status) {
  return status.code == Code::Unimplemented ||
         (status.code == Code::Unknown && status.message == "GetOptions not implemented");
}

void read_nothing(const kube::Value& /*reply*/) {}

}  // namespace

Task<Answer<std::string>> Service::exchange(std::string_view method, Kind kind, std::string message) {
  const auto tls = certificates_.current();
  if (!tls) co_return tl::unexpected(Status{Code::None, tls.error().message, false});
  if (kind == Kind::Write && !workload_.may_write())
    co_return tl::unexpected(Status{Code::None, "not sent, because this replica may no longer hold the Lease", false});
  net::Request request{
      .method = "POST",
      .url = fmt::format("{}://{}/{}/{}", *tls ? "https" : "http", settings_.authority, kServiceName, method),
      .body = frame(message),
      .tls = *tls,
      .timeout = settings_.timeout,
      .silence_limit = settings_.timeout + 1s,
      .repeatable = kind != Kind::Write,
      .protocol = net::Request::Protocol::Http2};
  request.headers.emplace_back("content-type", "application/grpc");
  request.headers.emplace_back("te", "trailers");
  request.headers.emplace_back("grpc-timeout", fmt::format("{}m", settings_.timeout / 1ms));
  const Time deadline = workload_.executor().now() + settings_.timeout;
  const Result<net::Response> response =
      co_await net::fetch(workload_.executor(), transport_, std::move(request), kPrefixBytes + kLargestMessage);
  if (response) co_return unframe(*response).map([](std::string_view reply) { return std::string(reply); });
  // Without libcurl's count of milliseconds, which would make each failure a new problem.
  const Error& error = response.error();
  std::string why = error.message.substr(0, error.message.find(" after "));
  if (workload_.executor().now() >= deadline)
    why = "no reply within the grpc_timeout of " + format_duration(settings_.timeout);
  co_return tl::unexpected(Status{Code::None, std::move(why), error.kind == ErrorKind::Unknown});
}

Task<Answer<std::string>> Service::call(std::string_view method, Kind kind, std::string request) {
  Answer<std::string> reply = co_await exchange(method, kind, std::move(request));
  workload_.traffic().count_call(method, name_of(reply ? Code::Ok : reply.error().code));
  if (reply) co_return reply;
  if (kind == Kind::OptionalRead && is_unimplemented(reply.error())) co_return std::string();
  reply.error().message = fmt::format("{}: {}", method, reply.error().message);
  co_return reply;
}

template <typename T>
Task<Answer<T>> Service::ask(std::string_view method, Kind kind, std::string request,
                             std::function<T(const kube::Value&)> decode) {
  const Answer<std::string> reply = co_await call(method, kind, std::move(request));
  if (!reply) co_return tl::unexpected(reply.error());
  co_return kube::decode_safely([&] {
    return decode(kube::Value::from_protobuf(*reply));
  }).map_error([&](const Error& error) {
    return Status{Code::None, fmt::format("{}: the reply makes no sense: {}", method, error.message)};
  });
}

Task<Answer<>> Service::refresh() { return ask<void>("Refresh", Kind::OptionalRead, {}, read_nothing); }

Task<Answer<std::vector<ListedGroup>>> Service::groups() {
  return ask<std::vector<ListedGroup>>("NodeGroups", Kind::Read, {}, decode_groups);
}

Task<Answer<GroupId>> Service::group_of(const NodeDescription& node) {
  return ask<GroupId>("NodeGroupForNode", Kind::Read, encode_node_request(node), decode_group_of_node);
}

Task<Answer<int>> Service::target(const GroupId& group) {
  return ask<int>("NodeGroupTargetSize", Kind::Read, encode_group_request(group), decode_target);
}

Task<Answer<std::vector<ListedInstance>>> Service::instances(const GroupId& group) {
  return ask<std::vector<ListedInstance>>("NodeGroupNodes", Kind::Read, encode_group_request(group), decode_instances);
}

Task<Answer<Symbol>> Service::gpu_label() { return ask<Symbol>("GPULabel", Kind::OptionalRead, {}, decode_gpu_label); }

Task<Answer<std::optional<Hints>>> Service::node_template(const GroupId& group) {
  return ask<std::optional<Hints>>("NodeGroupTemplateNodeInfo", Kind::OptionalRead, encode_group_request(group),
                                   decode_template);
}

Task<Answer<ServerOptions>> Service::options_given(const GroupId& group, const GroupOptions& defaults) {
  return ask<ServerOptions>("NodeGroupGetOptions", Kind::OptionalRead, encode_options_request(group, defaults),
                            [defaults](const kube::Value& reply) { return decode_options(reply, defaults); });
}

// Cluster Autoscaler's own server hands the GPU threshold back as both. Asked with the two alike, it gives the default
// for the first, while a server that meant that number gives it again.
Task<Answer<ServerOptions>> Service::options(GroupId group) {
  GroupOptions defaults = settings_.defaults;
  Answer<ServerOptions> answer = co_await options_given(group, defaults);
  if (!answer || defaults.utilization_threshold == defaults.gpu_utilization_threshold ||
      answer->options.utilization_threshold != defaults.gpu_utilization_threshold)
    co_return answer;
  defaults.gpu_utilization_threshold = defaults.utilization_threshold;
  const Answer<ServerOptions> again = co_await options_given(group, defaults);
  if (!again) co_return again;
  answer->options.utilization_threshold = again->options.utilization_threshold;
  co_return answer;
}

Task<Answer<std::optional<double>>> Service::hourly_price(const NodeDescription& node) {
  const Time now = std::chrono::floor<std::chrono::seconds>(workload_.server_time());
  return ask<std::optional<double>>("PricingNodePrice", Kind::OptionalRead, encode_price_request(node, now, now + 1h),
                                    decode_price);
}

Task<Answer<>> Service::resize(const GroupId& group, int delta) {
  return ask<void>(delta > 0 ? "NodeGroupIncreaseSize" : "NodeGroupDecreaseTargetSize", Kind::Write,
                   encode_resize(group, delta), read_nothing);
}

Task<Answer<>> Service::remove(const GroupId& group, const NodeDescription& node) {
  return ask<void>("NodeGroupDeleteNodes", Kind::Write, encode_node_request(node, group), read_nothing);
}

}  // namespace plimsoll::grpc
