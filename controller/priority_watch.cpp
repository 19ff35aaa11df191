#include "controller/priority_watch.h"

#include "support/log.h"

namespace plimsoll {

PriorityWatch::PriorityWatch(kube::Client& client, const std::string& ns, std::function<void()> on_change)
    : key_{ns, "cluster-autoscaler-priority-expander"},
      informer_(client, {kube::kConfigMaps, ns, "metadata.name=" + key_.name.str()}, Informer::Need::Optional,
                table_store(table_,
                            [](const kube::Value& object) {
                              return Content{object.json()["metadata"]["uid"].str(),
                                             object.json()["data"]["priorities"].str()};
                            }),
                std::move(on_change)) {}

void PriorityWatch::refresh(Priorities& priorities, Events& events) {
  const Content* found = table_.find(key_);
  const Content content = found != nullptr ? *found : Content();
  if (parsed_ == content) return;
  parsed_ = content;
  const Result<Priorities> parsed = found != nullptr ? Priorities::parse(content.text) : invalid("it does not exist");
  priorities = parsed.value_or(Priorities());
  if (parsed) return;
  const std::string message =
      fmt::format("key \"priorities\" of ConfigMap {}/{}: {}; until that is mended, all groups rank alike", key_.ns,
                  key_.name, parsed.error().message);
  log::warning("{}", message);
  if (found != nullptr) {
    events.record({"ConfigMap", key_.ns.str(), key_.name.str(), content.uid}, Events::Type::Warning,
                  "PriorityConfigMapInvalid", message);
  }
}

}  // namespace plimsoll
