#include "cloud/oci/identity.h"

#include <algorithm>

#include "kube/access.h"
#include "net/url.h"
#include "support/text.h"

namespace plimsoll::oci {
namespace {

constexpr std::string_view kTokenPrefix = "ST$";

// The client does not verify the token; it only reads when it ends.
Result<Time> expiry_of(std::string_view token) {
  std::string payload(cut(cut(token, '.').after, '.').before);
  std::ranges::replace(payload, '-', '+');
  std::ranges::replace(payload, '_', '/');
  const auto seconds = Json::parse(base64_decode(payload).value_or("")).value_or(Json())["exp"].integer();
  if (!seconds || *seconds < 0 || *seconds > INT32_MAX * int64_t{100})
    return fail(ErrorKind::Unauthorized, "the token that was issued has no expiry");
  return Time(std::chrono::seconds(*seconds));
}

// The body is left out, since it may echo a credential.
Result<std::string> body_of(const Result<net::Response>& reply, std::string_view service) {
  if (!reply) return fail(ErrorKind::Unauthorized, "cannot reach {}: {}", service, reply.error().message);
  if (!reply->ok()) return fail(ErrorKind::Unauthorized, "{} answered HTTP {}", service, reply->head.status);
  return reply->body;
}

std::string token_in(std::string_view json) {
  const Json reply = Json::parse(json).value_or(Json());
  for (const auto& [name, value] : reply.members()) {
    std::string_view token = value.text();
    remove_prefix(token, kTokenPrefix);
    if (to_lower(name) == "token") return std::string(token);
  }
  return {};
}

}  // namespace

Result<> Identity::configure() {
  if (settings_.sign_in == SignIn::ConfigFile) {
    const Environment with_region = [&](const char* name) {
      return std::string_view(name) == "OCI_REGION" && !settings_.region.empty() ? settings_.region
                                                                                 : endpoints_.variable(name);
    };
    return load_profile(home_directory(settings_.environment), with_region).map([&](Profile loaded) {
      profile_ = std::move(loaded);
    });
  }
  if (settings_.sign_in == SignIn::InstancePrincipal) return {};
  const std::string version = endpoints_.variable("OCI_RESOURCE_PRINCIPAL_VERSION");
  profile_.region = endpoints_.variable("OCI_RESOURCE_PRINCIPAL_REGION");
  if (version != "1.1" && version != "2.2")
    return invalid("OCI_RESOURCE_PRINCIPAL_VERSION is {}; workload identity needs 1.1 or 2.2", quote(version));
  for (const char* name : {"OCI_RESOURCE_PRINCIPAL_REGION", "KUBERNETES_SERVICE_HOST"}) {
    if (endpoints_.variable(name).empty()) return invalid("{} is not set, and workload identity needs it", name);
  }
  return {};
}

Task<Result<Signer>> Identity::signer() {
  const Turns::Turn turn = co_await turns_.take();
  Result<> ready = co_await locate();
  if (ready && settings_.sign_in != SignIn::ConfigFile && endpoints_.server_time() >= renew_at_)
    ready = co_await renew();
  if (ready && !profile_.token_file.empty()) {
    ready = kube::read_token(profile_.token_file).map([&](const std::string& token) {
      profile_.signer.key_id = fmt::format("{}{}", kTokenPrefix, token);
    });
  }
  if (!ready) co_return fail(ErrorKind::Unauthorized, "cannot sign in to OCI: {}", ready.error().message);
  co_return profile_.signer;
}

void Identity::distrust(const Signer& refused) {
  if (refused.key_id == profile_.signer.key_id) renew_at_ = Time();
}

Task<Result<>> Identity::locate() {
  if (endpoints_.is_located()) co_return Result<>();
  Result<std::string> region = settings_.region.empty() ? profile_.region : settings_.region;
  if (region->empty()) region = co_await endpoints_.read_metadata("/instance/region");
  if (!region) co_return failure_of(region);
  co_await endpoints_.locate(std::string(trim(*region)));
  co_return Result<>();
}

Task<Result<>> Identity::renew() {
  Delivery<Result<RsaKey>> delivery(endpoints_.executor());
  key_maker_ = std::jthread([send = delivery.sender()] { send(RsaKey::generate()); });
  const Result<RsaKey> session = co_await delivery.wait();
  if (!session) co_return failure_of(session);
  const Task<Result<std::string>> exchange =
      settings_.sign_in == SignIn::InstancePrincipal ? token_for_instance(*session) : token_for_workload(*session);
  const Result<std::string> token = co_await exchange;
  const Result<Time> expiry = token.and_then(expiry_of);
  if (!expiry) co_return failure_of(expiry);
  profile_.signer = {fmt::format("{}{}", kTokenPrefix, *token), *session};
  // A token that lives less than that would otherwise be renewed for every request.
  const Time now = endpoints_.server_time();
  renew_at_ = *expiry - now > 5min ? *expiry - 5min : now + ((*expiry - now) / 2);
  co_return Result<>();
}

Task<Result<std::string>> Identity::token_for_instance(RsaKey session) {
  const Result<std::string> leaf = co_await endpoints_.read_metadata("/identity/cert.pem");
  const Result<InstanceCertificate> certificate = leaf.and_then(InstanceCertificate::parse);
  if (!certificate) co_return failure_of(certificate);
  const Result<std::string> key_pem = co_await endpoints_.read_metadata("/identity/key.pem");
  const Result<RsaKey> key = key_pem.and_then([](const std::string& pem) { return RsaKey::parse(pem, ""); });
  if (!key) co_return failure_of(key, "the instance's key");
  const Result<std::string> intermediate = co_await endpoints_.read_metadata("/identity/intermediate.pem");
  if (!intermediate) co_return intermediate;
  if (tenancy_.empty()) tenancy_ = certificate->tenancy;
  if (tenancy_ != certificate->tenancy) co_return invalid("the instance's certificate now names another tenancy");

  const Json body = Json::object({{"certificate", pem_body(*leaf)},
                                  {"publicKey", pem_body(session.public_pem())},
                                  {"intermediateCertificates", Json::Array(1, pem_body(*intermediate))}});
  net::Request request = endpoints_.request(Service::Federation, "POST", "/x509", body.dump());
  const Signer signer{fmt::format("{}/fed-x509/{}", tenancy_, certificate->fingerprint), *key, false};
  const Result<> is_signed = signer.sign(request, endpoints_.server_time());
  if (!is_signed) co_return failure_of(is_signed);
  const Result<net::Response> reply = co_await endpoints_.fetch(std::move(request));
  co_return body_of(reply, "the federation service").map(token_in);
}

Task<Result<std::string>> Identity::token_for_workload(RsaKey session) {
  const auto variable_or = [&](const char* name, const std::string& otherwise) {
    return endpoints_.variable(name).empty() ? otherwise : endpoints_.variable(name);
  };
  const std::string directory = kube::service_account_directory(settings_.environment);
  const Result<std::string> account = kube::read_token(directory + "/token");
  if (!account) co_return account;
  const Result<std::string> authority = read_file(
      variable_or("OCI_KUBERNETES_SERVICE_ACCOUNT_CERT_PATH", directory + "/ca.crt"), kube::kMaxCredentialBytes);
  if (!authority) co_return authority;

  const net::Url url{"https", endpoints_.variable("KUBERNETES_SERVICE_HOST"),
                     variable_or("OCI_WORKLOAD_IDENTITY_PORT", "12250"), "/resourcePrincipalSessionTokens"};
  net::Request request{.method = "POST",
                       .url = url.str(),
                       .body = Json::object({{"podKey", session.public_pem()}}).dump(),
                       .tls = std::make_shared<net::Tls>(net::Tls{.authority = *authority})};
  request.headers = {{"Authorization", "Bearer " + *account},
                     {"Content-Type", "application/json"},
                     {"opc-request-id", random_token()}};
  const Result<net::Response> reply = co_await endpoints_.fetch(std::move(request));
  // The body is a quoted string, which holds JSON in base64.
  co_return body_of(reply, "the workload identity service, which only enhanced clusters have,")
      .map([](const std::string& quoted) {
        return token_in(base64_decode(Json::parse(quoted).value_or(Json()).text()).value_or(""));
      });
}

}  // namespace plimsoll::oci
