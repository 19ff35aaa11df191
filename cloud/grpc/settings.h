// The --cloud-config file of the external gRPC provider, as Cluster Autoscaler reads it.
#pragma once

#include "cloud/descriptor.h"

namespace plimsoll::grpc {

// Paths. With no authority the calls are in cleartext.
struct TlsFiles {
  std::string authority;
  std::string certificate;
  std::string key;
};

struct Settings {
  std::string authority;  // HOST:PORT, as in a URL.
  TlsFiles tls;
  Duration timeout = 5s;  // Of each call.
  Duration scan_interval = 10s;
  GroupOptions defaults;
};

// Keys that it does not know are appended to `warnings`.
Result<Settings> parse_settings(std::string_view text, std::vector<std::string>& warnings);
Result<Settings> make_settings(const ProviderOptions& options);

}  // namespace plimsoll::grpc
