// Proportional rules inside the node autoscaler, under its leader and its cache.
//
// A rule is a ConfigMap labelled plimsoll.io/proportional. It is read only from the listed namespaces, and can scale
// only targets in its own. A faulty rule stops no other.
#pragma once

#include "controller/proportional/pace.h"
#include "controller/proportional/rule.h"
#include "controller/report/events.h"
#include "informers/informer.h"

namespace plimsoll {

struct RuleSetSettings {
  std::set<std::string> namespaces;  // With none, it does nothing.
  Duration poll_period = 10s;
};

class RuleSet {
 public:
  RuleSet(kube::Client& client, const Cluster& cluster, Metrics& metrics, Events& events,
          const RuleSetSettings& settings);

  void note_change() { pace_.note_change(); }
  // Call it once the cluster's cache has synced.
  void lead();
  void stop() { scope_.stop(); }

 private:
  struct Definition {
    RuleSettings settings;
    Selector nodes;
    Formula formula;
    bool operator==(const Definition&) const = default;
  };
  struct Source {
    std::string uid;
    std::optional<Definition> definition;
    std::string fault;  // Why there is no definition.
    bool operator==(const Source&) const = default;
  };
  struct Running {
    std::optional<Definition> definition;
    std::unique_ptr<ProportionalRule> rule;
    std::string fault;
  };
  using Owners = std::map<std::pair<Symbol, std::string>, Symbol>;  // The rule, by namespace and target.

  static Result<Definition> define(const Json& config_map);
  static void claim_targets(const ObjectKey& key, Source& source, Owners& owners);
  Task<> run();
  Task<> advance(ObjectKey key, Source source, Pace::Cause cause);
  void report(const ObjectKey& key, const std::string& uid, const std::string& fault);

  kube::Client& client_;
  CensusTaker census_taker_;
  Metrics& metrics_;
  Events& events_;
  Pace pace_;
  Table<Source> sources_;
  std::list<Informer> informers_;
  std::map<ObjectKey, Running> running_;
  Scope scope_;
};

}  // namespace plimsoll
