// Decides when the next pass is due. A burst of pending pods is planned together, and an idle cluster is not planned.
#pragma once

#include <algorithm>

#include "support/time.h"

namespace plimsoll {

struct WakeupSettings {
  Duration batch_idle = 200ms;
  Duration batch_max = 2s;
  Duration scan_interval = 10s;
  bool on_change = true;  // Otherwise a change waits until a scan interval after the last pass.
};

class Wakeup {
 public:
  explicit Wakeup(const WakeupSettings& settings) : settings_(settings) {}

  void note_change(Time now) { first_change_ = std::min(first_change_, now); }
  void note_pending_pod(Time now) {
    first_pod_ = std::min(first_pod_, now);
    last_pod_ = now;
  }
  // The deadline is when that pass asked to be run again. A large cluster never stops changing and its passes are dear,
  // so there only a pending pod or that deadline brings the next one soon.
  void note_pass(Time now, Time deadline = kNever, size_t nodes = 0) {
    rest_ = std::min<Duration>(400us * nodes, settings_.batch_max);
    first_change_ = first_pod_ = kNever;
    last_pass_ = now;
    deadline_ = deadline;
  }

  bool has_changes() const { return first_change_ != kNever; }

  Time first_pending_pod() const { return first_pod_; }

  Time due() const {
    if (!settings_.on_change) return std::max(last_pass_ + settings_.scan_interval, std::min(first_change_, deadline_));
    if (first_pod_ != kNever) return std::min(last_pod_ + settings_.batch_idle, first_pod_ + settings_.batch_max);
    if (!has_changes()) return deadline_;
    return std::min(std::max(first_change_ + settings_.batch_idle, last_pass_ + rest_), deadline_);
  }
  // No further change could bring the pass nearer.
  bool cannot_come_sooner(Time now) const {
    return has_changes() && (!settings_.on_change || due() <= now + settings_.batch_idle);
  }

 private:
  WakeupSettings settings_;
  Time first_change_ = kNever;
  Time first_pod_ = kNever;
  Time last_pod_;
  Time last_pass_;
  Time deadline_;
  Duration rest_{};
};

}  // namespace plimsoll
