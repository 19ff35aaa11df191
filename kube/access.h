// How to reach one cluster and who to be there: from a kubeconfig, or from the pod's service account.
#pragma once

#include <optional>
#include <string>

#include "kube/exec_plugin.h"
#include "net/transport.h"
#include "support/file.h"

namespace plimsoll::kube {

constexpr size_t kMaxCredentialBytes = size_t{1} << 20U;

struct Access {
  std::string server;   // With any path prefix, and no trailing slash.
  std::string context;  // Empty for the pod's account.
  std::string ns;       // Where kubectl would look for what is named without a namespace. Empty if none is set.
  std::string proxy;
  net::Tls tls;
  net::Headers headers;  // Impersonation and basic authentication.
  std::string token;
  // These files rotate, so they are read again from time to time.
  std::string token_file;
  std::string authority_file;
  std::string certificate_file;
  std::string key_file;
  std::optional<ExecPlugin> plugin;
};

// With no context given, the file's current one is used. Relative paths in it are relative to the file.
Result<Access> load_kubeconfig(const std::string& path, const Environment& environment,
                               const std::string& context = "");

// As $KUBECONFIG: files that are missing are skipped, and the first file to define a name supplies its whole entry.
Result<Access> load_kubeconfig_list(const std::string& colon_separated, const Environment& environment,
                                    const std::string& context = "");

// In order of name. A file that cannot be read adds none.
std::vector<std::string> list_contexts(const std::string& colon_separated);

Result<Access> load_in_cluster(const Environment& environment);

std::string service_account_directory(const Environment& environment);

// A bearer token from a file, without the surrounding white space.
Result<std::string> read_token(const std::string& path);

}  // namespace plimsoll::kube
