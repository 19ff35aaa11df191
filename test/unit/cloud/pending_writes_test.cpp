#include "cloud/polled/pending_writes.h"

#include "controller/record_codec.h"
#include "test/unit/testing.h"

namespace plimsoll::polled {
namespace {

using enum PendingWrite::Listed;
using enum PendingWrite::Standing;

const Time kSent = Time() + 1000h;
const Time kUntil = kSent + kLongestFlight;

void read_as(PendingWrites& writes, Time at, const Evidence& evidence) {
  follow_reading(writes, at, [&](const PendingWrite& /*write*/) { return evidence; });
}

TEST_CASE("a write counts as made until a later reading shows it, or shows that it was not") {
  PendingWrites writes;
  add_write(writes, {{}, 3, 5, kSent, kUntil});
  read_as(writes, kSent - 1s, {.shows_target = true});
  read_as(writes, kUntil, {});
  CHECK(target_with(writes, 3) == 5);
  CHECK(is_open(writes.at(0)));
  SECTION("shown") {
    read_as(writes, kUntil, {.shows_target = true});
    CHECK(target_with(writes, 4) == 4);
    CHECK(!is_open(writes.at(0)));
  }
  SECTION("never made") {
    read_as(writes, kUntil + 1s, {});
    CHECK(writes.empty());
  }
}

TEST_CASE("an instance that is still listed after its removal is never named again if the cloud had agreed") {
  const Time late = kUntil + kLongestRemoval + 1s;
  enum class Then { Leaving, Pinned, Free };
  const struct {
    const char* name;
    PendingWrite::Standing standing;
    Time read_at;
    Evidence evidence;
    Then want;
  } cases[] = {
      {"unknown, in time", Presumed, kUntil, {}, Then::Leaving},
      {"unknown, with no sign", Presumed, kUntil + 1s, {}, Then::Pinned},
      {"unknown, long ago", Presumed, late, {}, Then::Free},
      {"unknown, and the target fell", Presumed, kUntil + 1s, {.shows_target = true}, Then::Leaving},
      {"accepted", Accepted, late - 1s, {}, Then::Leaving},
      {"accepted, and one too many", Accepted, late, {.has_surplus = true}, Then::Leaving},
      {"accepted, and only its Node is left", Accepted, late - 1s, {true, No, false, true}, Then::Leaving},
      {"accepted, and nothing is left", Accepted, late - 1s, {true, No}, Then::Free},
      {"accepted, and ignored", Accepted, late + 1000h, {}, Then::Pinned},
  };
  for (const auto& c : cases) {
    INFO(c.name);
    PendingWrites writes{{"i", 3, 2, kSent, kUntil, c.standing, true}};
    read_as(writes, c.read_at, c.evidence);
    Instance instance{.id = "i"};
    lay_over(writes, instance);
    CHECK((instance.status == Instance::Status::Leaving) == (c.want == Then::Leaving));
    CHECK(instance.pinned.empty() == (c.want == Then::Free));
  }
}

TEST_CASE("a failed launch that is still listed is named again only if the group has no instance too many") {
  for (const bool has_surplus : {false, true}) {
    PendingWrites writes{{"i", 3, 2, kSent, kUntil, Accepted}};
    read_as(writes, kUntil + 1000h, {.shows_target = true, .has_surplus = has_surplus});
    Instance instance{.id = "i", .status = Instance::Status::Failed};
    lay_over(writes, instance);
    CHECK((instance.status == Instance::Status::Leaving) == has_surplus);
  }
}

TEST_CASE("a successor reads pending writes as they were noted, and looks for itself whether they show") {
  Record record;
  PendingWrites& writes = record.writes["pool"];
  add_write(writes, {"i", 4, 3, kSent, kUntil, Accepted, true});
  read_as(writes, kSent + 1s, {.shows_target = true});
  add_write(writes, {{}, 3, 5, kSent + 2s, kUntil + 2s});
  read_as(writes, kSent + 3s, {.shows_target = true});
  PendingWrites inherited = decode_record(encode_record(record, 0)).value().writes.at("pool");
  CHECK(target_with(inherited, 3) == 5);
  CHECK(target_with(inherited, 5) == 5);
  read_as(inherited, kSent + 4s, {.shows_target = true});
  CHECK(inherited == writes);
}

}  // namespace
}  // namespace plimsoll::polled
