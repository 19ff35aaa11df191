#include <future>

#include "cmd/answers.h"
#include "cmd/sources.h"
#include "inspect/ui/page_files.h"
#include "inspect/ui/page_source.h"

namespace plimsoll {
namespace {

// The listener's thread waits while the loop, which owns the snapshot, answers.
net::Handler on_loop(net::EventLoop& loop, net::Handler handler) {
  return [&loop, handler = std::move(handler)](const net::Query& query) {
    const auto task = std::make_shared<std::packaged_task<net::Page()>>([handler, query] { return handler(query); });
    std::future<net::Page> page = task->get_future();
    loop.post([task] { (*task)(); });
    return page.wait_for(8s) == std::future_status::ready ? page.get() : net::Page{503, "it is busy; try again\n"};
  };
}

Result<int> serve_page(const std::string& address, PageSource& source, net::EventLoop& loop) {
  net::Routes routes = source.routes();
  for (auto& [path, handler] : routes) handler = on_loop(loop, std::move(handler));
  for (const PageFile& file : page_files()) {
    routes[file.name == "index.html" ? "/" : fmt::format("/{}", file.name)] = [file](const net::Query& /*query*/) {
      return net::Page{200, std::string(file.content), std::string(file.content_type())};
    };
  }
  auto listener = net::Listener::open(address, std::move(routes), net::Audience::Browsers);
  if (!listener) return failure_of(listener, "--address");
  if (!(*listener)->is_on_loopback())
    log::warning("the page has no sign-in, so whoever can reach {} sees what this account sees", address);
  const std::string host = address.substr(0, address.rfind(':'));
  // The loop goes on meanwhile, since the listener may be waiting for it.
  std::jthread closing;
  loop.on_termination([&] {
    closing = std::jthread([&] {
      listener->reset();
      loop.stop();
    });
  });
  fmt::print("The page is at http://{}:{}/\n", host.empty() ? "localhost" : host, (*listener)->port());
  std::fflush(stdout);
  loop.restart();
  loop.run();
  return 0;
}

}  // namespace

Result<int> run_ui(const QuestionOptions& options) {
  std::optional<Visit> visit;
  if (options.reads_cluster()) {
    Result<Visit> visited = visit_cluster(options);
    if (!visited) return failure_of(visited);
    visit = std::move(*visited);
  }
  if (visit && options.files.empty()) {
    return LiveCluster::read(*visit).and_then([&](const std::unique_ptr<LiveCluster>& live) {
      PageSource source(*live->snapshot, *live->reader, live->connection->workload);
      return serve_page(options.address, source, *live->connection->loop);
    });
  }
  return load_snapshot(visit ? visit->options : options, visit ? &*visit : nullptr)
      .and_then([&](const std::unique_ptr<Snapshot>& snapshot) {
        PageSource source(*snapshot);
        return serve_page(options.address, source, *net::EventLoop::make());
      });
}

}  // namespace plimsoll
