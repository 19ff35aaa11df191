#include "cloud/grpc/certificates.h"

#include <openssl/err.h>
#include <openssl/pem.h>

#include "support/log.h"
#include "support/text.h"

namespace plimsoll::grpc {
namespace {

template <typename T>
std::shared_ptr<T> parse_pem(const std::string& pem, T* (*read)(BIO*, T**, pem_password_cb*, void*), void (*free)(T*)) {
  const std::unique_ptr<BIO, int (*)(BIO*)> input(BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())), BIO_free);
  std::string passphrase;  // Given one, OpenSSL never asks on the terminal.
  return {read(input.get(), nullptr, nullptr, passphrase.data()), free};
}

Result<> check_contents(const net::Tls& tls, const TlsFiles& files) {
  if (!parse_pem(tls.authority, PEM_read_bio_X509, X509_free))
    return invalid("cacert: {} holds no certificate in PEM", quote(files.authority));
  if (files.certificate.empty()) return {};
  const auto certificate = parse_pem(tls.certificate, PEM_read_bio_X509, X509_free);
  if (!certificate) return invalid("cert: {} holds no certificate in PEM", quote(files.certificate));
  const auto key = parse_pem(tls.key, PEM_read_bio_PrivateKey, EVP_PKEY_free);
  if (!key) return invalid("key: {} holds no private key in PEM, or an encrypted one", quote(files.key));
  if (X509_check_private_key(certificate.get(), key.get()) != 1)
    return invalid("key: {} is not the key of the certificate in {}", quote(files.key), quote(files.certificate));
  return {};
}

}  // namespace

Result<> Certificates::check() {
  constexpr size_t kLargestPem = size_t{1} << 20U;
  if (files_.authority.empty()) return {};
  net::Tls tls;
  for (const auto& [name, path, pem] :
       {std::tuple("cacert", &files_.authority, &tls.authority),
        std::tuple("cert", &files_.certificate, &tls.certificate), std::tuple("key", &files_.key, &tls.key)}) {
    Result<std::string> text = path->empty() ? std::string() : read_file(*path, kLargestPem);
    if (!text) return failure_of(text, name);
    *pem = std::move(*text);
  }
  if (whole_ && whole_->authority == tls.authority && whole_->certificate == tls.certificate && whole_->key == tls.key)
    return {};
  Result<> usable = check_contents(tls, files_);
  ERR_clear_error();
  if (usable) whole_ = std::make_shared<net::Tls>(std::move(tls));
  return usable;
}

Result<std::shared_ptr<const net::Tls>> Certificates::current() {
  const Result<> usable = check();
  if (!usable && !whole_) return fail(ErrorKind::Unreachable, "{}", usable.error().message);
  if (std::exchange(problem_, usable ? "" : usable.error().message).empty() && !usable)
    log::warning("{}; using the earlier certificates meanwhile", problem_);
  return whole_;
}

}  // namespace plimsoll::grpc
