#include "test/sim/oci_account.h"

#include <openssl/pem.h>

#include <cstdio>
#include <cstdlib>
#include <map>
#include <memory>

namespace plimsoll::sim {
namespace {

// The smallest key that can sign SHA-256, since every request is signed. Its file has no name to leave behind.
std::string make_key_file() {
  static const std::unique_ptr<FILE, int (*)(FILE*)> kFile(std::tmpfile(), std::fclose);
  const std::unique_ptr<EVP_PKEY, void (*)(EVP_PKEY*)> key(EVP_PKEY_Q_keygen(nullptr, nullptr, "RSA", size_t{512}),
                                                           EVP_PKEY_free);
  const bool written = kFile && key &&
                       PEM_write_PrivateKey(kFile.get(), key.get(), nullptr, nullptr, 0, nullptr, nullptr) == 1 &&
                       std::fflush(kFile.get()) == 0;
  return written ? "/proc/self/fd/" + std::to_string(fileno(kFile.get())) : "";
}

}  // namespace

std::string oci_variable(const char* name) {
  static const std::map<std::string, std::string> kVariables{{"TF_VAR_tenancy_ocid", "ocid1.tenancy.oc1..sim"},
                                                             {"TF_VAR_user_ocid", "ocid1.user.oc1..sim"},
                                                             {"TF_VAR_fingerprint", "00:00"},
                                                             {"TF_VAR_private_key_path", make_key_file()}};
  const auto found = kVariables.find(name);
  return found != kVariables.end() ? found->second : "";
}

}  // namespace plimsoll::sim
