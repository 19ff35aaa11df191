// RSA keys, certificates and OCI's request signature. No error holds any part of a key.
#pragma once

#include <memory>

#include "net/transport.h"

struct evp_pkey_st;

namespace plimsoll::oci {

class RsaKey {
 public:
  // PKCS#1 or PKCS#8, plain or encrypted.
  static Result<RsaKey> parse(const std::string& pem, const std::string& passphrase);
  // Takes a noticeable time, so not on the loop's thread.
  static Result<RsaKey> generate();

  std::string public_pem() const;
  // PKCS#1 v1.5 over SHA-256.
  std::string sign(std::string_view text) const;

 private:
  std::shared_ptr<evp_pkey_st> key_;
};

struct InstanceCertificate {
  std::string tenancy;
  std::string fingerprint;  // SHA-1, as lower-case hex pairs joined by colons.

  static Result<InstanceCertificate> parse(const std::string& pem);
};

struct Signer {
  std::string key_id;
  RsaKey key;
  bool covers_host = true;  // The federation service wants it left out.

  // Adds the date, the headers that describe a body, and Authorization.
  Result<> sign(net::Request& request, Time now) const;
};

// The base64 between a PEM's BEGIN and END lines, on one line.
std::string pem_body(std::string_view pem);

// 32 hex digits.
std::string random_token();

}  // namespace plimsoll::oci
