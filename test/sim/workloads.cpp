#include "test/sim/workloads.h"

#include <set>

namespace plimsoll::sim {
namespace {

bool admits(const Json& node, const Json& pod, Workloads::Kind kind) {
  using enum Workloads::Kind;
  if (!is_ready(node) || kind == Refused) return false;
  if (tolerates_all(pod)) return true;
  if (kind == Selective && label(node, kWorkerLabel).empty()) return false;
  if (kind == (label(node, kHandLabel).empty() ? Debugging : Averse)) return false;
  return !keeps_pods_off(node);
}

Json owned_by(std::string_view kind, std::string_view name, const Json& uid) {
  return Json::Array(
      1, Json::object({{"apiVersion", "apps/v1"}, {"kind", kind}, {"name", name}, {"uid", uid}, {"controller", true}}));
}

}  // namespace

Workloads::Workloads(Timeline& timeline, ApiServer& server, Devices& devices)
    : timeline_(timeline), server_(server), devices_(devices) {
  server.budget_allows = [this](const Json& pod) {
    const std::string app = label(pod, "app");
    if (apps_.at(app).kind == Kind::Pinned) return std::ssize(ready_pods_of(server_, app)) > (is_ready(pod) ? 1 : 0);
    return apps_.at(app).kind != Kind::Budgeted || disruptions_allowed(app) > 0;
  };
}

void Workloads::add(const std::string& name, int cpus, Kind kind) {
  apps_[name] = {cpus, kind};
  const std::string metadata = fmt::format(R"("metadata":{{"name":"{}","namespace":"sim"}})", name);
  server_.store("replicasets", json_of(fmt::format(R"({{{},"spec":{{"replicas":0}}}})", metadata)));
  if (apps_[name].is_deployed()) {
    const Json uid =
        server_.store("deployments", json_of(fmt::format(R"({{{},"spec":{{}}}})", metadata)))["metadata"]["uid"];
    server_.change("replicasets", name, [&](Json& set) {
      set.edit("metadata").edit("ownerReferences") = owned_by("Deployment", name, uid);
    });
  }
  if (kind != Kind::Budgeted && kind != Kind::Pinned) return;
  server_.store(
      "poddisruptionbudgets",
      json_of(fmt::format(R"({{{},"spec":{{"selector":{{"matchLabels":{{"app":"{}"}}}}}}}})", metadata, name)));
}

void Workloads::scale(const std::string& name, int replicas) {
  server_.change("replicasets", name, [&](Json& set) { set.edit("spec").edit("replicas") = replicas; });
}

void Workloads::thin_out(const std::string& name) {
  std::set<std::string> nodes;
  const auto is_surplus = [&](const Json& pod) {
    return label(pod, "app") == name && !is_deleting(pod) && !nodes.insert(node_of(pod)).second;
  };
  for (const std::string& pod : names_where(server_.all("pods"), is_surplus)) server_.begin_deleting("pods", pod, 30s);
  scale(name, static_cast<int>(nodes.size()));
}

// One pod may be unavailable.
int Workloads::disruptions_allowed(const std::string& app) {
  const auto healthy = names_where(server_.all("pods"), [&](const Json& pod) {
    return label(pod, "app") == app && !is_deleting(pod) && is_ready(server_.get("nodes", node_of(pod)));
  });
  return std::max(0, static_cast<int>(healthy.size()) - (replicas_of(server_.get("replicasets", app)) - 1));
}

int Workloads::pending() { return static_cast<int>(pods_on(server_, "").size()); }

void Workloads::reconcile() {
  const int64_t version = server_.version();
  if (version == idle_at_) return;
  for (const auto& [name, app] : apps_) reconcile(name, app);
  const auto in_flux =
      names_where(server_.all("pods"), [](const Json& pod) { return is_deleting(pod) || node_of(pod).empty(); });
  if (in_flux.empty()) idle_at_ = version;
  for (const std::string& name : in_flux) {
    const Json& pod = server_.get("pods", name);
    if (!is_deleting(pod)) {
      if (!assumed_.contains(name)) schedule(name);
    } else if (node_of(pod).empty() || (is_ready(server_.get("nodes", node_of(pod))) && timeline_.chance(0.4))) {
      server_.erase("pods", name);
    }
  }
}

void Workloads::reconcile(const std::string& name, const App& app) {
  const auto pods = app.is_deployed() ? claim_pods(name) : names_where(server_.all("pods"), [&](const Json& pod) {
    return label(pod, "app") == name && !is_deleting(pod);
  });
  const auto wanted = static_cast<size_t>(replicas_of(server_.get("replicasets", name)));
  for (size_t i = wanted; i < pods.size(); ++i) server_.begin_deleting("pods", pods[i], 30s);
  for (size_t i = pods.size(); i < wanted; ++i) create_pod(name, app);
  if (app.is_deployed()) report_health(name, app);
  if (app.kind != Kind::Budgeted) return;
  const int allowed = disruptions_allowed(name);
  if (server_.get("poddisruptionbudgets", name)["status"]["disruptionsAllowed"].integer() == allowed) return;
  server_.change("poddisruptionbudgets", name,
                 [&](Json& budget) { budget.edit("status").edit("disruptionsAllowed") = allowed; });
}

// It lets go of the pods that have lost the hash, and adopts those that have it. Those that it keeps longest come
// first.
std::vector<std::string> Workloads::claim_pods(const std::string& name) {
  const Json owners = owned_by("ReplicaSet", name, server_.get("replicasets", name)["metadata"]["uid"]);
  std::vector<std::string> own;
  const auto is_alive = [&](const Json& pod) { return label(pod, "app") == name && !is_deleting(pod); };
  for (const std::string& pod : names_where(server_.all("pods"), is_alive)) {
    const bool is_selected = !label(server_.get("pods", pod), kHashLabel).empty();
    if (is_selected) own.push_back(pod);
    if (is_selected != server_.get("pods", pod)["metadata"]["ownerReferences"].items().empty()) continue;
    server_.change("pods", pod, [&](Json& object) {
      object.edit("metadata").edit("ownerReferences") = is_selected ? owners : Json();
    });
  }
  std::ranges::stable_sort(own, {}, [&](const std::string& each) {
    const Json& pod = server_.get("pods", each);
    return std::tuple(node_of(pod).empty(), !is_ready(pod), time_of(pod, "creationTimestamp"));
  });
  return own;
}

void Workloads::report_health(const std::string& name, const App& app) {
  const std::vector<std::string> ready = ready_pods_of(server_, name);
  const auto report = [&](const char* resource, const Json& status) {
    if (server_.get(resource, name)["status"].dump() != status.dump())
      server_.change(resource, name, [&](Json& object) { object.edit("status") = status; });
  };
  const auto has_hash = [&](const std::string& pod) { return !label(server_.get("pods", pod), kHashLabel).empty(); };
  report("replicasets", Json::object({{"readyReplicas", std::ranges::count_if(ready, has_hash)}}));
  if (app.kind != Kind::Pinned) return;
  report("poddisruptionbudgets", Json::object({{"currentHealthy", std::ssize(ready)},
                                               {"desiredHealthy", 1},
                                               {"disruptionsAllowed", std::max<int64_t>(std::ssize(ready) - 1, 0)}}));
}

void Workloads::set_ready(const std::string& pod_name, bool ready) {
  server_.change("pods", pod_name, [&](Json& pod) {
    pod.edit("status").edit("phase") = "Running";
    pod.edit("status").edit("conditions") =
        Json::Array(1, Json::object({{"type", "Ready"}, {"status", ready ? "True" : "False"}}));
  });
}

void Workloads::create_pod(const std::string& name, const App& app) {
  Json pod = json_of(fmt::format(
      R"({{"metadata":{{"name":"{0}-{1}","namespace":"sim","labels":{{"app":"{0}"}},"annotations":{{"{2}":"{3}"}},
            "ownerReferences":[{{"apiVersion":"apps/v1","kind":"ReplicaSet","name":"{0}","controller":true}}]}},
            "spec":{{"containers":[{{"resources":{{"requests":{{"cpu":"{4}"}}}}}}]}}}})",
      name, ++serial_, kSafeToEvict, app.kind == Kind::Unevictable ? "false" : "", app.cpus));
  if (app.is_deployed()) {
    pod.edit("metadata").edit("labels").edit(kHashLabel) = name;
    pod.edit("metadata").edit("ownerReferences") =
        owned_by("ReplicaSet", name, server_.get("replicasets", name)["metadata"]["uid"]);
    pod.edit("status").edit("phase") = "Pending";
  }
  if (app.kind == Kind::Selective) pod.edit("spec").edit("nodeSelector").edit(kWorkerLabel) = "true";
  if (app.kind == Kind::Debugging) pod.edit("spec").edit("nodeSelector").edit(kHandLabel) = "yes";
  if (app.kind == Kind::Averse) {
    pod.edit("spec").edit("affinity").edit("nodeAffinity").edit("requiredDuringSchedulingIgnoredDuringExecution") =
        json_of(fmt::format(
            R"({{"nodeSelectorTerms":[{{"matchExpressions":[{{"key":"{}","operator":"DoesNotExist"}}]}}]}})",
            kHandLabel));
  }
  if (app.kind == Kind::Tolerant) pod.edit("spec").edit("tolerations") = json_of(R"([{"operator":"Exists"}])");
  if (app.kind == Kind::Claiming)
    pod.edit("spec").edit("resourceClaims") = json_of(R"([{"name":"gpu","resourceClaimTemplateName":"one-gpu"}])");
  if (app.kind == Kind::Provisioned || app.kind == Kind::Checked) {
    Json& annotations = pod.edit("metadata").edit("annotations");
    annotations.edit("autoscaling.x-k8s.io/consume-provisioning-request") = name;
    annotations.edit("autoscaling.x-k8s.io/provisioning-class-name") =
        app.kind == Kind::Checked ? kCheckClass : kAtomicClass;
  }
  const std::string pod_name = name_of(server_.store("pods", std::move(pod)));
  if (app.kind == Kind::Claiming) devices_.create_claim(pod_name);
}

// It spreads pods, as the real scheduler does, and its binding lands a little later whatever has happened to the node.
// A nomination holds room and is tried first, and an attempt that fails clears it.
void Workloads::schedule(const std::string& pod_name) {
  std::map<std::string, int> used;
  for (const auto& [name, pod] : server_.all("pods")) {
    std::string node = assumed_.contains(name) ? assumed_.at(name) : node_of(pod);
    if (node.empty() && name != pod_name) node = nomination_of(pod);
    used[node] += apps_.at(label(pod, "app")).cpus;
  }
  const Json& pod = server_.get("pods", pod_name);
  std::optional<std::tuple<bool, bool, int, std::string>> best;
  for (const auto& [name, node] : server_.all("nodes")) {
    const int left = number(node["status"]["allocatable"]["cpu"]) - used[name] - apps_.at(label(pod, "app")).cpus;
    if (left < 0 || !admits(node, pod, apps_.at(label(pod, "app")).kind)) continue;
    if (has_claim(pod) && free_devices(server_, name).empty()) continue;
    const bool preferred = tolerates_all(pod) || node["spec"]["taints"].items().empty();
    best = std::max(best, std::optional(std::tuple(name == nomination_of(pod), preferred, left, name)));
  }
  if (best) {
    assumed_[pod_name] = std::get<std::string>(*best);
    if (has_claim(pod)) devices_.allocate(pod_name, assumed_.at(pod_name));
    timeline_.after(timeline_.up_to(3s), [this, pod_name] { bind(pod_name); });
  } else if (pod["status"]["conditions"].is_null() || (!nomination_of(pod).empty() && timeline_.chance(0.3))) {
    server_.change("pods", pod_name, [](Json& object) {
      object.edit("status").erase("nominatedNodeName");
      object.edit("status").edit("conditions") =
          json_of(R"([{"type":"PodScheduled","status":"False","reason":"Unschedulable"}])");
    });
  }
}

void Workloads::bind(const std::string& pod_name) {
  const std::string node = assumed_.extract(pod_name).mapped();
  if (server_.get("nodes", node).is_null()) {
    devices_.release(pod_name);
    return;
  }
  server_.change("pods", pod_name, [&](Json& object) {
    object.edit("spec").edit("nodeName") = node;
    object.edit("status").edit("startTime") = format_time(timeline_.now());
    object.edit("status").erase("conditions");
  });
  const Json& pod = server_.get("pods", pod_name);
  if (pod.is_null() || !apps_.at(label(pod, "app")).is_deployed()) return;
  set_ready(pod_name, false);
  const Duration start_up = timeline_.chance(0.15) ? 2 * kSurgeTimeout : timeline_.up_to(20s);
  timeline_.after(start_up, [this, pod_name] { set_ready(pod_name, true); });
}

}  // namespace plimsoll::sim
