#include <thread>

#include "support/symbol.h"
#include "support/text.h"
#include "support/waiting.h"
#include "support/yaml.h"
#include "test/sim/virtual_time.h"
#include "test/unit/testing.h"

namespace plimsoll {
namespace {

TEST_CASE("durations follow Go's syntax") {
  const std::pair<const char*, std::optional<Duration>> cases[] = {
      {"0", 0s}, {"90s", 90s}, {"1h30m", 90min}, {"1.5h", 90min}, {"-2m", -2min}, {"+.5s", 500ms}, {"7µs", 7us},
      {"", {}},  {"10", {}},   {"1d", {}},       {"1 s", {}},     {"s", {}},      {"1..2s", {}},   {"9999999999h", {}},
  };
  for (const auto& [text, want] : cases) {
    INFO(text);
    const Result<Duration> got = parse_duration(text);
    CHECK((got ? std::optional(*got) : std::nullopt) == want);
  }
}

TEST_CASE("times survive their text form, and Lease times have six digits") {
  const Time time = parse_time("2026-03-01T10:00:00.5+01:00").value_or(Time());
  CHECK(format_time(time) == "2026-03-01T09:00:00Z");
  CHECK(format_micro_time(time) == "2026-03-01T09:00:00.500000Z");
  CHECK_FALSE(parse_time("infinite-future"));
}

TEST_CASE("other people's text stays text") {
  CHECK(url_escape("a/b?c=d&e") == "a%2Fb%3Fc%3Dd%26e");
  CHECK(url_escape("..") == "%2E%2E");
  CHECK(quote("one\nE0101 two") == R"("one\x0aE0101 two")");
  CHECK(shorten("ééééé", 8) == "éé...");
}

TEST_CASE("JSON is written back as it was read") {
  const std::string text = R"({"z":1.50,"a":[true,null,"\u0000\"é"],"big":123456789012345678901234567890})";
  CHECK(Json::parse(text).value().dump() == text);
}

TEST_CASE("asking JSON for the wrong thing gives nothing") {
  const Json json = yaml("{list: [1], word: x}");
  CHECK(json["list"]["key"]["deeper"].is_null());
  CHECK(json["word"].items().empty());
  CHECK_FALSE(json["word"].integer());
}

TEST_CASE("input past a limit is refused") {
  CHECK_MENTIONS(error_of(Json::parse(std::string(100'000, '['))), "nested more than 100");
  CHECK_MENTIONS(error_of(Json::parse(std::string("{}\0x", 4))), "a zero byte");
  CHECK_MENTIONS(error_of(parse_yaml(std::string(kMaxYamlBytes + 1, 'a'))), "over the limit");
  CHECK_FALSE(parse_yaml(std::string(100'000, '[')));
  CHECK_MENTIONS(error_of(parse_yaml("&a [*a]")), "nested too deeply");
  std::string bomb = fmt::format("a0: &a0 {}\n", std::string(100'000, 'x'));
  for (int i = 1; i < 30; ++i) bomb += fmt::format("a{0}: &a{0} [*a{1}, *a{1}]\n", i, i - 1);
  CHECK_MENTIONS(error_of(parse_yaml(bomb)), "too many values");
}

TEST_CASE("YAML scalars, merges and repeated keys") {
  CHECK(yaml("[1, '1', yes, 'yes', y, 010, ~]").dump() == R"([1,"1",true,"yes","y","010",null])");
  CHECK(yaml("{base: &b {x: 1, y: 2}, mine: {<<: *b, y: 3}}")["mine"].dump() == R"({"x":1,"y":3})");
  CHECK_MENTIONS(error_of(parse_yaml("a: 1\na: 2")), "line 2: this key is given twice");
}

// The right-hand sides are what kubectl 1.34 makes of each.
TEST_CASE("a manifest is read as kubectl reads it") {
  const std::tuple<const char*, const char*, size_t> cases[] = {
      {"{k: 1, <<: {k: 2}}", R"({"k":2})", 0},
      {"{<<: {k: 2}, k: 1}", R"({"k":1})", 0},
      {"{<<: [{k: 1}, {k: 2}]}", R"({"k":1})", 0},
      {"{<<: {k: 1, j: 1}, <<: {k: 2}}", R"({"k":2,"j":1})", 0},
      {"{k: 1, k: 2}", R"({"k":2})", 1},
      {"[010, 0x10, 0o10, 0b11, 1_000, +3, 3.0, .5, 1e3, 1., 08, -0, -010]", "[8,16,8,3,1000,3,3,0.5,1000,1,8,0,-8]",
       0},
      {R"([1:30, 2001-01-01, "3", !!str 3, !!int "4", yEs, --1, 0x, 1.2.3])",
       R"(["1:30","2001-01-01","3","3",4,"yEs","--1","0x","1.2.3"])", 0},
  };
  for (const auto& [text, want, repeats] : cases) {
    std::vector<int64_t> repeated;
    CHECK(parse_manifest_yaml(text, 7, repeated).value().dump() == want);
    CHECK(repeated == std::vector<int64_t>(repeats, 7));
  }
}

TEST_CASE("YAML as people save it") {
  for (const char* text : {"a:\r\n  b: 1\r\n", "a:\r  b: 1\r", "\xEF\xBB\xBF# note\na:  \n  b: 1  # note"})
    CHECK(yaml(text).dump() == R"({"a":{"b":1}})");
  CHECK_MENTIONS(error_of(parse_yaml("a:\xC2\xA0x\nb: 1")), "non-breaking space");
  CHECK_MENTIONS(error_of(parse_yaml("a:\n- b:\n\tc: 1")), "tabs");
  CHECK_MENTIONS(error_of(parse_yaml("```yaml\na: 1\n```")), "remove the ```");
}

TEST_CASE("symbols are shared, and freed with their last holder on any thread") {
  const size_t before = Symbol::count();
  {
    const Symbol kept = "shared text";
    const auto churn = [] {
      for (int i = 0; i < 5000; ++i) std::ignore = Symbol(std::to_string(i % 3) + " passing");
    };
    std::jthread other(churn);
    churn();
    other.join();
    CHECK(kept == Symbol("shared text"));
    CHECK(Symbol::count() == before + 1);
  }
  CHECK(Symbol::count() == before);
}

Task<> take_turn(Executor& executor, Turns& turns, std::string& trace, char name) {
  const Turns::Turn turn = co_await turns.take();
  trace += name;
  co_await sleep_for(executor, 1s);
  trace += name;
}

TEST_CASE("tasks take turns, and a stopped one gives up its turn and does nothing more") {
  sim::Timeline timeline;
  sim::VirtualExecutor executor(timeline);
  Turns turns(executor);
  std::string trace;
  Scope doomed;
  Scope scope;
  doomed.spawn(take_turn(executor, turns, trace, 'a'));
  scope.spawn(take_turn(executor, turns, trace, 'b'));
  scope.spawn(take_turn(executor, turns, trace, 'c'));
  doomed.stop();
  timeline.run_for(1min);
  CHECK(trace == "abbcc");
}

}  // namespace
}  // namespace plimsoll
