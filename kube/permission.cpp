#include "kube/permission.h"

namespace plimsoll::kube {

Task<Result<>> check_permission(Client& client, Permission permission) {
  const auto& [verb, resource, subresource, ns, name] = permission;
  Json review = Json::object({{"apiVersion", "authorization.k8s.io/v1"}, {"kind", "SelfSubjectAccessReview"}});
  review.edit("spec").edit("resourceAttributes") = Json::object({{"verb", verb},
                                                                 {"group", resource.group},
                                                                 {"resource", resource.plural},
                                                                 {"subresource", subresource},
                                                                 {"namespace", ns},
                                                                 {"name", name}});
  const Failure refusal =
      fail(ErrorKind::Forbidden, "this account may not {} {}{}{}{}{}; add that to its role", verb, resource.str(),
           subresource.empty() ? "" : "/", subresource, ns.empty() ? "" : " in namespace ", ns);
  const Result<Json> reply =
      co_await client.send(Request::post("/apis/authorization.k8s.io/v1/selfsubjectaccessreviews", review).as_review());
  if (reply && (*reply)["status"]["allowed"].boolean() == false) co_return refusal;
  co_return Result<>();
}

}  // namespace plimsoll::kube
