// Instance pools, in the compute service.
#include "cloud/oci/pool_api.h"
#include "support/text.h"

namespace plimsoll::oci {
namespace {

using enum Service;

// A stopped instance still counts in the pool's size, so it is reported too.
std::optional<PoolMember::State> state_of(const std::string& state) {
  using enum PoolMember::State;
  if (state == "running") return Running;
  if (state == "provisioning" || state == "starting" || state == "moving" || state == "creating_image") return Starting;
  if (state == "terminated") return std::nullopt;
  return state == "terminating" ? Leaving : Stopped;
}

class InstancePool final : public PoolApi {
 public:
  InstancePool(Api& api, const Settings& settings, const std::string& id)
      : api_(api), settings_(settings), id_(id), path_("/instancePools/" + url_escape(id)) {}

  Task<Result<PoolState>> read() override {
    const Result<Answer> answer = co_await api_.get(Compute, path_);
    if (!answer) co_return failure_of(answer);
    const Json& pool = answer->body;
    const std::optional<int> size = parse_size(pool["size"].text());
    if (!size) co_return invalid("the pool has no size");
    PoolState state{answer->etag, settings_.compartment.empty() ? pool["compartmentId"].str() : settings_.compartment,
                    "", pool["lifecycleState"].str(), *size};
    state.tags = pool["freeformTags"];
    const Result<Json::Array> instances =
        co_await api_.list(Compute, fmt::format("{}/instances?compartmentId={}", path_, url_escape(state.compartment)));
    if (!instances) co_return failure_of(instances);
    for (const Json& instance : *instances) {
      const auto member_state = state_of(to_lower(instance["state"].text()));
      if (!member_state || instance["id"].text().empty()) continue;
      const Time created = parse_time(instance["timeCreated"].text()).value_or(Time());
      state.members.push_back({.id = instance["id"].str(), .state = *member_state, .created = created});
    }
    const Result<> launch = co_await read_launch(pool, state.launch);
    if (!launch) state.launch.problem = launch.error().message;
    if (state.live() < state.size) co_await read_progress(state);
    co_return state;
  }

  Task<Result<Answer>> write_size(const PoolState& state, int size) override {
    if (size > state.size) {
      // Until OCI lists the new launch, the latest is an old one, whose errors are not this launch's.
      const Result<Json::Array> requests = co_await work_requests(state);
      earlier_launch_ = latest_launch(requests)["id"].str();
    }
    Call call(Compute, "PUT", path_);
    call.body.edit("size") = size;
    call.etag = state.etag;
    call.takes_retry_token = true;
    Result<Answer> answer = co_await api_.send(std::move(call));
    if (const auto stored = answer ? answer->body["size"].integer() : std::nullopt; stored && *stored != size)
      co_return invalid("OCI made the size of the pool {}, not {}; check the pool's limits", *stored, size);
    co_return answer;
  }

  Task<Result<Answer>> remove(const PoolState& /*state*/, std::string instance, bool drained,
                              Call::Check may_resend) override {
    Call call(Compute, "POST", path_ + "/actions/detachInstance");
    call.body = Json::object({{"instanceId", instance}, {"isDecrementSize", true}, {"isAutoTerminate", true}});
    call.takes_retry_token = true;
    call.resend = drained ? Call::Resend::WhenInDoubt : Call::Resend::Never;
    call.may_resend = std::move(may_resend);
    return api_.send(std::move(call));
  }

 private:
  // A configuration never changes, so it is read once.
  Task<Result<>> read_launch(const Json& pool, Launch& launch) {
    const std::string id = pool["instanceConfigurationId"].str();
    if (id != configuration_id_) {
      const Result<Answer> answer = co_await api_.get(Compute, "/instanceConfigurations/" + url_escape(id));
      if (!answer) co_return failure_of(answer);
      configuration_ = answer->body;
      configuration_id_ = id;
    }
    const Json& details = configuration_["instanceDetails"];
    if (details["instanceType"].text() != "compute")
      co_return invalid("its instance configuration is of type {}, not compute", quote(details["instanceType"].text()));
    const Json& from = details["launchDetails"];
    launch = {id_,
              configuration_["compartmentId"].str(),
              from["shape"].str(),
              from["shapeConfig"],
              pool["placementConfigurations"],
              from["sourceDetails"]};
    co_return Result<>();
  }

  // Without the permission, a failed launch runs to its deadline.
  Task<Result<Json::Array>> work_requests(const PoolState& state) {
    return api_.list(Compute, fmt::format("/workRequests?compartmentId={}&limit=100&resourceId={}",
                                          url_escape(state.compartment), url_escape(id_)));
  }

  // Null unless the pool's latest work request is a launch.
  static Json latest_launch(const Result<Json::Array>& requests) {
    const auto began = [](const Json& request) {
      return parse_time(request["timeStarted"].text())
          .value_or(parse_time(request["timeAccepted"].text()).value_or(Time()));
    };
    Json latest;
    for (const Json& request : requests.value_or(Json::Array())) {
      if (latest.is_null() || began(request) > began(latest)) latest = request;
    }
    return latest["operationType"].text() == "LaunchInstancesInPool" ? latest : Json();
  }

  Task<> read_progress(PoolState& state) {
    const Result<Json::Array> requests = co_await work_requests(state);
    state.is_launching = may_have_open_work(requests);
    const Json launch = latest_launch(requests);
    if (launch.is_null() || launch["id"].text() == earlier_launch_ || launch["status"].text() == "SUCCEEDED") co_return;
    const Result<Json::Array> errors = co_await api_.list(
        Compute, fmt::format("/workRequests/{}/errors?sortOrder=DESC", url_escape(launch["id"].text())));
    for (const Json& error : errors.value_or(Json::Array())) {
      if (!is_out_of_resources(error) && launch["status"].text() != "FAILED") continue;
      state.failed_launches = state.size - state.live();
      state.launch_failure = describe_error(error);
      break;
    }
  }

  Api& api_;
  const Settings& settings_;
  std::string id_;
  std::string path_;
  std::optional<std::string> configuration_id_;
  Json configuration_;
  std::string earlier_launch_;
};

}  // namespace

std::unique_ptr<PoolApi> PoolApi::for_instance_pool(Api& api, const Settings& settings, const std::string& id) {
  return std::make_unique<InstancePool>(api, settings, id);
}

}  // namespace plimsoll::oci
