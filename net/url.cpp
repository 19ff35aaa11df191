#include "net/url.h"

#include <arpa/inet.h>
#include <curl/curl.h>

#include <algorithm>
#include <array>
#include <memory>

#include "support/text.h"

namespace plimsoll::net {
namespace {

std::string part_of(CURLU* url, CURLUPart part) {
  char* text = nullptr;
  if (curl_url_get(url, part, &text, CURLU_DEFAULT_PORT) != CURLUE_OK) return {};
  const std::unique_ptr<char, void (*)(void*)> owner(text, curl_free);
  return text;
}

// Four bytes, sixteen, or none if the text is not an address.
std::string address_bytes(const std::string& text) {
  std::array<char, 16> bytes{};
  if (inet_pton(AF_INET, text.c_str(), bytes.data()) == 1) return {bytes.data(), 4};
  if (inet_pton(AF_INET6, text.c_str(), bytes.data()) == 1) return {bytes.data(), 16};
  return {};
}

bool in_network(const std::string& host, std::string_view cidr) {
  const Cut parts = cut(cidr, '/');
  const std::string address = address_bytes(host);
  const std::string network = address_bytes(std::string(parts.before));
  const auto length = static_cast<size_t>(parse_integer(parts.after).value_or(-1));
  if (address.empty() || address.size() != network.size() || length > 8 * address.size()) return false;
  for (size_t bit = 0; bit < length; ++bit) {
    const auto difference = static_cast<unsigned char>(address[bit / 8] ^ network[bit / 8]);
    if ((difference & (0x80U >> (bit % 8))) != 0) return false;
  }
  return true;
}

bool exempts(std::string_view entry, const Url& url) {
  if (entry == "*") return true;
  if (entry.find('/') != std::string_view::npos) return in_network(url.host, entry);
  const size_t colon = entry.rfind(':');
  if (colon != std::string_view::npos && address_bytes(without_brackets(entry)).empty()) {
    if (entry.substr(colon + 1) != url.port) return false;
    entry = entry.substr(0, colon);
  }
  if (const std::string address = address_bytes(without_brackets(entry)); !address.empty()) {
    return address == address_bytes(url.host);
  }
  remove_prefix(entry, "*");
  if (entry.empty()) return false;
  const std::string host = to_lower(url.host);
  if (entry.starts_with('.')) return host.ends_with(entry);
  return host == entry || host.ends_with(fmt::format(".{}", entry));
}

std::string either_case(const Environment& environment, const char* name) {
  const std::string value = environment(name);
  return value.empty() ? environment(to_lower(name).c_str()) : value;
}

}  // namespace

std::string without_brackets(std::string_view host) {
  return std::string(host.starts_with('[') && host.ends_with(']') ? host.substr(1, host.size() - 2) : host);
}

Result<Url> Url::parse(std::string_view text) {
  const std::unique_ptr<CURLU, void (*)(CURLU*)> parsed(curl_url(), curl_url_cleanup);
  const CURLUcode code = curl_url_set(parsed.get(), CURLUPART_URL, std::string(text).c_str(), CURLU_PATH_AS_IS);
  Url url{part_of(parsed.get(), CURLUPART_SCHEME), without_brackets(part_of(parsed.get(), CURLUPART_HOST)),
          part_of(parsed.get(), CURLUPART_PORT), part_of(parsed.get(), CURLUPART_PATH)};
  if (code != CURLUE_OK || (url.scheme != "http" && url.scheme != "https")) {
    return invalid("{} is not a server's URL; write it like https://host:6443",
                   quote(text.substr(text.rfind('@') + 1)));
  }
  if (const std::string zone = part_of(parsed.get(), CURLUPART_ZONEID); !zone.empty()) url.host += "%25" + zone;
  if (const std::string query = part_of(parsed.get(), CURLUPART_QUERY); !query.empty()) url.path += "?" + query;
  return url;
}

std::string Url::authority() const {
  return host.find(':') == std::string::npos ? fmt::format("{}:{}", host, port) : fmt::format("[{}]:{}", host, port);
}

std::string Url::str() const { return fmt::format("{}://{}{}", scheme, authority(), path); }

std::string proxy_for(const Url& url, const Environment& environment) {
  const std::string exemptions = "localhost,127.0.0.0/8,::1," + to_lower(either_case(environment, "NO_PROXY"));
  const auto exempt = [&](std::string_view entry) { return exempts(trim(entry), url); };
  if (std::ranges::any_of(split(exemptions, ','), exempt)) return {};
  return either_case(environment, url.scheme == "https" ? "HTTPS_PROXY" : "HTTP_PROXY");
}

}  // namespace plimsoll::net
