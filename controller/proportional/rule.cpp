#include "controller/proportional/rule.h"

#include <algorithm>

#include "scaling/model/selector_text.h"
#include "support/log.h"
#include "support/text.h"

namespace plimsoll {
namespace {

// A Scale leaves out a zero.
int replicas_in(const Json& scale) { return static_cast<int>(scale["spec"]["replicas"].integer().value_or(0)); }

std::string scale_path(const ScaleTarget& target, const std::string& ns) {
  return target.resource.object(ns, target.name) + "/scale";
}

}  // namespace

Result<std::vector<ScaleTarget>> parse_targets(std::string_view text) {
  constexpr std::string_view kForm =
      "write KIND/NAME, where KIND is deployment, replicaset, replicationcontroller or statefulset";
  const std::string lower = to_lower(text);
  std::vector<ScaleTarget> targets;
  for (const std::string_view item : split(lower, ',')) {
    const auto [kind, name, found] = cut(trim(item), '/');
    const bool in_apps = kind == "deployment" || kind == "replicaset" || kind == "statefulset";
    if ((!in_apps && kind != "replicationcontroller") || !is_valid_object_name(name))
      return invalid("{} is not a target; {}", quote(item), kForm);
    const ScaleTarget target{
        std::string(trim(item)), {in_apps ? "apps" : "", "v1", fmt::format("{}s", kind)}, std::string(name)};
    if (std::ranges::count(targets, target) == 0) targets.push_back(target);
  }
  if (targets.empty()) return invalid("no target is named; {}", kForm);
  return targets;
}

ProportionalRule::ProportionalRule(kube::Client& client, Metrics& metrics, RuleSettings settings,
                                   TakeCensus take_census)
    : client_(client),
      metrics_(metrics),
      settings_(std::move(settings)),
      take_census_(std::move(take_census)),
      tags_{{"rule", fmt::format("{}/{}", settings_.ns, settings_.config_map)}} {
  std::vector<std::string> labels;
  for (const ScaleTarget& target : settings_.targets) {
    targets_.push_back({target});
    labels.push_back(target.label);
  }
  log::info("Scaling Namespace: {}, Target: {}", settings_.ns, join(labels, ","));
}

ProportionalRule::~ProportionalRule() {
  for (const Gauge& gauge : {series::kRuleNodes, series::kRuleCores, series::kRuleReplicas})
    metrics_.forget(gauge, tags_);
}

Census ProportionalRule::count() const {
  OwnPods own{settings_.ns};
  for (const Target& target : targets_) {
    if (target.pods) own.selectors.push_back(*target.pods);
  }
  return take_census_(settings_.exclude_own_nodes ? &own : nullptr);
}

bool ProportionalRule::is_stale() const { return census_ != count(); }

Task<Result<>> ProportionalRule::reconcile(Formula formula) {
  adopt(formula);
  for (Target& target : targets_) co_await read_scale(target);
  const Census census = count();
  report(formula, census);

  std::vector<std::string> failures;
  for (Target& target : targets_) {
    if (target.scale) co_await write_scale(target, census, formula.replicas(census));
    if (!target.scale) failures.push_back(fmt::format("{}: {}", target.spec.label, target.scale.error().message));
  }
  if (!failures.empty()) co_return invalid("Update failure: {}", join(failures, "; "));
  co_return Result<>();
}

void ProportionalRule::adopt(const Formula& formula) {
  if (formula_ == formula) return;
  // The delay rides out changes in the cluster. An edit is meant, so it takes effect at once.
  for (Target& target : targets_) {
    if (formula_) target.damper = Damper();
  }
  formula_ = formula;
  warned_of_runaway_ = false;
  if (log::verbosity() >= 1)
    log::info("Set control mode to {}", std::holds_alternative<Linear>(formula.mode) ? "linear" : "ladder");
  for (const std::string& field : formula.unknown_fields)
    log::warning("ConfigMap {}: ignoring the unknown field {}", tags_.at("rule"), quote(field));
}

Task<> ProportionalRule::read_scale(Target& target) {
  target.scale = co_await client_.send(kube::Request::get(scale_path(target.spec, settings_.ns)));
  if (!target.scale) co_return;
  const Result<Selector> pods = parse_selector((*target.scale)["status"]["selector"].text());
  if (pods && !pods->requirements.empty()) target.pods = *pods;
}

Task<> ProportionalRule::write_scale(Target& target, Census census, int wanted) {
  constexpr int kAttempts = 3;
  const Time now = client_.executor().now();
  // What was wanted before this process began is not known, so the delay starts from the replicas that it finds.
  if (!target.damper) target.damper.emplace().follow(replicas_in(*target.scale), now, settings_.scale_down_delay);
  const int replicas = target.damper->follow(wanted, now, settings_.scale_down_delay);
  if (settings_.dry_run) {
    tell_intention(target, replicas_in(*target.scale), replicas);
    co_return;
  }

  for (int attempt = 1; target.scale && replicas_in(*target.scale) != replicas; ++attempt) {
    log::info("Cluster status: SchedulableNodes[{}], TotalNodes[{}], SchedulableCores[{}], TotalCores[{}]",
              census.schedulable.nodes, census.total.nodes, census.schedulable.cores(), census.total.cores());
    log::info("Replicas are not as expected : updating {} from {} to {}", target.spec.label, replicas_in(*target.scale),
              replicas);
    target.scale->edit("spec").edit("replicas") = replicas;
    target.scale = co_await client_.send(kube::Request::put(scale_path(target.spec, settings_.ns), *target.scale));
    if (target.scale && replicas_in(*target.scale) != replicas) {
      target.scale = invalid("the server stored {} replicas instead of {}; {}", replicas_in(*target.scale), replicas,
                             kube::kWebhookAdvice);
    }
    if (!failed_with(target.scale, ErrorKind::Conflict) || attempt == kAttempts) break;
    co_await read_scale(target);
  }
}

void ProportionalRule::tell_intention(Target& target, int found, int wanted) const {
  const std::string intention = found == wanted ? ""
                                                : fmt::format("scale {} in namespace {} from {} to {}",
                                                              target.spec.label, settings_.ns, found, wanted);
  if (std::exchange(target.intention, intention) != intention && !intention.empty())
    log::info("dry run, so not done: {}", intention);
}

void ProportionalRule::warn_if_no_node_matches(int replicas) {
  // Nodes that are left out as unready, or as the rule's own, do match.
  const bool none = !settings_.node_choice.empty() && take_census_(nullptr).total.nodes == 0;
  if (std::exchange(warned_of_no_nodes_, none) || !none) return;
  log::warning(
      "ConfigMap {}: {} matches no node, which sets the replicas to {}; unless that pool is empty, compare it with "
      "kubectl get nodes --show-labels",
      tags_.at("rule"), settings_.node_choice, replicas);
}

void ProportionalRule::report(const Formula& formula, const Census& census) {
  census_ = census;
  const Headcount& counted = formula.counted(census);
  const int replicas = formula.replicas(census);
  const std::string figures =
      fmt::format("Nodes: {}, Cores: {}, Replicas: {}", counted.nodes, counted.cores(), replicas);
  if (std::exchange(figures_, figures) != figures) log::info("{} (ConfigMap {})", figures, tags_.at("rule"));
  log::detail("Total nodes {:5}, schedulable nodes: {:5}", census.total.nodes, census.schedulable.nodes);
  log::detail("Total cores {:5}, schedulable cores: {:5}", census.total.cores(), census.schedulable.cores());
  log::detail("Expected replica count: {:3}", replicas);
  metrics_.set(series::kRuleNodes, static_cast<double>(counted.nodes), tags_);
  metrics_.set(series::kRuleCores, static_cast<double>(counted.cores()), tags_);
  metrics_.set(series::kRuleReplicas, replicas, tags_);
  warn_if_no_node_matches(replicas);

  if (settings_.exclude_own_nodes || !formula.feeds_on_itself(census) || std::exchange(warned_of_runaway_, true))
    return;
  log::warning(
      "ConfigMap {}: every node asks for at least one more replica. If each replica takes a node, as a placeholder "
      "does, the pool will grow to its maximum; raise coresPerReplica or nodesPerReplica, or turn on exclude-own-nodes",
      tags_.at("rule"));
}

}  // namespace plimsoll
