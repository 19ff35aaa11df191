#include "kube/credentials.h"

#include <algorithm>

#include "support/text.h"

namespace plimsoll::kube {
namespace {

constexpr Duration kFileLifetime = 50s;
// A credential that expires on its way to the server would fail the request.
constexpr Duration kExpiryLeeway = 10s;

// A file in mid-rotation may be missing or empty; the previous content then stays.
void reload(const std::string& path, std::string& content) {
  if (path.empty()) return;
  if (auto fresh = read_file(path, kMaxCredentialBytes); fresh && !fresh->empty()) content = std::move(*fresh);
}

}  // namespace

Credentials::Credentials(Access access, Executor& executor)
    : access_(std::move(access)),
      executor_(executor),
      tls_(std::make_shared<net::Tls>(access_.tls)),
      files_read_(executor.now()),
      plugin_turns_(executor) {}

Task<Result<>> Credentials::sign(net::Request& request) {
  if (executor_.now() - files_read_ >= kFileLifetime) reload_files();
  if (access_.plugin) {
    const Result<> renewed = co_await renew_from(*access_.plugin);
    if (!renewed) co_return renewed;
  }
  request.tls = tls_;
  request.proxy = access_.proxy;
  request.headers.insert(request.headers.end(), access_.headers.begin(), access_.headers.end());
  if (!access_.token.empty()) request.headers.emplace_back("Authorization", "Bearer " + access_.token);
  co_return Result<>();
}

void Credentials::distrust() { files_read_ = issued_until_ = Time(); }

std::optional<Time> Credentials::token_expiry() const {
  std::string claims(cut(cut(access_.token, '.').after, '.').before);
  std::ranges::replace(claims, '-', '+');
  std::ranges::replace(claims, '_', '/');
  const auto seconds = Json::parse(base64_decode(claims).value_or("")).value_or(Json())["exp"].integer();
  if (!seconds || !std::in_range<uint32_t>(*seconds)) return std::nullopt;
  return Time() + std::chrono::seconds(*seconds);
}

void Credentials::reload_files() {
  files_read_ = executor_.now();
  if (!access_.token_file.empty()) access_.token = read_token(access_.token_file).value_or(access_.token);
  reload(access_.authority_file, access_.tls.authority);
  reload(access_.certificate_file, access_.tls.certificate);
  reload(access_.key_file, access_.tls.key);
  tls_ = std::make_shared<net::Tls>(access_.tls);
}

Task<Result<>> Credentials::renew_from(const ExecPlugin& plugin) {
  const Turns::Turn turn = co_await plugin_turns_.take();
  if (executor_.now() + kExpiryLeeway < issued_until_) co_return Result<>();

  Delivery<Result<IssuedCredential>> delivery(executor_);
  plugin_thread_ =
      std::jthread([plugin, send = delivery.sender()](const std::stop_token& stop) { send(run_plugin(plugin, stop)); });
  Result<IssuedCredential> issued = co_await delivery.wait();
  if (!issued) co_return failure_of(issued);
  issued_until_ = issued->expires;
  access_.token = std::move(issued->token);
  access_.tls.certificate = std::move(issued->certificate);
  access_.tls.key = std::move(issued->key);
  tls_ = std::make_shared<net::Tls>(access_.tls);
  co_return Result<>();
}

}  // namespace plimsoll::kube
