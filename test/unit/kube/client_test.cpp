#include "kube/client.h"

#include <deque>

#include "informers/cluster_watch.h"
#include "support/log.h"
#include "test/sim/virtual_time.h"
#include "test/unit/testing.h"

namespace plimsoll::kube {
namespace {

// Answers from a script, and with 200 once that has run out.
struct Harness final : net::Transport {
  struct Step {
    int status;  // Zero for a connection that breaks after the request has left.
    std::optional<Duration> retry_after;
    std::string body = "{}";
  };

  explicit Harness(Access access = {}, RateLimit limit = {})
      : client(std::move(access), limit, {executor, *this, *this}) {}

  Transfer start(net::Request request, std::shared_ptr<net::Receiver> receiver) override {
    sent.emplace_back(timeline.now() - began, std::move(request));
    const Step step = script.empty() ? Step{200} : script.front();
    if (!script.empty()) script.pop_front();
    if (step.status != 0) receiver->on_head({step.status, "application/json", step.retry_after});
    receiver->on_end(step.status != 0 ? receiver->on_data(step.body) : fail(ErrorKind::Unknown, "reset"));
    return nullptr;
  }

  Task<> send_in_task(Request request) { last = co_await client.send(std::move(request)); }
  Result<Json> send(Request request, Duration wait = 20s) {
    scope.spawn(send_in_task(std::move(request)));
    timeline.run_for(wait);
    return last;
  }

  sim::Timeline timeline;
  Time began = timeline.now();
  sim::VirtualExecutor executor{timeline};
  Client client;
  std::deque<Step> script;
  std::vector<std::pair<Duration, net::Request>> sent;
  Result<Json> last;
  Scope scope;
};

TEST_CASE("watches that start late start once, and are waited for") {
  Harness server;
  Cluster cluster;
  const auto reads_of_budgets = [&] {
    return std::ranges::count_if(server.sent, [](const auto& sent) {
      return sent.second.url.find("poddisruptionbudgets?limit") != std::string::npos;
    });
  };
  server.script.assign(100, {200, std::nullopt, R"({"metadata":{"resourceVersion":"1"},"items":[]})"});
  // Only the lists are served, so each watch warns.
  log::set_sink([](log::Severity /*severity*/, std::string_view /*message*/) {});
  ClusterWatch watch(server.client, cluster, [] {});
  server.timeline.run_for(100ms);
  CHECK(watch.health().settled);
  CHECK(reads_of_budgets() == 0);

  watch.start(ClusterKind::Use::ForDraining);
  watch.start(ClusterKind::Use::ForDraining);
  CHECK_FALSE(watch.health().settled);
  server.timeline.run_for(100ms);
  CHECK(watch.health().settled);
  CHECK(watch.knows_budgets());
  CHECK(reads_of_budgets() == 1);
  log::set_sink(nullptr);
}

TEST_CASE("claims are watched from the first sign of devices, and a missing API is noted") {
  for (const bool has_class : {false, true}) {
    Harness server;
    Cluster cluster;
    if (has_class) cluster.devices.classes.put({.name = "gpu"}, {});
    server.script.assign(200, {404});
    log::set_sink([](log::Severity /*severity*/, std::string_view /*message*/) {});
    const ClusterWatch watch(server.client, cluster, [] {});
    server.timeline.run_for(500ms);
    log::set_sink(nullptr);
    const auto is_of_claims = [](const auto& sent) {
      return sent.second.url.find("/resourceclaims") != std::string::npos;
    };
    CHECK(std::ranges::any_of(server.sent, is_of_claims) == has_class);
    CHECK(cluster.devices.unreadable == Symbol("resourceslices.resource.k8s.io"));
  }
}

TEST_CASE("refused credentials are logged once for all watches") {
  Harness server;
  Cluster cluster;
  server.script.assign(200, {401});
  int lines = 0;
  log::set_sink([&](log::Severity /*severity*/, std::string_view /*message*/) { ++lines; });
  const ClusterWatch watch(server.client, cluster, [] {});
  server.timeline.run_for(5s);
  log::set_sink(nullptr);
  CHECK(server.sent.size() > 10);
  CHECK(lines == 1);
}

TEST_CASE("a request is sent again only when that is safe") {
  const std::string over_budget = R"({"kind":"Status","details":{"causes":[{"reason":"DisruptionBudget"}]}})";
  const struct {
    const char* name;
    bool is_write;
    Harness::Step first;
    std::optional<ErrorKind> failure;
  } cases[] = {
      {"a broken read", false, {0}, {}},
      {"a broken write", true, {0}, ErrorKind::Unknown},
      {"a throttled write", true, {429, 3s}, {}},
      {"throttled, with no time given", true, {429}, ErrorKind::Throttled},
      {"a read that the server asks for again", false, {503, 3s}, {}},
      {"a write that the server may have stored", true, {504, 3s}, ErrorKind::Unknown},
      {"an eviction over budget", true, {429, 10s, over_budget}, ErrorKind::OverBudget},
      {"a proxy's page", false, {403, {}, "<html>"}, ErrorKind::Forbidden},
      {"a redirect", false, {302}, ErrorKind::Invalid},
  };
  for (const auto& c : cases) {
    INFO(c.name);
    Harness harness;
    harness.script = {c.first};
    const Result<Json> reply = harness.send(c.is_write ? Request::put("/x", Json::object()) : Request::get("/x"));
    CHECK((reply ? std::nullopt : std::optional(reply.error().kind)) == c.failure);
    CHECK(harness.sent.size() == (c.failure ? 1 : 2));
    if (!c.failure) CHECK(harness.sent.back().first == c.first.retry_after.value_or(1s));
  }
}

TEST_CASE("the rate limit allows a burst, then spaces requests, and events have their own") {
  Harness harness({}, {.per_second = 2, .burst = 2});
  for (int i = 0; i < 4; ++i) harness.send(Request::get("/x"), 0s);
  harness.send(Request::get("/event").in_background());
  std::vector<Duration> times;
  times.reserve(harness.sent.size());
  for (const auto& [time, request] : harness.sent) times.push_back(time);
  CHECK(times == std::vector<Duration>{0s, 0s, 0s, 500ms, 1s});
}

TEST_CASE("a token file is read again after 50 seconds, and an empty one changes nothing") {
  const Scratch scratch;
  Harness harness({.token = "old", .token_file = scratch.write("token", "new")});
  const auto token_after = [&](Duration wait) {
    harness.timeline.run_for(wait);
    harness.send(Request::get("/x"), 0s);
    return harness.sent.back().second.headers.back().second;
  };
  CHECK(token_after(49s) == "Bearer old");
  CHECK(token_after(1s) == "Bearer new");
  scratch.write("token", "");
  CHECK(token_after(50s) == "Bearer new");
}

TEST_CASE("no write leaves while the guard refuses, but reads do") {
  Harness harness;
  harness.client.guard_writes([] { return false; });
  CHECK(failed_with(harness.send(Request::put("/x", Json::object())), ErrorKind::Busy));
  CHECK(harness.send(Request::get("/x")));
  CHECK(harness.sent.size() == 1);
}

}  // namespace
}  // namespace plimsoll::kube
