#include "controller/eviction.h"

#include "kube/resource.h"

namespace plimsoll {

kube::Request eviction_request(const PodRef& pod, std::optional<Duration> grace) {
  Json options = Json::object();
  if (grace) options.edit("gracePeriodSeconds") = std::chrono::ceil<std::chrono::seconds>(*grace).count();
  options.edit("preconditions") = Json::object({{"uid", pod.uid}});
  const Json eviction = Json::object({{"apiVersion", "policy/v1"},
                                      {"kind", "Eviction"},
                                      {"metadata", Json::object({{"name", pod.name}, {"namespace", pod.ns.view()}})},
                                      {"deleteOptions", std::move(options)}});
  return kube::Request::post(kube::kPods.object(pod.ns.view(), pod.name) + "/eviction", eviction);
}

}  // namespace plimsoll
