// OpenShift's Machine API together with the Cluster API twins of the MachineSets that have been migrated.
#include <algorithm>

#include "cloud/clusterapi/provider.h"
#include "cloud/warnings.h"
#include "support/log.h"

namespace plimsoll::clusterapi {
namespace {

constexpr std::string_view kTwinNamespace = "openshift-cluster-api";

std::string_view name_in(const GroupId& id) { return id.view().substr(id.view().rfind('/') + 1); }

class OpenShift final : public Provider {
 public:
  OpenShift(kube::Client& client, Settings settings)
      : Provider(kOpenShiftDescriptor), machine_api_(make_provider(client, for_machine_api(settings))) {
    settings.discovery = {{.ns = kTwinNamespace}};
    twins_ = make_provider(client, std::move(settings));
  }

  void start(Listener listener) override {
    twins_->start({listener.on_change, [this, on_change = listener.on_change](const Error& /*absent*/) {
                     log::info("Cluster API is not served, so only the Machine API is managed");
                     has_twins_ = false;
                     on_change();
                   }});
    machine_api_->start(std::move(listener));
  }

  void warm_up() override {
    machine_api_->refresh();
    twins_->refresh();
  }

  void refresh() override {
    warm_up();
    const std::vector<Group>& authoritative = machine_api_->groups();
    groups_ = authoritative;
    for (const Group& twin : twins_->groups()) {
      const bool shadowed =
          std::ranges::any_of(authoritative, [&](const Group& group) { return name_in(group.id) == name_in(twin.id); });
      if (is_twin(twin.id) && !shadowed) groups_.push_back(twin);
    }
    if (!groups_.empty()) {
      no_group_warning_.found_some();
    } else if (health().settled) {
      no_group_warning_.found_none(account_of_search());
    }
  }

  CacheHealth health() const override {
    const CacheHealth own = machine_api_->health();
    const CacheHealth other = has_twins_ ? twins_->health() : CacheHealth();
    return {own.settled && other.settled, own.live && other.live};
  }

  const std::vector<Group>& groups() const override { return groups_; }
  std::string account_of_search() const override {
    return machine_api_->account_of_search() + (has_twins_ ? " " + twins_->account_of_search() : "");
  }
  Duration clock_lead() const override { return machine_api_->clock_lead(); }
  Task<Result<>> check_permissions(GroupId group, Change change) override {
    return owner_of(group).check_permissions(group, change);
  }
  Task<Result<>> rehearse(Victim victim) override { return owner_of(victim.group).rehearse(victim); }
  Task<Result<>> resize(GroupId group, int from, int to) override { return owner_of(group).resize(group, from, to); }
  Task<Result<>> remove(Victim victim) override { return owner_of(victim.group).remove(victim); }
  Task<Result<Fate>> release(Victim victim) override { return owner_of(victim.group).release(victim); }

 private:
  static bool is_twin(const GroupId& id) {
    return id.view().starts_with(fmt::format("MachineSet/{}/", kTwinNamespace));
  }
  Provider& owner_of(const GroupId& id) { return is_twin(id) ? *twins_ : *machine_api_; }

  std::unique_ptr<Provider> machine_api_;
  std::unique_ptr<Provider> twins_;
  bool has_twins_ = true;
  std::vector<Group> groups_;
  NoGroupWarning no_group_warning_;
};

}  // namespace

std::unique_ptr<Provider> make_openshift_provider(kube::Client& management, Settings settings) {
  settings.stands_alone = false;
  return std::make_unique<OpenShift>(management, std::move(settings));
}

}  // namespace plimsoll::clusterapi
