#include "controller/proportional/drop_in.h"

#include "kube/permission.h"
#include "support/log.h"
#include "support/text.h"

namespace plimsoll {

DropIn::DropIn(kube::Client& client, Metrics& metrics, LastPoll& last_poll, DropInSettings settings,
               std::function<void(const Error&)> on_fatal)
    : client_(client),
      metrics_(metrics),
      last_poll_(last_poll),
      settings_(std::move(settings)),
      on_fatal_(std::move(on_fatal)),
      pace_(client.executor(), settings_.poll_period),
      nodes_(client, settings_.node_selector,
             settings_.rule.exclude_own_nodes ? std::optional<Symbol>(settings_.rule.ns) : std::nullopt,
             [this] { pace_.note_change(); }),
      rule_(client, metrics, settings_.rule, [this](const OwnPods* own) { return nodes_.count(own); }) {
  for (const char* result : {"succeeded", "failed"}) metrics.add(series::kPolls, {{"result", result}}, 0);
  metrics.set(series::kFailingRules, 0);
  if (settings_.rule.dry_run) scope_.spawn(warn_of_missing_permissions());
  scope_.spawn(run());
}

// A dry run meets no refusal by itself.
Task<> DropIn::warn_of_missing_permissions() {
  const RuleSettings& rule = settings_.rule;
  for (const ScaleTarget& target : rule.targets) {
    const kube::Permission to_scale{"update", target.resource, "scale", rule.ns, target.name};
    const Result<> allowed = co_await kube::check_permission(client_, to_scale);
    if (!allowed) log::warning("{}: {}", target.label, allowed.error().message);
  }
}

void DropIn::publish(const Result<>& outcome) {
  metrics_.add(series::kPolls, {{"result", outcome ? "succeeded" : "failed"}});
  metrics_.set(series::kFailingRules, outcome ? 0 : 1);
  last_poll_.set(outcome);
}

Task<> DropIn::run() {
  // Pods change far more often than nodes, and take longer to count.
  const Duration gather = settings_.rule.exclude_own_nodes ? 1s : 100ms;
  bool has_polled = false;
  for (int failures = 0;;) {
    const Pace::Cause cause = co_await pace_.next(gather);
    if (!nodes_.settled()) {
      if (const Result<> watched = nodes_.check(); !watched) publish(watched);
      continue;
    }
    if (cause == Pace::Cause::Change && has_polled && !(has_formula_ && rule_.is_stale())) continue;
    has_polled = true;
    const Result<> outcome = co_await poll();
    // A watch that is down fails the poll too. But it logs for itself, and a restart would only lose the last counts.
    publish(outcome ? nodes_.check() : outcome);
    if (outcome) {
      failures = 0;
      continue;
    }
    log::error("{}", outcome.error().message);
    // A burst of node changes must not use up the allowance.
    if (cause == Pace::Cause::Poll && ++failures == settings_.max_failures) {
      on_fatal_(
          {ErrorKind::Invalid, fmt::format("exiting after {} failed polls in a row (--max-sync-failures)", failures)});
      co_return;
    }
  }
}

Task<Result<>> DropIn::poll() {
  has_formula_ = false;
  const Result<Json> config_map = co_await read_config_map();
  if (!config_map) co_return failure_of(config_map, "Error syncing configMap with apiserver");
  const std::string version = (*config_map)["metadata"]["resourceVersion"].str();
  if (version != config_version_) {
    log::info("ConfigMap version change (old: {} new: {})", std::exchange(config_version_, version), version);
    if (log::verbosity() >= 2) log::info("Params from apiserver: {}", shorten((*config_map)["data"].dump(), 2000));
  }
  const Result<Formula> formula = Formula::parse((*config_map)["data"]);
  if (!formula) {
    co_return failure_of(formula, fmt::format("Error ensuring controller: ConfigMap {}/{}", settings_.rule.ns,
                                              settings_.rule.config_map));
  }
  has_formula_ = true;
  co_return co_await rule_.reconcile(*formula);
}

Task<Result<Json>> DropIn::read_config_map() {
  const RuleSettings& rule = settings_.rule;
  const std::string path = kube::kConfigMaps.object(rule.ns, rule.config_map);
  Result<Json> config_map = co_await client_.send(kube::Request::get(path));
  if (!failed_with(config_map, ErrorKind::NotFound) || settings_.default_data.is_null()) co_return config_map;

  const Json object =
      Json::object({{"metadata", Json::object({{"name", rule.config_map}})}, {"data", settings_.default_data}});
  if (rule.dry_run) {
    if (!std::exchange(would_create_config_map_, true))
      log::info("dry run, so not done: create ConfigMap {} in namespace {}", rule.config_map, rule.ns);
    co_return object;
  }
  config_map = co_await client_.send(kube::Request::post(kube::kConfigMaps.collection(rule.ns), object));
  if (config_map) log::info("Created ConfigMap {} in namespace {}", rule.config_map, rule.ns);
  if (failed_with(config_map, ErrorKind::Conflict)) config_map = co_await client_.send(kube::Request::get(path));
  co_return config_map;
}

}  // namespace plimsoll
