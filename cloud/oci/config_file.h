// Reads the DEFAULT profile of an OCI config file, and its key. No error repeats a passphrase.
#pragma once

#include "cloud/oci/crypto.h"
#include "support/file.h"

namespace plimsoll::oci {

struct Profile {
  Signer signer;
  std::string region;
  std::string token_file;  // If set, the key id comes from this file at each request.
};

// From ~/.oci/config if it exists, or else from OCI_CONFIG_FILE.
Result<Profile> load_profile(const std::string& home, const Environment& environment);

}  // namespace plimsoll::oci
