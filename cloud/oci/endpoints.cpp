#include "cloud/oci/endpoints.h"

#include <pwd.h>
#include <unistd.h>

#include "cloud/oci/crypto.h"
#include "net/url.h"
#include "support/text.h"

namespace plimsoll::oci {
namespace {

struct ServiceInfo {
  std::string_view host;
  std::string_view version;
  const char* override_variable;
};

constexpr std::array<ServiceInfo, 3> kServices{{{"iaas", "/20160918", "OCI_COMPUTE_ENDPOINT"},
                                                {"containerengine", "/20180222", "OKE_HOST_OVERRIDE"},
                                                {"auth", "/v1", "OCI_SDK_AUTH_CLIENT_REGION_URL"}}};

Json json_or_null(const Result<std::string>& text) { return text.and_then(Json::parse).value_or(Json()); }

}  // namespace

std::string home_directory(const Environment& environment) {
  const passwd* account = getpwuid(getuid());
  return account != nullptr && account->pw_dir[0] != '\0' ? account->pw_dir : environment("HOME");
}

Result<> Endpoints::configure() {
  for (size_t i = 0; i < kServices.size(); ++i) {
    const char* name = kServices.at(i).override_variable;
    const std::string text = variable(name);
    if (text.empty()) continue;
    const Result<net::Url> url = net::Url::parse(text.find("://") == std::string::npos ? "https://" + text : text);
    if (!url) return failure_of(url, name);
    overrides_.at(i) = fmt::format("{}://{}", url->scheme, url->authority());
  }
  const std::string roots = variable("OCI_DEFAULT_CERTS_PATH");
  if (roots.empty()) return {};
  const Result<std::string> pem = read_file(roots, Json::kMaxBytes);
  if (!pem) return failure_of(pem, "OCI_DEFAULT_CERTS_PATH");
  tls_ = std::make_shared<net::Tls>(net::Tls{.authority = *pem});
  return {};
}

Task<> Endpoints::locate(std::string region_name) {
  std::optional<Region> region = Region::known(region_name);
  if (!region) {
    region = Region::described(
        region_name,
        json_or_null(read_file(home_directory(environment_) + "/.oci/regions-config.json", Json::kMaxBytes)));
  }
  if (!region) region = Region::described(region_name, json_or_null(variable("OCI_REGION_METADATA")));
  if (!region) {
    const Result<std::string> info = co_await read_metadata("/instance/regionInfo");
    region = Region::described(region_name, json_or_null(info));
  }
  const std::string domain = variable("OCI_DEFAULT_REALM");
  region_ = region.value_or(Region{to_lower(region_name), domain.empty() ? "oraclecloud.com" : domain});
}

net::Request Endpoints::request(Service service, std::string method, std::string_view path, std::string body) const {
  const ServiceInfo& info = kServices.at(static_cast<size_t>(service));
  const std::string& chosen = overrides_.at(static_cast<size_t>(service));
  // Escaped, so that a strange region cannot name another host.
  const std::string origin = chosen.empty() ? "https://" + url_escape(region_.host_of(info.host)) : chosen;
  net::Request request{.method = std::move(method),
                       .url = fmt::format("{}{}{}", origin, info.version, path),
                       .body = std::move(body),
                       .tls = tls_,
                       .timeout = 60s};
  request.headers = {{"Accept", "application/json"},
                     {"opc-request-id", random_token()},
                     {"User-Agent", std::string(trim("plimsoll " + variable("OCI_SDK_APPEND_USER_AGENT")))}};
  if (const Result<net::Url> url = net::Url::parse(origin)) request.proxy = net::proxy_for(*url, environment_);
  return request;
}

Task<Result<std::string>> Endpoints::read_metadata(std::string path) {
  std::string base = variable("OCI_METADATA_BASE_URL");
  if (base.empty()) base = "http://169.254.169.254/opc/v2";
  while (base.ends_with('/')) base.pop_back();
  net::Request request{.url = base + path, .timeout = 10s};
  request.headers.emplace_back("Authorization", "Bearer Oracle");
  const Result<net::Response> reply = co_await fetch(std::move(request));
  if (reply && reply->ok()) co_return reply->body;
  co_return fail(ErrorKind::Unauthorized, "cannot read {} from the instance metadata: {}", path,
                 reply ? fmt::format("HTTP {}", reply->head.status) : reply.error().message);
}

}  // namespace plimsoll::oci
