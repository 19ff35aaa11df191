#include "inspect/priority_classes.h"

#include "support/log.h"
#include "support/text.h"

namespace plimsoll {

void PriorityClasses::add(const std::string& name, const kube::Value& object) {
  Class added{.preemption_policy = std::string(object.text_of("preemptionPolicy", 0))};
  object.for_field("value", 0, [&](const kube::Value& number) { added.value = static_cast<int>(number.integer()); });
  // Of several defaults, the server takes the lowest.
  if (object.json()["globalDefault"].is_true() &&
      (global_default_.empty() || added.value < classes_.at(global_default_).value))
    global_default_ = name;
  classes_.insert_or_assign(name, std::move(added));
}

void PriorityClasses::complete(Json& pod) {
  const bool has_priority = !pod["spec"]["priority"].is_null();
  std::string name = pod["spec"]["priorityClassName"].str();
  if (name.empty() && !has_priority && pod["metadata"]["uid"].is_null()) name = global_default_;
  if (name.empty() || (has_priority && !classes_.contains(name))) return;
  const auto [entry, is_new] = classes_.try_emplace(name);
  if (is_new) log::warning("PriorityClass {} is not in the files; taking its value for 0", quote(name));
  const Class& known = entry->second;
  Json& spec = pod.edit("spec");
  if (!has_priority) spec.edit("priority") = known.value;
  if (spec["preemptionPolicy"].is_null() && !known.preemption_policy.empty())
    spec.edit("preemptionPolicy") = known.preemption_policy;
}

}  // namespace plimsoll
