// The TLS files, read again for each call, since they are renewed in place. No error holds any part of a key.
#pragma once

#include "cloud/grpc/settings.h"

namespace plimsoll::grpc {

class Certificates {
 public:
  explicit Certificates(TlsFiles files) : files_(std::move(files)) {}

  // Reads the files. A failure names the key of the one at fault.
  Result<> check();
  // Null for cleartext. While a renewal is half done, the last set that was whole.
  Result<std::shared_ptr<const net::Tls>> current();

 private:
  TlsFiles files_;
  std::shared_ptr<const net::Tls> whole_;
  std::string problem_;
};

}  // namespace plimsoll::grpc
