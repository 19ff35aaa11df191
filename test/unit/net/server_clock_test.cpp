#include "net/server_clock.h"
#include "test/unit/testing.h"

namespace plimsoll {
namespace {

TEST_CASE("a server's clock is known to within a few seconds, and taken for ours when it is that close") {
  const char* date = "Sun, 06 Nov 1994 08:49:37 GMT";
  const Time stamped = parse_time("1994-11-06T08:49:37Z").value_or(Time());
  for (const Duration lead : {Duration(-20min), Duration(-1s), Duration(), Duration(1s), Duration(24h)}) {
    net::ServerClock clock;
    clock.note_reply(date, stamped - lead, stamped - lead + 100ms);
    clock.note_reply("nonsense", Time(), Time());
    // A watch ends long after its header was dated.
    clock.note_reply(date, stamped - lead, stamped - lead + 1h);
    CHECK((std::chrono::abs(lead) <= 1s ? clock.lead() == 0s : std::chrono::abs(clock.lead() - lead) <= 1s));
  }
}

}  // namespace
}  // namespace plimsoll
