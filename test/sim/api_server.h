// An API server in memory: versions, conflicts, paged lists, watches, dry runs, admission, access reviews,
// the scale and status subresources, and evictions.
//
// It serves only the simulation. The end-to-end tests use the real one.
#pragma once

#include <deque>
#include <list>

#include "test/sim/call.h"
#include "test/sim/virtual_time.h"

namespace plimsoll::sim {

inline std::string name_of(const Json& object) { return object["metadata"]["name"].str(); }
inline bool is_deleting(const Json& object) { return !object["metadata"]["deletionTimestamp"].is_null(); }

class ApiServer {
 public:
  using Objects = std::map<std::string, Json>;
  // Returns false once it wants no more.
  using Watcher = std::function<bool(const std::string& frame)>;

  struct Group {
    std::string version;
    std::vector<std::string> kinds;
  };

  explicit ApiServer(Timeline& timeline) : timeline_(timeline) {}

  std::string machine_group;  // The API group that it serves beside Kubernetes' own, if any.
  std::string machine_version;
  std::vector<std::string> machine_kinds;  // In that group.
  std::map<std::string, Group> other_groups;
  bool may_patch_scale = true;  // Older roles have only `update`.
  bool may_patch_pods = false;

  // Sees each client's write first, dry runs too, and may alter it as a mutating webhook does. Says whether it did.
  std::function<bool(const Call&, const Json& before, Json& after)> admit;
  // Hears of each client's write that is about to be stored, with the object as it was and as it will be.
  std::function<void(const Call&, const Json& before, const Json& after)> on_write;
  std::function<bool(const Json& pod)> budget_allows;

  Reply handle(const Call& call);
  void watch(const Call& call, Watcher watcher);

  // For the simulated controllers.
  const Objects& all(const std::string& resource) { return resources_[resource].objects; }
  const Json& get(const std::string& resource, const std::string& name);
  const Json& store(const std::string& resource, Json object);
  void change(const std::string& resource, const std::string& name, const std::function<void(Json&)>& edit);
  void begin_deleting(const std::string& resource, const std::string& name, Duration grace = {});
  void erase(const std::string& resource, const std::string& name);
  // Watches can no longer resume from before now.
  void compact();
  int64_t version() const { return version_; }

 private:
  struct Resource {
    Objects objects;
    std::deque<std::pair<int64_t, std::string>> history;
    std::list<Watcher> watchers;
  };

  bool may_patch(std::string_view resource, std::string_view subresource) const {
    if (resource == "pods" && subresource.empty()) return may_patch_pods;
    return subresource == "status" || (subresource == "scale" && may_patch_scale);
  }
  void announce(Resource& resource, const char* type, const Json& object);
  Reply discover(const Call& call) const;
  Reply review(const Call& call) const;
  Reply list(const Call& call);
  Json write(const Call& call, const Json& before, Json after);
  Reply scale(const Call& call, const Json& current);
  Reply set_status(const Call& call, const Json& current);
  Reply evict(const Call& call, const Json& pod);

  Timeline& timeline_;
  std::map<std::string, Resource> resources_;
  std::vector<std::string> later_pages_;
  int64_t version_ = 1;
  int64_t compacted_ = 0;
};

}  // namespace plimsoll::sim
