// Watches whichever kinds of infrastructure template the groups refer to.
#pragma once

#include "cloud/clusterapi/objects.h"
#include "informers/informer.h"

namespace plimsoll::clusterapi {

class Templates {
 public:
  struct Answer {
    const MachineTemplate* found = nullptr;
    bool waiting = false;  // The first read has not ended yet.
    std::string problem;
  };

  // With `all_namespaces`, one watch serves every namespace.
  Templates(kube::Client& client, bool all_namespaces, std::function<void()> on_change)
      : client_(client), all_namespaces_(all_namespaces), on_change_(std::move(on_change)) {}

  // Starts watching the kind if it is new.
  Answer look_up(const Scalable& scalable);
  // Stops watching the kinds that nobody has looked up since the last call.
  void drop_unused();

 private:
  struct Watch {
    bool used = true;
    Time started;
    std::string problem;
    Table<MachineTemplate> table;
    std::optional<Informer> informer;
    Scope discovery;
  };

  Task<> discover(Watch& watch, TemplateKind kind, std::string ns);
  Task<> end_patience();

  kube::Client& client_;
  bool all_namespaces_;
  std::function<void()> on_change_;
  std::map<std::pair<TemplateKind, std::string>, Watch> watches_;
};

}  // namespace plimsoll::clusterapi
