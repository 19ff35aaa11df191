#include "net/fetch.h"

#include "support/json.h"

namespace plimsoll::net {
namespace {

class Collector final : public Receiver {
 public:
  explicit Collector(std::function<void(Result<Response>)> finish) : finish_(std::move(finish)) {}

  void on_head(const ResponseHead& head) override { response_.head = head; }
  Result<> on_data(std::string_view bytes) override {
    response_.body += bytes;
    if (response_.body.size() > Json::kMaxBytes)
      return fail(ErrorKind::Unknown, "the reply is larger than {} bytes", Json::kMaxBytes);
    return {};
  }
  void on_end(Result<> outcome) override {
    finish_(outcome.map([&] { return std::move(response_); }));
  }

 private:
  std::function<void(Result<Response>)> finish_;
  Response response_;
};

}  // namespace

Task<Result<Response>> fetch(Executor& executor, Transport& transport, Request request) {
  Delivery<Result<Response>> delivery(executor);
  const Transport::Transfer transfer =
      transport.start(std::move(request), std::make_shared<Collector>(delivery.sender()));
  co_return co_await delivery.wait();
}

}  // namespace plimsoll::net
