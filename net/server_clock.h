// How far a server's clock is ahead of ours, from the Date headers of its replies.
//
// A reply was dated at some time between the request's leaving and the reply's end, which bounds the lead on both
// sides. The estimate moves only when it lies well outside those bounds, so it stays at zero among clocks that are set
// right.
#pragma once

#include <algorithm>

#include "support/time.h"

namespace plimsoll::net {

class ServerClock {
 public:
  Duration lead() const { return lead_; }

  void note_reply(std::string_view date_header, Time sent, Time ended) {
    constexpr Duration kTolerance = 2s;
    const std::optional<Time> date = parse_http_date(date_header);
    if (!date) return;
    const Duration bounded = std::clamp<Duration>(lead_, *date - ended, *date + 1s - sent);
    if (std::chrono::abs(bounded - lead_) > kTolerance) lead_ = bounded;
  }

 private:
  Duration lead_{};
};

}  // namespace plimsoll::net
