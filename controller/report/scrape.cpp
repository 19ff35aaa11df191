#include "controller/report/scrape.h"

#include <sys/resource.h>
#include <unistd.h>
#include <ctime>
#include <filesystem>
#include "controller/report/metrics.h"
#include "support/file.h"
#include "support/text.h"

namespace plimsoll {

namespace {

constexpr Counter kCpuSeconds{{"process_cpu_seconds_total", "CPU time used."}};
constexpr Gauge kResident{{"process_resident_memory_bytes", "Resident memory."}};
constexpr Gauge kVirtual{{"process_virtual_memory_bytes", "Virtual memory."}};
constexpr Gauge kOpenFiles{{"process_open_fds", "Open file descriptors."}};
constexpr Gauge kMaxFiles{{"process_max_fds", "The limit on open file descriptors."}};
constexpr Gauge kStarted{{"process_start_time_seconds", "When the process started, in Unix seconds."}};
constexpr Counter kRequests{
    {"plimsoll_api_requests_total", "Requests to the API servers that have ended. Code 0 means no reply."}};
constexpr Counter kCalls{{"plimsoll_grpc_calls_total", "Calls to the provider's gRPC server that have ended."}};
constexpr Gauge kWatchAge{{"plimsoll_watch_age_seconds", "Time since a watch last brought an event or a bookmark."}};

// What /proc does not tell is left out.
void add_process_series(Metrics& metrics) {
  metrics.add(kCpuSeconds, {}, static_cast<double>(std::clock()) / CLOCKS_PER_SEC);
  if (rlimit limit{}; getrlimit(RLIMIT_NOFILE, &limit) == 0)
    metrics.set(kMaxFiles, static_cast<double>(limit.rlim_cur));

  const std::string memory = read_file("/proc/self/statm", 4096).value_or("");
  if (const std::vector<std::string_view> pages = split(memory, ' '); pages.size() > 1) {
    metrics.set(kVirtual, parse_number(pages[0]).value_or(0) * getpagesize());
    metrics.set(kResident, parse_number(pages[1]).value_or(0) * getpagesize());
  }
  int open_files = 0;
  std::error_code error;
  for (std::filesystem::directory_iterator file("/proc/self/fd", error); file != end(file); file.increment(error))
    ++open_files;
  if (open_files > 0) metrics.set(kOpenFiles, open_files);
}

}  // namespace

std::string render_live_series(const kube::Traffic& traffic, Time started, Time now) {
  Metrics metrics;
  add_process_series(metrics);
  metrics.set(kStarted, to_seconds(started.time_since_epoch()));
  for (const auto& [kind, count] : traffic.requests())
    metrics.add(kRequests, {{"method", kind.first}, {"code", std::to_string(kind.second)}}, static_cast<double>(count));
  for (const auto& [kind, count] : traffic.calls())
    metrics.add(kCalls, {{"method", kind.first}, {"code", kind.second}}, static_cast<double>(count));
  for (const auto& [resource, heard] : traffic.last_heard())
    metrics.set(kWatchAge, std::max(0.0, to_seconds(now - heard)), {{"resource", resource}});
  return metrics.render();
}

}  // namespace plimsoll
