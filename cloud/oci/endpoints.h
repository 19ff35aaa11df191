// Where OCI's services are and how to reach them: region, overrides, trusted authorities and proxies.
#pragma once

#include <array>

#include "cloud/oci/regions.h"
#include "net/fetch.h"
#include "net/server_clock.h"
#include "support/file.h"

namespace plimsoll::oci {

enum class Service { Compute, Oke, Federation };

class Endpoints {
 public:
  Endpoints(Executor& executor, net::Transport& transport, Environment environment)
      : executor_(executor), transport_(transport), environment_(std::move(environment)) {}

  // Reads the overrides, so that a bad one is reported at start-up.
  Result<> configure();
  Task<> locate(std::string region_name);
  bool is_located() const { return !region_.name.empty(); }

  // The path follows the service's version prefix.
  net::Request request(Service service, std::string method, std::string_view path, std::string body) const;
  Task<Result<net::Response>> fetch(net::Request request) {
    const Time sent = executor_.now();
    Result<net::Response> reply = co_await net::fetch(executor_, transport_, std::move(request));
    if (reply) clock_.note_reply(reply->head.header("date"), sent, executor_.now());
    co_return reply;
  }
  // OCI refuses a signature whose date is five minutes off its own clock.
  Duration clock_lead() const { return clock_.lead(); }
  Time server_time() const { return executor_.now() + clock_lead(); }
  // Every request to the instance metadata service goes through here.
  Task<Result<std::string>> read_metadata(std::string path);

  Executor& executor() const { return executor_; }
  std::string variable(const char* name) const { return environment_(name); }

 private:
  Executor& executor_;
  net::Transport& transport_;
  Environment environment_;
  std::array<std::string, 3> overrides_;  // By Service.
  std::shared_ptr<const net::Tls> tls_;
  Region region_;
  net::ServerClock clock_;
};

// The account's, or else $HOME.
std::string home_directory(const Environment& environment);

}  // namespace plimsoll::oci
