#include "inspect/what_if/uncounted.h"

#include <algorithm>

#include "kube/overlay.h"
#include "support/text.h"

namespace plimsoll {
namespace {

bool holds(const Json& value, const auto& test) {
  const auto inside = [&](const Json& inner) { return holds(inner, test); };
  return test(value) || std::ranges::any_of(value.items(), inside) ||
         std::ranges::any_of(value.members(), inside, &Json::Member::second);
}

bool is_pod_spec(const Json& value) { return value["containers"].is_array(); }

// As the resources of operators do: a database's `instances`, or a workflow step's `image`.
bool suggests_pods(const Json& value) {
  return value["replicas"].is_number() || value["instances"].is_number() || value["image"].is_string() ||
         value["resources"]["requests"].is_object() || value["resources"]["limits"].is_object();
}

}  // namespace

std::string why_not_applied(const Json& object) {
  const Json& annotations = object["metadata"]["annotations"];
  const std::string_view helm = annotations["helm.sh/hook"].text();
  const auto is_run = [](std::string_view event) {
    return trim(event).ends_with("install") || trim(event).ends_with("upgrade");
  };
  if (!helm.empty() && std::ranges::none_of(split(helm, ','), is_run))
    return fmt::format("it is a Helm hook for {}, which an install or upgrade does not run", quote(helm));
  const std::string_view argo = annotations["argocd.argoproj.io/hook"].text();
  const auto is_synced = [](std::string_view phase) { return trim(phase).ends_with("Sync"); };
  if (!argo.empty() && std::ranges::none_of(split(argo, ','), is_synced))
    return fmt::format("it is an Argo CD hook for {}, which a sync that succeeds does not run", quote(argo));
  return {};
}

std::string why_not_counted(const Json& object) {
  const kube::Kind kind = kube::Kind::of(object);
  const Json& spec = object["spec"];
  if (kind.name == "VerticalPodAutoscaler") return "it may change the requests of pods, by metrics that are not read";
  if (kind.name == "ClusterAutoscaler")
    return "OpenShift's operator turns it into flags, such as --max-nodes-total; give plan the same flags";
  if (kind.name == "HelmRelease" || kind.name == "Kustomization" ||
      (kind.group == "argoproj.io" && kind.name.starts_with("Application")))
    return "it deploys manifests from elsewhere; render them and give them too";
  // These hold such words without running anything.
  if (kind.name == "CustomResourceDefinition" || kind.name.ends_with("Policy") ||
      kind.group.ends_with("cluster.x-k8s.io"))
    return {};
  if (holds(spec, is_pod_spec) || (kind.name == "Template" && holds(object["objects"], is_pod_spec)))
    return "it has a pod template, but how many pods this kind makes is not known";
  if (kind.group.find('.') != std::string::npos && holds(spec, suggests_pods))
    return "its controller may make pods, which are not known";
  return {};
}

}  // namespace plimsoll
