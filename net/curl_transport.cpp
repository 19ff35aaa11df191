#include "net/curl_transport.h"

#include <curl/curl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <map>
#include <mutex>
#include <thread>

#include "net/curl_multi.h"
#include "net/url.h"
#include "support/text.h"

namespace plimsoll::net {
namespace {

using SteadyClock = std::chrono::steady_clock;

class StringList {
 public:
  void add(const std::string& line) { list_.reset(curl_slist_append(list_.release(), line.c_str())); }
  curl_slist* get() const { return list_.get(); }

 private:
  std::unique_ptr<curl_slist, void (*)(curl_slist*)> list_{nullptr, curl_slist_free_all};
};

// Keep-alive probes alone take minutes to notice a peer that has vanished.
int limit_unanswered_time(void* /*context*/, curl_socket_t socket, curlsocktype /*purpose*/) {
  const unsigned milliseconds = 45'000;
  setsockopt(socket, IPPROTO_TCP, TCP_USER_TIMEOUT, &milliseconds, sizeof milliseconds);
  return CURL_SOCKOPT_OK;
}

// One request and its reply.
class Exchange {
 public:
  Exchange(Request request, std::shared_ptr<Receiver> receiver)
      : request_(std::move(request)), receiver_(std::move(receiver)) {}

  CURL* handle() const { return easy_.get(); }
  void abandon() { abandoned_ = true; }
  bool abandoned() const { return abandoned_; }
  SteadyClock::time_point silence_deadline() const { return last_heard_ + request_.silence_limit; }
  void end(Result<> outcome) { receiver_->on_end(std::move(outcome)); }

  Result<> prepare() {
    auto url = Url::parse(request_.url);
    if (!url) return failure_of(url);
    if (auto added = add_headers(); !added) return added;
    if (request_.tls && url->scheme == "https") apply_tls(*request_.tls, *url);
    set(CURLOPT_URL, url->str().c_str());
    set(CURLOPT_HTTPHEADER, headers_.get());
    set(CURLOPT_CUSTOMREQUEST, request_.method.c_str());
    if (!request_.body.empty()) {
      set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request_.body.size()));
      set(CURLOPT_POSTFIELDS, request_.body.data());
    }
    choose_protocol(*url);
    set(CURLOPT_SSLVERSION, long{CURL_SSLVERSION_TLSv1_2});
    set(CURLOPT_PROXY, request_.proxy.c_str());
    set(CURLOPT_NOPROXY, "");
    set(CURLOPT_PATH_AS_IS, 1L);
    set(CURLOPT_TIMEOUT_MS, long{std::chrono::ceil<std::chrono::milliseconds>(request_.timeout).count()});
    set(CURLOPT_CONNECTTIMEOUT, 15L);
    set(CURLOPT_TCP_KEEPALIVE, 1L);
    set(CURLOPT_TCP_KEEPIDLE, 30L);
    set(CURLOPT_TCP_KEEPINTVL, 5L);
    set(CURLOPT_SOCKOPTFUNCTION, limit_unanswered_time);
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_ERRORBUFFER, error_text_.data());
    set(CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    set(CURLOPT_HEADERFUNCTION, receive_header);
    set(CURLOPT_HEADERDATA, this);
    set(CURLOPT_WRITEFUNCTION, receive);
    set(CURLOPT_WRITEDATA, this);
    return {};
  }

  Result<> outcome(CURLcode code) {
    if (!accepted_) return accepted_;
    if (code == CURLE_OK) {
      announce_head();
      return {};
    }
    const bool sent = info<long>(CURLINFO_REQUEST_SIZE) > 0;
    return fail(sent ? ErrorKind::Unknown : ErrorKind::Unreachable, "{}",
                error_text_[0] != '\0' ? error_text_.data() : curl_easy_strerror(code));
  }

 private:
  template <typename T>
  void set(CURLoption option, T value) {
    curl_easy_setopt(handle(), option, value);
  }

  template <typename T>
  T info(CURLINFO what) const {
    T value{};
    curl_easy_getinfo(handle(), what, &value);
    return value;
  }

  void choose_protocol(const Url& url) {
    const bool is_http2 = request_.protocol == Request::Protocol::Http2;
    // libcurl 7.88 fails every second request on a cleartext HTTP/2 connection.
    const bool is_single_use = is_http2 && url.scheme == "http";
    const long http2 = is_single_use ? CURL_HTTP_VERSION_2_PRIOR_KNOWLEDGE : CURL_HTTP_VERSION_2TLS;
    set(CURLOPT_HTTP_VERSION, is_http2 ? http2 : long{CURL_HTTP_VERSION_1_1});
    set(CURLOPT_FRESH_CONNECT, request_.repeatable && !is_single_use ? 0L : 1L);
    set(CURLOPT_FORBID_REUSE, is_single_use ? 1L : 0L);
  }

  Result<> add_headers() {
    for (const auto& [name, value] : request_.headers) {
      const std::string line = fmt::format("{}: {}", name, value);
      if (escape_controls(line) != line) return invalid("header {} holds a control character", quote(name));
      headers_.add(line);
    }
    headers_.add("Expect:");
    return {};
  }

  void set_pem(CURLoption option, const std::string& pem) {
    if (pem.empty()) return;
    curl_blob blob{const_cast<char*>(pem.data()), pem.size(), CURL_BLOB_COPY};
    set(option, &blob);
  }

  void apply_tls(const Tls& tls, Url& url) {
    if (!tls.authority.empty()) {
      // Otherwise the system's roots would be trusted as well.
      set(CURLOPT_CAINFO, nullptr);
      set(CURLOPT_CAPATH, nullptr);
    }
    set_pem(CURLOPT_CAINFO_BLOB, tls.authority);
    set_pem(CURLOPT_SSLCERT_BLOB, tls.certificate);
    set_pem(CURLOPT_SSLKEY_BLOB, tls.key);
    set(CURLOPT_SSL_VERIFYPEER, tls.insecure ? 0L : 1L);
    set(CURLOPT_SSL_VERIFYHOST, tls.insecure ? 0L : 2L);
    if (tls.server_name.empty()) return;
    // libcurl checks the URL's host, so put the name there and steer the connection to the real one.
    connect_to_.add(fmt::format("::{}", url.authority()));
    set(CURLOPT_CONNECT_TO, connect_to_.get());
    headers_.add(fmt::format("Host: {}", url.authority()));
    url.host = tls.server_name;
  }

  void announce_head() {
    if (std::exchange(head_announced_, true)) return;
    ResponseHead head{.status = static_cast<int>(info<long>(CURLINFO_RESPONSE_CODE))};
    if (const char* type = info<char*>(CURLINFO_CONTENT_TYPE)) head.content_type = type;
    for (curl_header* header = nullptr;
         (header = curl_easy_nextheader(handle(), CURLH_HEADER, -1, header)) != nullptr;) {
      head.headers.emplace_back(to_lower(header->name), header->value);
    }
    if (const auto seconds = parse_integer(head.header("retry-after")))
      head.retry_after = std::chrono::seconds(std::clamp<int64_t>(*seconds, 0, 3600));
    receiver_->on_head(head);
  }

  // A quiet watch sends its head and then nothing, so the head cannot wait for the body.
  static size_t receive_header(char* line, size_t /*one*/, size_t size, void* context) {
    auto& self = *static_cast<Exchange*>(context);
    // libcurl keeps every header and trailer, and not every release of it sets a limit.
    constexpr size_t kMaxHeaderBytes = size_t{256} << 10U;
    self.header_bytes_ += size;
    if (self.header_bytes_ > kMaxHeaderBytes) {
      self.accepted_ = fail(ErrorKind::Unknown, "the reply's headers are over the limit of {} bytes", kMaxHeaderBytes);
      return 0;
    }
    if (const Cut field = cut({line, size}, ':'); self.head_announced_ && field.found)
      self.receiver_->on_trailer(to_lower(field.before), trim(field.after));
    if (trim({line, size}).empty() && self.info<long>(CURLINFO_RESPONSE_CODE) >= 200) self.announce_head();
    return size;
  }

  static size_t receive(char* bytes, size_t /*one*/, size_t size, void* context) {
    auto& self = *static_cast<Exchange*>(context);
    if (self.abandoned_) return 0;
    self.announce_head();
    self.accepted_ = self.receiver_->on_data({bytes, size});
    self.last_heard_ = SteadyClock::now();
    return self.accepted_ ? size : 0;
  }

  Request request_;
  std::shared_ptr<Receiver> receiver_;
  StringList headers_;
  StringList connect_to_;
  std::array<char, CURL_ERROR_SIZE> error_text_{};
  std::unique_ptr<CURL, void (*)(CURL*)> easy_{curl_easy_init(), curl_easy_cleanup};
  std::atomic<bool> abandoned_ = false;
  bool head_announced_ = false;
  size_t header_bytes_ = 0;
  Result<> accepted_;
  SteadyClock::time_point last_heard_ = SteadyClock::now();
};

class CurlTransport final : public Transport {
 public:
  CurlTransport() {
    curl_multi_setopt(multi_.get(), CURLMOPT_MAXCONNECTS, 32L);
    // With a connection for each request in flight, a dead connection stalls only one.
    curl_multi_setopt(multi_.get(), CURLMOPT_PIPELINING, long{CURLPIPE_NOTHING});
    thread_ = std::jthread([this](const std::stop_token& stop) { run(stop); });
  }

  Transfer start(Request request, std::shared_ptr<Receiver> receiver) override {
    auto exchange = std::make_shared<Exchange>(std::move(request), std::move(receiver));
    Transfer transfer(nullptr, [this, weak = std::weak_ptr(exchange)](void* /*nothing*/) {
      if (const auto running = weak.lock()) {
        running->abandon();
        multi_.wake();
      }
    });
    {
      const std::scoped_lock lock(mutex_);
      submitted_.push_back(std::move(exchange));
    }
    multi_.wake();
    return transfer;
  }

 private:
  void run(const std::stop_token& stop) {
    const std::stop_callback wake_on_stop(stop, [this] { multi_.wake(); });
    while (!stop.stop_requested()) {
      admit();
      multi_.work(end_silent());
      end_finished();
    }
    while (!active_.empty()) take(active_.begin()->first);
  }

  void admit() {
    std::unique_lock lock(mutex_);
    const auto admitted = std::exchange(submitted_, {});
    lock.unlock();
    for (const auto& exchange : admitted) {
      if (exchange->abandoned()) continue;
      if (auto prepared = exchange->prepare(); !prepared) {
        exchange->end(std::move(prepared));
        continue;
      }
      active_.emplace(exchange->handle(), exchange);
      curl_multi_add_handle(multi_.get(), exchange->handle());
    }
  }

  std::shared_ptr<Exchange> take(CURL* handle) {
    curl_multi_remove_handle(multi_.get(), handle);
    return std::move(active_.extract(handle).mapped());
  }

  void end_finished() {
    int remaining = 0;
    while (const CURLMsg* message = curl_multi_info_read(multi_.get(), &remaining)) {
      Result<> outcome = active_.at(message->easy_handle)->outcome(message->data.result);
      take(message->easy_handle)->end(std::move(outcome));
    }
  }

  // Also drops abandoned exchanges. Returns when the next may fall silent.
  SteadyClock::time_point end_silent() {
    const auto now = SteadyClock::now();
    auto next = now + 1h;
    for (auto it = active_.begin(); it != active_.end();) {
      const Exchange& exchange = *(it++)->second;
      if (exchange.abandoned()) {
        take(exchange.handle());
      } else if (exchange.silence_deadline() <= now) {
        take(exchange.handle())->end(fail(ErrorKind::Unknown, "the connection fell silent"));
      } else {
        next = std::min(next, exchange.silence_deadline());
      }
    }
    return next;
  }

  CurlMulti multi_;
  std::mutex mutex_;
  std::vector<std::shared_ptr<Exchange>> submitted_;
  std::map<CURL*, std::shared_ptr<Exchange>> active_;
  std::jthread thread_;
};

}  // namespace

std::unique_ptr<Transport> make_curl_transport() {
  static const CURLcode kInitialised = curl_global_init(CURL_GLOBAL_DEFAULT);
  if (kInitialised != CURLE_OK) throw std::runtime_error(curl_easy_strerror(kInitialised));
  return std::make_unique<CurlTransport>();
}

}  // namespace plimsoll::net
