#include "net/listener.h"

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ip/v6_only.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>
#include <list>
#include <thread>

#include "net/url.h"
#include "support/text.h"
#include "support/time.h"

namespace plimsoll::net {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::ip::tcp;
using boost::system::error_code;

constexpr std::pair<const char*, const char*> kHeadersForBrowsers[] = {
    {"Content-Security-Policy",
     "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; "
     "form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"},
    {"Cross-Origin-Resource-Policy", "same-origin"},
    {"Referrer-Policy", "no-referrer"},
    {"X-Content-Type-Options", "nosniff"},
    {"Cache-Control", "no-store"}};

struct Site {
  Routes routes;
  Audience audience;
  std::string host;

  // A stranger's name can be made to resolve to this machine, and an address cannot. The port may be a tunnel's.
  bool is_own_host(std::string_view header, const asio::ip::address& reached) const {
    const size_t colon = header.rfind(':');
    const bool has_port = colon != std::string_view::npos && parse_size(header.substr(colon + 1));
    const std::string name = to_lower(without_brackets(has_port ? header.substr(0, colon) : header));
    const std::string address = reached.to_string();
    return !name.empty() && (name == to_lower(host) || name == "localhost" || name == "127.0.0.1" || name == address ||
                             "::ffff:" + name == address);
  }

  Page answer(const http::request<http::empty_body>& request, const asio::ip::address& reached) const {
    const auto view = [](const auto& text) { return std::string_view(text.data(), text.size()); };
    if (audience == Audience::Browsers) {
      if (request.count(http::field::host) != 1 || !is_own_host(view(request[http::field::host]), reached))
        return {403, "this page is served only under the address that plimsoll ui printed\n"};
      if (request.method() != http::verb::get && request.method() != http::verb::head)
        return {405, "this page is read-only\n"};
    }
    const Cut target = cut(view(request.target()), '?');
    const auto route = routes.find(target.before);
    if (route == routes.end()) return {404, "404 page not found\n"};
    Query query;
    for (const std::string_view pair : split(target.after, '&'))
      query.emplace(cut(pair, '=').before, url_unescape(cut(pair, '=').after));
    return route->second(query);
  }
};

// Answers one request and closes.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(tcp::socket socket, const Site& site) : socket_(std::move(socket)), site_(site) {}

  void start() {
    deadline_.expires_after(10s);
    deadline_.async_wait([weak = weak_from_this()](error_code /*cancelled*/) {
      if (const auto self = weak.lock()) self->close();
    });
    // No route takes a body, so none is read.
    http::async_read_header(socket_, buffer_, parser_, [self = shared_from_this()](error_code error, size_t /*size*/) {
      if (!error) self->answer(self->parser_.get());
    });
  }

  void close() {
    error_code ignored;
    std::ignore = socket_.close(ignored);
  }

 private:
  static constexpr size_t kMaxBuffered = 16384;

  void answer(const http::request<http::empty_body>& request) {
    error_code ignored;
    Page page = site_.answer(request, socket_.local_endpoint(ignored).address());
    if (site_.audience == Audience::Browsers) {
      for (const auto& [name, value] : kHeadersForBrowsers) response_.set(name, value);
    }
    response_.result(page.status);
    response_.keep_alive(false);
    response_.set(http::field::content_type, page.content_type);
    response_.content_length(page.body.size());
    if (request.method() != http::verb::head) response_.body() = std::move(page.body);
    http::async_write(socket_, response_, [self = shared_from_this()](error_code /*error*/, size_t /*size*/) {});
  }

  tcp::socket socket_;
  const Site& site_;
  asio::steady_timer deadline_{socket_.get_executor()};
  boost::beast::flat_buffer buffer_{kMaxBuffered};
  http::request_parser<http::empty_body> parser_;
  http::response<http::string_body> response_;
};

class BeastListener final : public Listener {
 public:
  // Throws if it cannot listen.
  BeastListener(Site site, uint16_t port) : site_(std::move(site)) {
    const tcp::endpoint endpoint = open_socket(site_.host, port);
    is_on_loopback_ = endpoint.address().is_loopback();
    acceptor_.set_option(tcp::acceptor::reuse_address(true));
    acceptor_.bind(endpoint);
    acceptor_.listen();
    port_ = acceptor_.local_endpoint().port();
    accept();
    thread_ = std::jthread([this](const std::stop_token& stop) {
      const std::stop_callback end_on_stop(stop, [this] { context_.stop(); });
      context_.run();
    });
  }

  uint16_t port() const override { return port_; }
  bool is_on_loopback() const override { return is_on_loopback_; }

 private:
  static constexpr size_t kMaxConnections = 64;

  tcp::endpoint open_socket(const std::string& host, uint16_t port) {
    if (error_code no_ipv6; host.empty() && !acceptor_.open(tcp::v6(), no_ipv6)) {
      acceptor_.set_option(asio::ip::v6_only(false));
      return {tcp::v6(), port};
    }
    tcp::endpoint endpoint(tcp::v4(), port);
    if (!host.empty()) endpoint = *tcp::resolver(context_).resolve(host, std::to_string(port)).begin();
    acceptor_.open(endpoint.protocol());
    return endpoint;
  }

  void accept() {
    acceptor_.async_accept([this](error_code error, tcp::socket socket) {
      if (error) {
        // Out of descriptors, most likely; trying again at once would spin.
        pause_.expires_after(100ms);
        pause_.async_wait([this](error_code /*cancelled*/) { accept(); });
        return;
      }
      serve(std::move(socket));
      accept();
    });
  }

  // The oldest connection makes way, so that idle clients cannot lock out a probe.
  void serve(tcp::socket socket) {
    connections_.remove_if([](const auto& connection) { return connection.expired(); });
    if (connections_.size() >= kMaxConnections) {
      connections_.front().lock()->close();
      connections_.pop_front();
    }
    const auto connection = std::make_shared<Connection>(std::move(socket), site_);
    connections_.push_back(connection);
    connection->start();
  }

  Site site_;
  bool is_on_loopback_ = false;
  asio::io_context context_;
  tcp::acceptor acceptor_{context_};
  asio::steady_timer pause_{context_};
  std::list<std::weak_ptr<Connection>> connections_;
  uint16_t port_ = 0;
  std::jthread thread_;
};

}  // namespace

Result<std::unique_ptr<Listener>> Listener::open(std::string_view address, Routes routes, Audience audience) {
  const size_t colon = address.rfind(':');
  const auto port = colon == std::string_view::npos ? std::nullopt : parse_integer(address.substr(colon + 1));
  if (!port || *port < 0 || *port > 65535) {
    return invalid("{} is not an address; write HOST:PORT or :PORT, such as :8085", quote(address));
  }
  Site site{std::move(routes), audience, without_brackets(address.substr(0, colon))};
  try {
    return std::make_unique<BeastListener>(std::move(site), static_cast<uint16_t>(*port));
  } catch (const boost::system::system_error& error) {
    return invalid("cannot listen on {}: {}; choose another address", quote(address), error.code().message());
  }
}

}  // namespace plimsoll::net
