#include "controller/priority_watch.h"

#include "support/log.h"
#include "support/text.h"

namespace plimsoll {

PriorityWatch::PriorityWatch(kube::Client& client, const std::string& ns, std::function<void()> on_change)
    : key_{ns, kPrioritiesConfigMap},
      informer_(client, {kube::kConfigMaps, ns, "metadata.name=" + key_.name.str()}, Informer::Need::Optional,
                table_store(table_,
                            [](const kube::Value& object) {
                              return Content{object.json()["metadata"]["uid"].str(),
                                             object.json()["data"]["priorities"].str()};
                            }),
                std::move(on_change)) {}

const Priorities& PriorityWatch::read(Events& events) {
  const Content* found = table_.find(key_);
  const Content content = found != nullptr ? *found : Content();
  if (parsed_ == content) return priorities_;
  parsed_ = content;
  const Result<Priorities> parsed = found != nullptr ? Priorities::parse(content.text) : invalid("it does not exist");
  priorities_ = parsed.value_or(Priorities());
  const Subject subject{"ConfigMap", key_.ns.str(), key_.name.str(), content.uid};
  valid_table_ = parsed ? std::optional(subject) : std::nullopt;
  if (parsed) return priorities_;
  const std::string message =
      fmt::format("key \"priorities\" of ConfigMap {}/{}: {}; until that is mended, all groups rank alike", key_.ns,
                  key_.name, parsed.error().message);
  log::warning("{}", message);
  if (found != nullptr) events.record(subject, Events::Type::Warning, "PriorityConfigMapInvalid", message);
  return priorities_;
}

void PriorityWatch::report_unmatched(std::span<const Group> groups, Events& events) const {
  std::vector<std::string> unmatched;
  for (const Group& group : groups) {
    if (!priorities_.of(group.id.view())) unmatched.push_back(group.id.str());
  }
  if (!valid_table_ || unmatched.empty()) return;
  events.record(
      *valid_table_, Events::Type::Warning,
      unmatched.size() == groups.size() ? "PriorityConfigMapNoGroupMatched" : "PriorityConfigMapNotMatchedGroup",
      "these groups match no pattern, and rank last: " + join(unmatched, ", "));
}

}  // namespace plimsoll
