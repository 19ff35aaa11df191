// The calls of the provider's server. None is ever resent, and Cleanup is never sent: the server outlives this process.
#pragma once

#include "cloud/grpc/certificates.h"
#include "cloud/grpc/frames.h"
#include "cloud/grpc/messages.h"

namespace plimsoll::grpc {

class Service {
 public:
  // The client tells whether this replica may write, and counts the calls.
  Service(kube::Client& workload, net::Transport& transport, const Settings& settings)
      : workload_(workload), transport_(transport), settings_(settings), certificates_(settings.tls) {}

  // Servers reload their own caches on it.
  Task<Answer<>> refresh();
  Task<Answer<std::vector<ListedGroup>>> groups();
  Task<Answer<GroupId>> group_of(const NodeDescription& node);
  Task<Answer<int>> target(const GroupId& group);
  Task<Answer<std::vector<ListedInstance>>> instances(const GroupId& group);

  // A server need not have these. Without them the answer is empty, or the defaults.
  Task<Answer<Symbol>> gpu_label();
  Task<Answer<std::optional<Hints>>> node_template(const GroupId& group);
  Task<Answer<ServerOptions>> options(GroupId group);
  Task<Answer<std::optional<double>>> hourly_price(const NodeDescription& node);

  Task<Answer<>> resize(const GroupId& group, int delta);
  Task<Answer<>> remove(const GroupId& group, const NodeDescription& node);

 private:
  enum class Kind { Read, OptionalRead, Write };

  Task<Answer<std::string>> call(std::string_view method, Kind kind, std::string request);
  Task<Answer<std::string>> exchange(std::string_view method, Kind kind, std::string message);
  template <typename T>
  Task<Answer<T>> ask(std::string_view method, Kind kind, std::string request,
                      std::function<T(const kube::Value&)> decode);
  Task<Answer<ServerOptions>> options_given(const GroupId& group, const GroupOptions& defaults);

  kube::Client& workload_;
  net::Transport& transport_;
  const Settings& settings_;
  Certificates certificates_;
};

}  // namespace plimsoll::grpc
