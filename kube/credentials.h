// Keeps one cluster's credentials current, and puts them on requests.
#pragma once

#include <thread>

#include "kube/access.h"
#include "support/waiting.h"

namespace plimsoll::kube {

class Credentials {
 public:
  Credentials(Access access, Executor& executor);

  Task<Result<>> sign(net::Request& request);
  // After a 401: the next request reads the files or runs the plugin again.
  void distrust();
  // When the token says that it ends. Only a JSON Web Token does.
  std::optional<Time> token_expiry() const;

 private:
  void reload_files();
  Task<Result<>> renew_from(const ExecPlugin& plugin);

  Access access_;
  Executor& executor_;
  std::shared_ptr<const net::Tls> tls_;
  Time files_read_;
  Time issued_until_;
  Turns plugin_turns_;
  std::jthread plugin_thread_;
};

}  // namespace plimsoll::kube
