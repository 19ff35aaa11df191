// What all parts of one run share.
#pragma once

#include <fmt/format.h>

#include "test/sim/api_server.h"
#include "test/sim/coverage.h"
#include "test/sim/world.h"

namespace plimsoll::sim {

struct Weather {
  // The longest that a cache can be stale without its informer knowing.
  static constexpr Duration kLongestLag = 20s;

  bool stormy = true;
  double fault_rate = 0;  // For each request. Writes of the target get several times as many.
};

struct Stage {
  Stage(uint64_t seed, World world, Loads loads, bool verbose)
      : timeline(seed), world(world), loads(loads), verbose(verbose) {}

  Timeline timeline;
  World world;
  Loads loads;
  bool verbose;
  Weather weather;
  ApiServer server{timeline};
  // Answers for every host but the API server.
  std::function<Reply(const Call&)> cloud = [](const Call& /*call*/) { return cloud_refusal(404, "NotFound"); };
  Coverage coverage{};
  std::vector<std::string> violations;

  Time now() const { return timeline.now(); }
  void count(Seen what) { ++coverage.at(static_cast<size_t>(what)); }

  template <typename... Args>
  void say(fmt::format_string<Args...> format, Args&&... args) const {
    if (verbose) fmt::print("{} {}\n", format_micro_time(now()), fmt::format(format, std::forward<Args>(args)...));
  }

  template <typename... Args>
  void violation(fmt::format_string<Args...> format, Args&&... args) {
    const std::string text = fmt::format(format, std::forward<Args>(args)...);
    say("VIOLATION: {}", text);
    violations.push_back(format_time(now()) + " " + text);
  }

  // Empty if there are none.
  std::string any_of(const std::vector<std::string>& names) {
    return names.empty() ? "" : names.at(static_cast<size_t>(timeline.between(0, static_cast<int>(names.size()) - 1)));
  }
};

}  // namespace plimsoll::sim
