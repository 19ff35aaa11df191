// One view of the two kinds of pool.
#pragma once

#include "cloud/oci/api.h"
#include "cloud/oci/hints.h"

namespace plimsoll::oci {

struct PoolMember {
  enum class State { Starting, Running, Stopped, Failed, Leaving };

  std::string id;  // The instance's OCID.
  State state = State::Starting;
  std::string failure;
  Time created;  // Zero for OKE, which does not tell.
};

// A pool as it was read at one moment.
struct PoolState {
  std::string etag;
  std::string compartment;
  std::string cluster;
  std::string lifecycle;
  int size = 0;
  std::vector<PoolMember> members;
  bool lists_members = true;  // OKE may leave them out of a reply.
  bool is_launching = false;  // Or may be. Instances may then appear at any moment.
  // Launches that have failed for good and left no instance, and why.
  int failed_launches = 0;
  std::string launch_failure;
  Launch launch;
  Json tags;  // The freeform ones.

  int live() const;
  const PoolMember* member(std::string_view id) const;
  bool is_changing() const { return lifecycle == "SCALING" || lifecycle == "UPDATING"; }
  // Why the pool may have, or be about to have, more instances than it lists. Empty if it cannot.
  std::string_view why_listing_may_be_short() const;
};

class PoolApi {
 public:
  static std::unique_ptr<PoolApi> for_instance_pool(Api& api, const Settings& settings, const std::string& id);
  static std::unique_ptr<PoolApi> for_node_pool(Api& api, const Settings& settings, const std::string& id);

  virtual ~PoolApi() = default;

  virtual Task<Result<PoolState>> read() = 0;
  // Both are conditional on, or repeatable against, the state that was read.
  virtual Task<Result<Answer>> write_size(const PoolState& state, int size) = 0;
  // Terminates that instance and lowers the size, in one call.
  virtual Task<Result<Answer>> remove(const PoolState& state, std::string instance, bool drained,
                                      Call::Check may_resend) = 0;
  // How many instances a lower size must leave room for.
  virtual Task<Result<int>> count_real(const PoolState& state) { co_return state.live(); }
};

// Whether one of a pool's work requests has yet to end. An account that may not list them goes by the pool's state.
bool may_have_open_work(const Result<Json::Array>& requests);

// Whether an error says that asking again now is useless.
bool is_out_of_resources(const Json& error);
std::string describe_error(const Json& error);

}  // namespace plimsoll::oci
