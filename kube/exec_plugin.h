// Gets a credential by running the program that a kubeconfig names.
#pragma once

#include <stop_token>
#include <string>
#include <vector>

#include "support/json.h"
#include "support/time.h"

namespace plimsoll::kube {

struct ExecPlugin {
  std::string api_version;
  std::string command;
  std::vector<std::string> arguments;
  std::vector<std::pair<std::string, std::string>> variables;
  Json cluster;  // Null unless the plugin asks for it.
};

struct IssuedCredential {
  std::string token;
  std::string certificate;
  std::string key;
  Time expires = kNever;
};

// Blocks for up to a minute. No shell is involved, and no error repeats what the plugin printed.
Result<IssuedCredential> run_plugin(const ExecPlugin& plugin, const std::stop_token& stop);

}  // namespace plimsoll::kube
