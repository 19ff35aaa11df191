// Whole objects as they would be once some manifests were applied, for a what-if.
//
// What exists is read from the cluster when it is first asked for. With no cluster, it is what the files hold with a
// UID, as `kubectl get` prints it.
#pragma once

#include <functional>
#include <map>
#include <set>

#include "support/json.h"

namespace plimsoll::kube {

struct Kind {
  std::string group;
  std::string version;  // Empty for whichever the server prefers.
  std::string name;

  static Kind of(const Json& object);
  bool is(const Kind& other) const { return group == other.group && name == other.name; }
};

// Visits the objects of a namespace, which is empty for a kind that has none. Returns when it has seen them all.
using ListObjects =
    std::function<Result<>(const Kind&, const std::string& ns, const std::function<void(const Json&)>& visit)>;

class Overlay {
 public:
  struct Object {
    Json existing;  // Null if it is new, or if that is not known.
    Json manifest;  // Null unless the files change it.
    Json applied;   // Likewise.

    const Json& result() const { return manifest.is_null() ? existing : applied; }
  };
  using Objects = std::map<std::string, Object, std::less<>>;  // By name.

  // The function is null if there is no cluster.
  explicit Overlay(ListObjects live) : live_(std::move(live)) {}

  // All of these come before the first question.
  void add(Json object);

  const Objects& of(const Kind& kind, std::string_view ns);
  // Null if there is no such object.
  const Object* find(const Kind& kind, std::string_view ns, std::string_view name);
  // It does not ask the cluster.
  std::vector<const Json*> manifests_of(const Kind& kind, std::string_view ns);
  // Whether an object that is not found there does not exist.
  bool knows_all(const Kind& kind, std::string_view ns);
  // For a kind that is too large to keep. It visits nothing if there is no cluster.
  void for_live(const Kind& kind, std::string_view ns, const std::function<void(const Json&)>& visit);

  bool is_live() const { return live_ != nullptr; }
  // By kind, why it could not be read.
  const std::map<std::string, Error>& failures() const { return failures_; }

 private:
  struct Shelf {
    Objects objects;
    bool is_read = false;
    bool is_whole = false;
  };

  Shelf& shelf(const Kind& kind, std::string_view ns);
  bool try_list(const Kind& kind, std::string_view ns, const std::function<void(const Json&)>& visit);

  ListObjects live_;
  std::map<std::tuple<std::string, std::string, std::string>, Shelf> shelves_;  // By group, kind and namespace.
  std::map<std::string, Error> failures_;
};

}  // namespace plimsoll::kube
