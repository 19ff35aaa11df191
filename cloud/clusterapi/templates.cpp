#include "cloud/clusterapi/templates.h"

#include "kube/discovery.h"
#include "support/text.h"

namespace plimsoll::clusterapi {
namespace {

// A kind whose webhook hangs must not hold up the groups that do not use it.
constexpr Duration kPatience = 5s;

}  // namespace

Templates::Answer Templates::look_up(const Scalable& scalable) {
  const TemplateKind& kind = scalable.template_kind;
  if (kind.group.empty() || kind.kind.empty()) return {.problem = "it has no infrastructureRef"};
  const std::string ns = all_namespaces_ ? "" : scalable.key.ns.str();
  const auto [entry, is_new] = watches_.try_emplace({kind, ns});
  Watch& watch = entry->second;
  watch.used = true;
  if (is_new) {
    watch.started = client_.executor().now();
    watch.discovery.spawn(discover(watch, kind, ns));
    watch.discovery.spawn(end_patience());
  }

  const std::string name = fmt::format("{} {}", kind.kind, quote(scalable.template_name.view()));
  if (watch.informer && watch.informer->synced()) {
    const MachineTemplate* found = watch.table.find({scalable.key.ns, scalable.template_name});
    return {.found = found, .problem = found != nullptr ? "" : name + " does not exist"};
  }
  const std::string& problem = watch.informer ? watch.informer->problem() : watch.problem;
  return {
      .waiting = problem.empty() && client_.executor().now() < watch.started + kPatience,
      .problem = fmt::format("{} cannot be read: {}", name, problem.empty() ? "the server has not answered" : problem)};
}

void Templates::drop_unused() {
  std::erase_if(watches_, [](const auto& entry) { return !entry.second.used; });
  for (auto& [kind, watch] : watches_) watch.used = false;
}

Task<> Templates::discover(Watch& watch, TemplateKind kind, std::string ns) {
  RetryPause pause(client_.executor());
  while (true) {
    const Result<kube::Resource> resource = co_await kube::discover_kind(client_, kind.group, kind.version, kind.kind);
    if (resource) {
      const auto decode = [](const kube::Value& object) { return decode_machine_template(object.json()); };
      watch.informer.emplace(client_, Collection{*resource, ns}, Informer::Need::Optional,
                             table_store(watch.table, decode), on_change_);
      co_return;
    }
    if (std::exchange(watch.problem, resource.error().message) != resource.error().message) on_change_();
    co_await pause.wait();
  }
}

Task<> Templates::end_patience() {
  co_await sleep_for(client_.executor(), kPatience);
  on_change_();
}

}  // namespace plimsoll::clusterapi
