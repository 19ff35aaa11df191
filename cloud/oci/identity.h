// Who signs our requests: a user from the config file, the instance, or the pod's service account.
//
// There is no falling back from one to the next. A token is renewed five minutes before it expires, with a new key.
#pragma once

#include <thread>

#include "cloud/oci/config_file.h"
#include "cloud/oci/endpoints.h"
#include "cloud/oci/settings.h"

namespace plimsoll::oci {

class Identity {
 public:
  Identity(const Settings& settings, Endpoints& endpoints)
      : settings_(settings), endpoints_(endpoints), turns_(endpoints.executor()) {}

  // Reads files and variables, so that a fault in them is reported at start-up.
  Result<> configure();
  // The key and its token as one snapshot. Also finds the region.
  Task<Result<Signer>> signer();
  // After a 401 for a request that this signer signed.
  void distrust(const Signer& refused);

 private:
  Task<Result<>> locate();
  Task<Result<>> renew();
  Task<Result<std::string>> token_for_instance(RsaKey session);
  Task<Result<std::string>> token_for_workload(RsaKey session);

  const Settings& settings_;
  Endpoints& endpoints_;
  Profile profile_;
  std::string tenancy_;
  Time renew_at_;
  Turns turns_;
  std::jthread key_maker_;
};

}  // namespace plimsoll::oci
