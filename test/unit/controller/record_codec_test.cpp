#include "controller/record_codec.h"
#include "test/unit/testing.h"

namespace plimsoll {
namespace {

// Every later release must read this text.
constexpr std::string_view kVersion1 =
    R"({"groups":{"g":{"specVersion":"ff","hintsVersion":"a","outdatedThrough":"2026-01-01T00:00:00.000000Z",)"
    R"("promised":{"labels":["a"]},"withdrawn":{"taints":["b"]},"node":{"labels":{"zone":"a"},)"
    R"("taints":[{"key":"k","value":"v","effect":"NoSchedule"}],"capacity":{"cpu":4000},"allocatable":{"cpu":3900},)"
    R"("features":["F"],"attachLimits":{"disk":25},"daemons":{"ns/agent":{"generation":2,"requests":{"cpu":100}}},)"
    R"("otherLoad":{"pods":1}},"backOff":{"failed":"2026-01-02T00:00:00.000000Z","length":"5m","code":"timeout","message":"m"},)"
    R"("blamedThrough":"2026-01-03T00:00:00.000000Z","unfilledSince":"2026-01-04T00:00:00.000000Z","unfilledTarget":3,)"
    R"("lastGrown":"2026-01-05T00:00:00.000000Z","purchaseRank":1,"lastShrunk":"2026-01-06T00:00:00.000000Z",)"
    R"("lastFailedRemoval":"2026-01-07T00:00:00.000000Z","failedRemovals":2,"missingSince":"2026-01-08T00:00:00.000000Z"}},)"
    R"("nodes":{"n":{"unneededSince":"2026-01-09T00:00:00.000000Z","retryAfter":"2026-01-10T00:00:00.000000Z","failure":"f"}},)"
    R"("pods":{"p":{"misses":2,"heldUntil":"2026-01-11T00:00:00.000000Z"}},"version":1})";

TEST_CASE("a record of version 1 opens whole") {
  const Record record = decode_record(kVersion1).value();
  CHECK(record.groups.at("g").sample.value_or(NodeSample()).allocatable.cpu() == 3900);
  CHECK(encode_record(record, SIZE_MAX) == kVersion1);
  const Record trimmed = decode_record(encode_record(record, kVersion1.size() - 1)).value();
  CHECK((trimmed.pods.empty() && trimmed.groups == record.groups));
}

TEST_CASE("a later record is told apart from a broken one") {
  CHECK(failed_with(decode_record(R"({"version":2})"), ErrorKind::Conflict));
  CHECK(failed_with(decode_record("{"), ErrorKind::Invalid));
}

}  // namespace
}  // namespace plimsoll
