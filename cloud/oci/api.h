// Signed calls to OCI's REST API, with paging and the SDK's retry rules.
//
// Every write carries an etag or a retry token, so sending it again is safe.
#pragma once

#include "cloud/oci/identity.h"

namespace plimsoll::oci {

struct Call {
  // The path's names and values must be escaped already.
  Call(Service service, std::string method, std::string path)
      : service(service), method(std::move(method)), path(std::move(path)) {}

  Service service;
  std::string method;
  std::string path;
  Json body;
  std::string etag;
  bool takes_retry_token = false;
  // A write that rests on a check is not resent after a pause. It fails as Unsettled, and the caller checks again.
  enum class Resend { Always, WhenInDoubt, Never };
  Resend resend = Resend::Always;
  // That check, for one that is resent because its outcome is unknown.
  using Check = std::function<Task<Result<>>()>;
  Check may_resend;
};

struct Answer {
  Json body;
  std::string etag;
  std::string next_page;
  size_t bytes = 0;
};

class Api {
 public:
  Api(Endpoints& endpoints, Identity& identity) : endpoints_(endpoints), identity_(identity) {}

  // Conflict for a stale etag. Unknown whenever some attempt of a write may have been applied.
  Task<Result<Answer>> send(Call call);
  Task<Result<Answer>> get(Service service, std::string path) { return send(Call(service, "GET", std::move(path))); }
  // The path must have a query.
  Task<Result<Json::Array>> list(Service service, std::string path);

  Duration clock_lead() const { return endpoints_.clock_lead(); }

  // Asked just before each write leaves.
  std::function<bool()> may_write;

 private:
  Task<Result<net::Response>> attempt(const Call& call, const std::string& retry_token);

  Endpoints& endpoints_;
  Identity& identity_;
};

}  // namespace plimsoll::oci
