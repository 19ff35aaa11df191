#include "controller/proportional/rule_set.h"

#include "scaling/model/selector_text.h"
#include "support/log.h"
#include "support/text.h"

namespace plimsoll {

RuleSet::RuleSet(kube::Client& client, const Cluster& cluster, Metrics& metrics, Events& events,
                 const RuleSetSettings& settings)
    : client_(client),
      census_taker_(cluster),
      metrics_(metrics),
      events_(events),
      pace_(client.executor(), settings.poll_period) {
  const auto decode = [](const kube::Value& object) {
    Source source{object.json()["metadata"]["uid"].str()};
    if (Result<Definition> definition = define(object.json())) {
      source.definition = std::move(*definition);
    } else {
      source.fault = definition.error().message;
    }
    return source;
  };
  for (const std::string& ns : settings.namespaces) {
    informers_.emplace_back(
        client, Collection{.resource = kube::kConfigMaps, .ns = ns, .label_selector = "plimsoll.io/proportional"},
        Informer::Need::Optional, table_store(sources_, decode), [this] { note_change(); });
  }
}

Result<RuleSet::Definition> RuleSet::define(const Json& config_map) {
  const Json& metadata = config_map["metadata"];
  const auto annotation = [&](const char* name, std::string_view otherwise) {
    const Json& value = metadata["annotations"][name];
    return value.is_null() ? otherwise : trim(value.text());
  };
  const auto targets = parse_targets(annotation("plimsoll.io/target", ""));
  if (!targets) return failure_of(targets, "annotation plimsoll.io/target");
  const std::string_view selector = annotation("plimsoll.io/node-selector", "");
  const auto nodes = parse_selector(selector);
  if (!nodes) return failure_of(nodes, "annotation plimsoll.io/node-selector");
  const auto delay = parse_duration(annotation("plimsoll.io/scale-down-delay", "0"));
  if (!delay) return failure_of(delay, "annotation plimsoll.io/scale-down-delay");
  if (*delay < Duration())
    return invalid("annotation plimsoll.io/scale-down-delay is {}; it must not be negative", format_duration(*delay));
  const std::string_view exclude = annotation("plimsoll.io/exclude-own-nodes", "false");
  if (exclude != "true" && exclude != "false")
    return invalid("annotation plimsoll.io/exclude-own-nodes is {}; it must be true or false", quote(exclude));
  const auto formula = Formula::parse(config_map["data"]);
  if (!formula) return failure_of(formula);
  const std::string choice = selector.empty() ? "" : "annotation plimsoll.io/node-selector " + quote(selector);
  return Definition{{metadata["namespace"].str(), metadata["name"].str(), *targets, *delay, exclude == "true", choice},
                    *nodes,
                    *formula};
}

void RuleSet::lead() {
  metrics_.set(series::kFailingRules, 0);
  if (!informers_.empty()) scope_.spawn(run());
}

// A rule that names a target of an earlier rule is refused, and claims none of its own.
void RuleSet::claim_targets(const ObjectKey& key, Source& source, Owners& owners) {
  if (!source.definition) return;
  const std::vector<ScaleTarget>& targets = source.definition->settings.targets;
  for (const ScaleTarget& target : targets) {
    const auto owner = owners.find({key.ns, target.label});
    if (owner == owners.end()) continue;
    source.fault =
        fmt::format("{} is already scaled by ConfigMap {}; name it in only one", target.label, owner->second);
  }
  if (source.fault.empty()) {
    for (const ScaleTarget& target : targets) owners[{key.ns, target.label}] = key.name;
  } else {
    source.definition.reset();
  }
}

Task<> RuleSet::run() {
  while (true) {
    const Pace::Cause cause = co_await pace_.next(200ms);
    std::erase_if(running_, [&](const auto& entry) { return sources_.find(entry.first) == nullptr; });
    // A copy, since the watch goes on while a rule waits for the server.
    std::vector<std::pair<ObjectKey, Source>> sources(sources_.begin(), sources_.end());
    Owners owners;
    for (auto& [key, source] : sources) claim_targets(key, source, owners);
    for (const auto& entry : sources) co_await advance(entry.first, entry.second, cause);

    int failing = 0;
    for (const auto& [key, running] : running_) failing += running.fault.empty() ? 0 : 1;
    // Nobody knows how many rules a namespace has that cannot be read, so it counts as one. The watch logs why.
    for (const Informer& informer : informers_) failing += informer.problem().empty() ? 0 : 1;
    metrics_.set(series::kFailingRules, failing);
  }
}

Task<> RuleSet::advance(ObjectKey key, Source source, Pace::Cause cause) {
  Running& running = running_[key];
  const bool edited = running.definition != source.definition;
  if (!source.definition) {
    running.definition.reset();
    running.rule.reset();
    report(key, source.uid, source.fault);
    co_return;
  }
  const Definition& definition = *source.definition;
  if (!running.definition || running.definition->settings != definition.settings ||
      running.definition->nodes != definition.nodes) {
    running.rule.reset();  // First, since it takes its metrics with it.
    running.rule = std::make_unique<ProportionalRule>(
        client_, metrics_, definition.settings,
        [this, nodes = definition.nodes](const OwnPods* own) { return census_taker_.take(nodes, own); });
  }
  running.definition = definition;
  if (cause == Pace::Cause::Change && !edited && !running.rule->is_stale()) co_return;
  const Result<> outcome = co_await running.rule->reconcile(definition.formula);
  report(key, source.uid, outcome ? "" : outcome.error().message);
}

void RuleSet::report(const ObjectKey& key, const std::string& uid, const std::string& fault) {
  if (std::exchange(running_[key].fault, fault) == fault || fault.empty()) return;
  log::error("proportional rule {}/{}: {}", key.ns, key.name, fault);
  events_.record({"ConfigMap", key.ns.str(), key.name.str(), uid}, Events::Type::Warning, "ProportionalRuleFailed",
                 fault);
}

}  // namespace plimsoll
