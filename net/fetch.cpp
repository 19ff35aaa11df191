#include "net/fetch.h"

namespace plimsoll::net {
namespace {

class Collector final : public Receiver {
 public:
  Collector(size_t most_bytes, std::function<void(Result<Response>)> finish)
      : most_bytes_(most_bytes), finish_(std::move(finish)) {}

  void on_head(const ResponseHead& head) override { response_.head = head; }
  Result<> on_data(std::string_view bytes) override {
    response_.body += bytes;
    if (response_.body.size() > most_bytes_)
      return fail(ErrorKind::Unknown, "the reply is larger than {} bytes", most_bytes_);
    return {};
  }
  void on_trailer(std::string_view name, std::string_view value) override {
    response_.head.headers.emplace_back(name, value);
  }
  void on_end(Result<> outcome) override {
    finish_(outcome.map([&] { return std::move(response_); }));
  }

 private:
  size_t most_bytes_;
  std::function<void(Result<Response>)> finish_;
  Response response_;
};

}  // namespace

Task<Result<Response>> fetch(Executor& executor, Transport& transport, Request request, size_t most_bytes) {
  Delivery<Result<Response>> delivery(executor);
  const Transport::Transfer transfer =
      transport.start(std::move(request), std::make_shared<Collector>(most_bytes, delivery.sender()));
  co_return co_await delivery.wait();
}

}  // namespace plimsoll::net
