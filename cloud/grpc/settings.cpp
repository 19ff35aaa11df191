#include "cloud/grpc/settings.h"

#include <algorithm>

#include "cloud/grpc/certificates.h"
#include "net/url.h"
#include "support/log.h"
#include "support/text.h"
#include "support/yaml.h"

namespace plimsoll::grpc {
namespace {

Result<std::string> parse_address(std::string_view text) {
  const size_t colon = text.rfind(':');
  const std::string_view host = text.substr(0, colon);
  const int port = colon == std::string_view::npos ? 0 : parse_size(text.substr(colon + 1)).value_or(0);
  // An empty host is this one, as in Go.
  std::string authority = fmt::format("{}:{}", host.empty() ? "localhost" : host, port);
  if (const size_t zone = authority.find('%'); zone != std::string::npos) authority.insert(zone + 1, "25");
  if (port > 0 && host.find_first_of("/@?# ") == std::string_view::npos && net::Url::parse("http://" + authority))
    return authority;
  return invalid("address: {} is not HOST:PORT; write it with no scheme, as in localhost:8086 or \"[::1]:8086\"",
                 quote(text.substr(text.rfind('@') + 1)));
}

Result<Duration> parse_timeout(std::string_view text) {
  const Result<Duration> timeout = parse_duration(text);
  if (timeout && *timeout >= 1ms && *timeout <= 1h) return *timeout;
  return invalid("grpc_timeout: {} is not a duration from 1ms to 1h; write it like 5s", quote(text));
}

Result<> check_tls(const TlsFiles& files) {
  for (const std::string* path : {&files.authority, &files.certificate, &files.key}) {
    if (path->find("-----BEGIN") != std::string::npos)
      return invalid("cacert, cert and key name files, and one of them holds PEM text; write the path of its file");
  }
  if (files.certificate.empty() && !files.key.empty())
    return invalid("cert is missing, and key is set; give both for mutual TLS, or neither");
  if (!files.certificate.empty() && (files.key.empty() || files.authority.empty()))
    return invalid("{} is missing; with cert, both key and cacert are needed", files.key.empty() ? "key" : "cacert");
  return {};
}

}  // namespace

Result<Settings> parse_settings(std::string_view text, std::vector<std::string>& warnings) {
  const Result<Json> document = parse_yaml(text);
  if (!document) return failure_of(document);
  if (!document->is_object() && !document->is_null())
    return invalid("it is not a YAML mapping; write lines such as address: localhost:8086");
  Settings settings;
  std::string address;
  std::string timeout;
  const std::map<std::string, std::string*> keys{{"address", &address},
                                                 {"cacert", &settings.tls.authority},
                                                 {"cert", &settings.tls.certificate},
                                                 {"grpc_timeout", &timeout},
                                                 {"key", &settings.tls.key}};
  for (const auto& [key, value] : document->members()) {
    const auto known = keys.find(to_lower(key));  // Go's decoder ignores case.
    if (known == keys.end()) {
      warnings.push_back(
          fmt::format("ignoring {}; the keys are address, cacert, cert, key and grpc_timeout", quote(key)));
    } else if (value.is_null() || value.is_string() || value.is_number()) {
      *known->second = trim(value.text());
    } else {
      return invalid("{} is not a string; put its value in quotes", known->first);
    }
  }
  if (address.empty()) return invalid("address is missing; write a line such as address: localhost:8086");
  const Result<std::string> authority = parse_address(address);
  if (!authority) return failure_of(authority);
  settings.authority = *authority;
  const Result<Duration> deadline = timeout.empty() ? settings.timeout : parse_timeout(timeout);
  if (!deadline) return failure_of(deadline);
  settings.timeout = *deadline;
  return check_tls(settings.tls).map([&] { return settings; });
}

Result<Settings> make_settings(const ProviderOptions& options) {
  constexpr size_t kLargestFile = size_t{64} << 10U;
  if (options.cloud_config.empty())
    return invalid("--cloud-provider=externalgrpc needs --cloud-config, a file with the server's address");
  if (!options.nodes.empty() || !options.auto_discovery.empty())
    log::warning("ignoring --nodes and --node-group-auto-discovery: the gRPC server lists the groups; give them to it");
  const Result<std::string> text = read_file(options.cloud_config, kLargestFile);
  if (!text) return failure_of(text, "--cloud-config");
  const std::string context = "--cloud-config " + quote(options.cloud_config);
  std::vector<std::string> warnings;
  Result<Settings> settings = parse_settings(*text, warnings);
  for (const std::string& warning : warnings) log::warning("{}: {}", context, warning);
  if (!settings) return failure_of(settings, context);
  if (const Result<> usable = Certificates(settings->tls).check(); !usable) return failure_of(usable, context);
  settings->scan_interval = std::max<Duration>(options.scan_interval, 100ms);
  settings->defaults = options.group_defaults;
  return settings;
}

}  // namespace plimsoll::grpc
