// Node pools, in the Kubernetes Engine (OKE).
#include <algorithm>

#include "cloud/oci/pool_api.h"
#include "support/text.h"

namespace plimsoll::oci {
namespace {

// The state comes first: a running or departing node may still carry an old error.
void add_node(PoolState& state, const Json& node) {
  using enum PoolMember::State;
  const std::string_view lifecycle = node["lifecycleState"].text();
  const Json& error = node["nodeError"];
  if (lifecycle == "DELETED") return;
  PoolMember member{node["id"].str(), lifecycle == "INACTIVE" || lifecycle == "FAILING" ? Stopped : Starting};
  if (lifecycle == "ACTIVE" || lifecycle == "DELETING") {
    member.state = lifecycle == "ACTIVE" ? Running : Leaving;
  } else if (error.is_object()) {
    member = {member.id, Failed, describe_error(error)};
  }
  if (!member.id.empty()) {
    state.members.push_back(std::move(member));
  } else if (member.state == Failed) {
    ++state.failed_launches;
    state.launch_failure = member.failure;
  } else if (member.state == Starting) {
    state.is_launching = true;
  }
}

std::string_view tail_of(std::string_view ocid) { return ocid.substr(ocid.size() - std::min<size_t>(ocid.size(), 11)); }

class NodePool final : public PoolApi {
 public:
  NodePool(Api& api, const Settings& settings, const std::string& id)
      : api_(api), settings_(settings), id_(id), path_("/nodePools/" + url_escape(id)) {}

  Task<Result<PoolState>> read() override {
    Result<Answer> answer = co_await api_.get(Service::Oke, path_);
    if (!answer) co_return failure_of(answer);
    Json& pool = answer->body;
    const std::optional<int> size = parse_size(pool["nodeConfigDetails"]["size"].text());
    if (!size) co_return invalid("the pool has no nodeConfigDetails.size");
    PoolState state{answer->etag, pool["compartmentId"].str(), pool["clusterId"].str(), pool["lifecycleState"].str(),
                    *size};
    for (const Json& node : pool["nodes"].items()) add_node(state, node);
    state.lists_members = pool["nodes"].is_array() || state.size == 0;
    if (state.live() < state.size && !state.is_launching) {
      const Result<Json::Array> requests =
          co_await api_.list(Service::Oke, fmt::format("/workRequests?compartmentId={}&limit=100&resourceId={}",
                                                       url_escape(state.compartment), url_escape(id_)));
      state.is_launching = may_have_open_work(requests);
    }
    // A failed node may stay in the list after the size has been lowered for it.
    state.failed_launches = std::clamp(state.size - state.live(), 0, state.failed_launches);
    pool.erase("nodes");
    state.tags = pool["freeformTags"];
    state.launch = {id_,
                    state.compartment,
                    pool["nodeShape"].str(),
                    pool["nodeShapeConfig"],
                    pool["nodeConfigDetails"]["placementConfigs"],
                    pool["nodeSourceDetails"],
                    pool};
    co_return state;
  }

  Task<Result<Answer>> write_size(const PoolState& state, int size) override {
    Call call(Service::Oke, "PUT", path_);
    call.body.edit("nodeConfigDetails").edit("size") = size;
    call.etag = state.etag;
    return api_.send(std::move(call));
  }

  // OKE's own drain, which may take an hour, is skipped only for a node that has been drained.
  Task<Result<Answer>> remove(const PoolState& state, std::string instance, bool drained,
                              Call::Check may_resend) override {
    constexpr std::string_view kSkipDrain =
        "&isForceDeletionAfterOverrideGraceDuration=true&overrideEvictionGraceDuration=PT0M";
    Call call(Service::Oke, "DELETE",
              fmt::format("{}/node/{}?isDecrementSize=true{}", path_, url_escape(instance), drained ? kSkipDrain : ""));
    call.resend = drained ? Call::Resend::WhenInDoubt : Call::Resend::Never;
    call.may_resend = std::move(may_resend);
    call.etag = state.etag;
    return api_.send(std::move(call));
  }

  // Compute may know of instances that the pool does not list yet.
  Task<Result<int>> count_real(const PoolState& state) override {
    if (!settings_.counts_through_compute) co_return state.live();
    const Result<Json::Array> instances = co_await api_.list(
        Service::Compute, fmt::format("/instances?compartmentId={}&limit=500", url_escape(state.compartment)));
    if (!instances) co_return failure_of(instances);
    const std::string prefix = fmt::format("oke-{}-{}", tail_of(state.cluster), tail_of(id_));
    const auto count = std::ranges::count_if(*instances, [&](const Json& instance) {
      const std::string_view lifecycle = instance["lifecycleState"].text();
      return instance["displayName"].text().starts_with(prefix) && lifecycle != "STOPPED" && lifecycle != "TERMINATED";
    });
    co_return std::max(state.live(), static_cast<int>(count));
  }

 private:
  Api& api_;
  const Settings& settings_;
  std::string id_;
  std::string path_;
};

}  // namespace

std::unique_ptr<PoolApi> PoolApi::for_node_pool(Api& api, const Settings& settings, const std::string& id) {
  return std::make_unique<NodePool>(api, settings, id);
}

}  // namespace plimsoll::oci
