// Keeps the targets of one proportional rule at the size that its formula gives.
//
// It needs only get and update on the targets' scale subresources. One failing target does not stop the others.
#pragma once

#include "controller/report/metrics.h"
#include "kube/client.h"
#include "kube/resource.h"
#include "scaling/proportional/damper.h"
#include "scaling/proportional/formula.h"

namespace plimsoll {

struct ScaleTarget {
  std::string label;  // "deployment/coredns"
  kube::Resource resource;
  std::string name;

  bool operator==(const ScaleTarget&) const = default;
};

// From "kind/name[,kind/name...]", in any case.
Result<std::vector<ScaleTarget>> parse_targets(std::string_view text);

struct RuleSettings {
  std::string ns;
  std::string config_map;
  std::vector<ScaleTarget> targets;
  Duration scale_down_delay{};
  bool exclude_own_nodes = false;
  std::string node_choice;  // For messages: the flag or annotation that chooses nodes, and its value. Empty for all.
  bool dry_run = false;

  bool operator==(const RuleSettings&) const = default;
};

class ProportionalRule {
 public:
  // The argument is null unless own nodes are to be left out.
  using TakeCensus = std::function<Census(const OwnPods*)>;

  ProportionalRule(kube::Client& client, Metrics& metrics, RuleSettings settings, TakeCensus take_census);
  ProportionalRule(const ProportionalRule&) = delete;
  ProportionalRule& operator=(const ProportionalRule&) = delete;
  ~ProportionalRule();

  const RuleSettings& settings() const { return settings_; }
  // Whether the figures differ from those of the last reconcile().
  bool is_stale() const;
  // Reads every target, so it also undoes manual scaling.
  Task<Result<>> reconcile(Formula formula);

 private:
  struct Target {
    ScaleTarget spec;
    std::optional<Selector> pods;
    std::optional<Damper> damper;
    Result<Json> scale;
    std::string intention;  // What a dry run has last said that it would do.
  };

  Census count() const;
  Task<> read_scale(Target& target);
  Task<> write_scale(Target& target, Census census, int wanted);
  void tell_intention(Target& target, int found, int wanted) const;
  void warn_if_no_node_matches(int replicas);
  void adopt(const Formula& formula);
  void report(const Formula& formula, const Census& census);

  kube::Client& client_;
  Metrics& metrics_;
  RuleSettings settings_;
  TakeCensus take_census_;
  Metrics::Tags tags_;
  std::vector<Target> targets_;
  std::optional<Formula> formula_;
  std::optional<Census> census_;
  std::string figures_;
  bool warned_of_runaway_ = false;
  bool warned_of_no_nodes_ = false;
};

}  // namespace plimsoll
