#include "cloud/oci/crypto.h"

#include <absl/time/time.h>
#include <fmt/format.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/rand.h>
#include <openssl/sha.h>

#include <array>

#include "net/url.h"
#include "support/text.h"

namespace plimsoll::oci {
namespace {

using Bio = std::unique_ptr<BIO, int (*)(BIO*)>;

Bio reading(const std::string& text) { return {BIO_new_mem_buf(text.data(), static_cast<int>(text.size())), BIO_free}; }
const unsigned char* bytes_of(std::string_view text) { return reinterpret_cast<const unsigned char*>(text.data()); }

std::string sha256(std::string_view text) {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  SHA256(bytes_of(text), text.size(), reinterpret_cast<unsigned char*>(digest.data()));
  return digest;
}

}  // namespace

Result<RsaKey> RsaKey::parse(const std::string& pem, const std::string& passphrase) {
  // Always given a passphrase, even an empty one, OpenSSL never asks for one on the terminal.
  std::string secret = passphrase;
  RsaKey parsed;
  parsed.key_.reset(PEM_read_bio_PrivateKey(reading(pem).get(), nullptr, nullptr, secret.data()), EVP_PKEY_free);
  ERR_clear_error();
  if (parsed.key_ && EVP_PKEY_is_a(parsed.key_.get(), "RSA") == 1) return parsed;
  if (pem.find("ENCRYPTED") != std::string::npos && !parsed.key_)
    return invalid("the key is encrypted, and pass_phrase is {}", passphrase.empty() ? "missing" : "wrong");
  return invalid("it is not an RSA private key in PEM");
}

Result<RsaKey> RsaKey::generate() {
  RsaKey made;
  made.key_.reset(EVP_PKEY_Q_keygen(nullptr, nullptr, "RSA", size_t{2048}), EVP_PKEY_free);
  if (!made.key_) return fail(ErrorKind::Unauthorized, "cannot generate an RSA key");
  return made;
}

std::string RsaKey::public_pem() const {
  const Bio output(BIO_new(BIO_s_mem()), BIO_free);
  PEM_write_bio_PUBKEY(output.get(), key_.get());
  std::string pem(BIO_ctrl_pending(output.get()), '\0');
  BIO_read(output.get(), pem.data(), static_cast<int>(pem.size()));
  return pem;
}

std::string RsaKey::sign(std::string_view text) const {
  const std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)> context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  auto size = static_cast<size_t>(EVP_PKEY_get_size(key_.get()));
  std::string signature(size, '\0');
  const bool made = EVP_DigestSignInit(context.get(), nullptr, EVP_sha256(), nullptr, key_.get()) == 1 &&
                    EVP_DigestSign(context.get(), reinterpret_cast<unsigned char*>(signature.data()), &size,
                                   bytes_of(text), text.size()) == 1;
  return signature.substr(0, made ? size : 0);
}

Result<InstanceCertificate> InstanceCertificate::parse(const std::string& pem) {
  const std::unique_ptr<X509, void (*)(X509*)> certificate(
      PEM_read_bio_X509(reading(pem).get(), nullptr, nullptr, nullptr), X509_free);
  ERR_clear_error();
  if (!certificate) return invalid("the instance's certificate is not PEM");
  InstanceCertificate parsed;
  const X509_NAME* subject = X509_get_subject_name(certificate.get());
  for (int i = 0; i < X509_NAME_entry_count(subject); ++i) {
    const ASN1_STRING* data = X509_NAME_ENTRY_get_data(X509_NAME_get_entry(subject, i));
    std::string_view value(reinterpret_cast<const char*>(ASN1_STRING_get0_data(data)),
                           static_cast<size_t>(ASN1_STRING_length(data)));
    if (remove_prefix(value, "opc-tenant:")) parsed.tenancy = value;
  }
  if (parsed.tenancy.empty()) return invalid("the instance's certificate names no opc-tenant");
  std::array<unsigned char, SHA_DIGEST_LENGTH> digest{};
  X509_digest(certificate.get(), EVP_sha1(), digest.data(), nullptr);
  parsed.fingerprint = fmt::format("{:02x}", fmt::join(digest, ":"));
  return parsed;
}

Result<> Signer::sign(net::Request& request, Time now) const {
  const Result<net::Url> url = net::Url::parse(request.url);
  if (!url) return failure_of(url);
  if (cut(key_id, '"').found)
    return invalid("the key id holds a quotation mark; write tenancy, user and fingerprint without quotes");
  net::Headers covered{{"date", absl::FormatTime("%a, %d %b %Y %H:%M:%S GMT", absl::FromUnixSeconds(unix_seconds(now)),
                                                 absl::UTCTimeZone())},
                       {"(request-target)", fmt::format("{} {}", to_lower(request.method), url->path)}};
  const bool usual_port = url->port == (url->scheme == "https" ? "443" : "80");
  const std::string authority = url->authority();
  if (covers_host) covered.emplace_back("host", usual_port ? authority.substr(0, authority.rfind(':')) : authority);
  if (request.method != "GET" && request.method != "DELETE") {
    covered.insert(covered.end(), {{"content-length", std::to_string(request.body.size())},
                                   {"content-type", "application/json"},
                                   {"x-content-sha256", base64_encode(sha256(request.body))}});
  }
  std::vector<std::string> names;
  std::vector<std::string> lines;
  for (const auto& [name, value] : covered) {
    names.push_back(name);
    lines.push_back(fmt::format("{}: {}", name, value));
    if (!name.starts_with('(')) request.headers.emplace_back(name, value);
  }
  request.headers.emplace_back(
      "Authorization",
      fmt::format(R"(Signature version="1",headers="{}",keyId="{}",algorithm="rsa-sha256",signature="{}")",
                  join(names, " "), key_id, base64_encode(key.sign(join(lines, "\n")))));
  return {};
}

std::string pem_body(std::string_view pem) {
  std::string body;
  for (const std::string_view line : split(pem, '\n')) {
    if (!line.starts_with("-----")) body += trim(line);
  }
  return body;
}

std::string random_token() {
  std::array<unsigned char, 16> bytes{};
  RAND_bytes(bytes.data(), static_cast<int>(bytes.size()));
  return fmt::format("{:02x}", fmt::join(bytes, ""));
}

}  // namespace plimsoll::oci
