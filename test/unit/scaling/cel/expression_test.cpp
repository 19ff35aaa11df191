#include "scaling/cel/expression.h"

#include "test/unit/testing.h"

namespace plimsoll::cel {
namespace {

struct SampleGpu {
  using enum Attribute::Type;
  std::vector<Attribute> attributes = {{"gpu.io", "model", String, 0, "Tesla T4"},
                                       {"gpu.io", "cores", Int, 9},
                                       {"gpu.io", "ecc", Bool, 1},
                                       {"gpu.io", "firmware", Version, 0, "1.2.3-rc.2+b7"},
                                       {"gpu.io", "lanes", Unknown},
                                       {"pci.io", "root", String, 0, "0000:00"}};
  std::vector<Capacity> capacities = {{"gpu.io", "memory", Quantity::parse("16Gi").value()}};

  DeviceView view() const { return {"gpu.io", attributes, capacities}; }
};

// In the tables @ stands for the driver's attributes, and # for its capacities.
Result<Expression> parse_shorthand(std::string_view shorthand) {
  std::string text;
  for (const char c : shorthand) {
    if (c != '@' && c != '#') text += c;
    if (c == '@') text += "device.attributes['gpu.io']";
    if (c == '#') text += "device.capacity['gpu.io']";
  }
  return Expression::parse(text);
}

std::string selector_outcome(std::string_view shorthand) {
  const Result<Expression> expression = parse_shorthand(shorthand);
  if (!expression) return "refused: " + expression.error().message;
  const Result<bool> matches = expression->matches(SampleGpu().view());
  return matches ? fmt::format("{}", *matches) : "failed: " + matches.error().message;
}

std::string repeated_text(std::string_view text, int count) {
  std::string all;
  for (int i = 0; i < count; ++i) all += text;
  return all;
}

TEST_CASE("a selector is true, and its negation false") {
  for (const std::string_view text : {
           "device.driver == \"gpu.io\" && !device.allowMultipleAllocations",
           "@.model == 'Tesla T4' // why\n && @['cores'] == 9 && @.ecc",
           R"('\x41\101\u0041\U00000041\n' == "AAAA\012" && r'\d' == '\\d' && '''a'b''' == "a'b")",
           R"(size('\u00e9\u20ac\U0001F600') == 3 && '\u00e9\u20ac\U0001F600' == 'é€😀')",
           "@.cores == 9.0 && @.cores < 9.5 && @.cores > .5e1 && @.cores != '9' && @.cores != null",
           "@.cores >= 9 && @.cores <= 0x9 && 'a' < 'b' && false < true",
           "1 + 2 * 3 - 4 == 3 && -7 / 2 == -3 && -7 % 2 == -1 && -@.cores == 0 - 9 && 7 - 2 - 1 == 4",
           "-9223372036854775808 < 0 && --1 == 1 && !!true",
           "true || false && false",
           "@.absent || true",
           "!(@.absent && false) && !(false && @.absent)",
           "(false ? @.absent : true ? 1 : 2) == 1",
           "has(@.model) && !has(@.absent) && has(#.memory) && has(@.lanes)",
           "has(device.attributes.x) && !('x' in device.attributes) && size(device.attributes['x']) == 0",
           "'pci.io' in device.attributes && 'cores' in @ && device.attributes.size() == 2",
           "@.?absent.orValue(1) == 1 && @.?cores.orValue(@.absent) == 9 && @[?'ecc'].orValue(false)",
           "device.attributes[?'x'].y.orValue(true) && [1][?1].orValue(2) == 2",
           "@.cores in [8, 9,] && !(@.cores in []) && [1, 2][1] == 2 && [1] + [2] == [1, 2] && [1] != [2]",
           "cel.bind(g, @, cel.bind(g, g.cores, g == 9) && g.ecc) && cel.bind(unused, @.absent, true)",
           "[0, 1].exists(n, 1 / n == 1) && ![0, 2].all(n, 1 / n == 1) && [].all(n, false)",
           "device.attributes.exists(d, device.attributes[d].all(id, id == 'root'))",
           "@.model.lowerAscii() == 'tesla t4' && @.model.upperAscii() + '!' == 'TESLA T4!'",
           "@.model.startsWith('Tes') && @.model.endsWith('T4') && @.model.contains('a T')",
           "@.model.matches('T[0-9]') && !@.model.matches('^T4') && matches('a', 'b|' + 'a')",
           "#.memory == quantity('16384Mi') && #.memory.compareTo(quantity('16G')) == 1",
           "#.memory.isLessThan(quantity('1Ei')) && !#.memory.isGreaterThan(quantity('16Gi'))",
           "#.memory.asInteger() == 17179869184",
           "@.firmware.major() == 1 && @.firmware.minor() == 2 && @.firmware.patch() == 3",
           "@.firmware == semver('1.2.3-rc.2') && @.firmware.isLessThan(semver('1.2.3'))",
           "@.firmware.isLessThan(semver('1.2.3-rc.10')) && @.firmware.isLessThan(semver('1.2.3-rc.a'))",
           "@.firmware.isGreaterThan(semver('1.2.3-rc')) && semver('1.10.0').compareTo(semver('1.9.0')) == 1",
           "semver('v01.2', true) == semver('1.2.0') && @.firmware != '1.2.3'",
       }) {
    INFO(text);
    CHECK(selector_outcome(text) + selector_outcome(fmt::format("!({})", text)) == "truefalse");
  }
}

TEST_CASE("a selector that cannot be read or run says why") {
  const std::string doubling = "cel.bind(s, 'ab', " + repeated_text("cel.bind(s, s + s, ", 60) + "s == ''";
  const std::pair<std::string, std::string_view> cases[] = {
      {"@.absent == 1", "failed: the device has no attribute absent"},
      {"device.capacity['pci.io'].x == quantity('1')", "failed: the device has no capacity pci.io/x"},
      {"@.absent || false", "failed: the device has no attribute absent"},
      {"@.lanes == 1", "failed: the type of attribute \"lanes\" is not supported"},
      {"@.cores", "failed: its result is an int, and must be a bool"},
      {"@.cores && true", "failed: && does not take an int"},
      {"@.cores > 'a'", "failed: > does not take an int and a string"},
      {"@.firmware == '1.2.3'", "failed: == does not take a version and a string"},
      {"@.firmware > semver('1.0.0')", "failed: > does not take a version and a version"},
      {"@.firmware in ['1.2.3'] || true", "failed: in does not take a version"},
      {"@.cores.lowerAscii() == ''", "failed: lowerAscii does not take an int"},
      {"9223372036854775807 + 1 > 0", "failed: integer overflow"},
      {"-9223372036854775808 / -1 > 0", "failed: integer overflow"},
      {"1 % 0 == 0", "failed: division by zero"},
      {"[1][1] == 1", "failed: a list has no member 1"},
      {"quantity('1.5').asInteger() == 1", "failed: the quantity is not an integer"},
      {"quantity('2Ei') == quantity('1Ei')", "failed: a quantity of 1Pi or more"},
      {"quantity('lots') == #.memory", "failed: \"lots\" is not a quantity"},
      {"semver('1.2').major() == 1", "failed: \"1.2\" is not a version"},
      {"semver('1.2.3-01').major() == 1", "failed: \"1.2.3-01\" is not a version"},
      {"'a'.matches('(' + '')", "failed: \"(\" is not an RE2 pattern"},
      {"'a'.matches('(')", "refused: \"(\" is not an RE2 pattern"},
      {"@.model.split(' ')[0] == 'a'", "refused: the function split is not supported"},
      {"[1].map(n, n) == [1]", "refused: the function map is not supported"},
      {"sets.contains([1], [1])", "refused: the function sets.contains is not supported"},
      {"@.all(k, v, true)", "refused: the function all with two variables is not supported"},
      {"size(1, 2)", "refused: the function size is not supported with these arguments"},
      {"has(device)", "refused: the function has takes a field"},
      {"[1].all(n, true) && n", "refused: the name n is not known"},
      {"1u == 1u", "refused: an unsigned integer is not supported at character 1"},
      {"{} == {}", "refused: a map or message in braces is not supported"},
      {"9223372036854775808 > 0", "refused: the number 9223372036854775808 is out of range"},
      {"", "refused: expected a value at character 1, and found the end"},
      {"true true", "refused: expected an operator at character 6, and found \"true\""},
      {"'a", "refused: a string is not closed"},
      {R"('\ud800')", "refused: a bad escape"},
      {repeated_text("false || ", 1000) + "true", "true"},
      {repeated_text(" ", 10'237) + "true", "refused: it has 10241 bytes, and the limit is 10240"},
      {repeated_text("(", 5000), "refused: it is nested more than 100 deep"},
      {repeated_text("1 + ", 2000) + "1", "refused: it is nested more than 100 deep"},
      {repeated_text("'a'.matches('a{1000}') || ", 30) + "true", "refused: its patterns are too large"},
      {repeated_text("[1, 2].all(n, ", 40) + "true" + repeated_text(")", 40) + " || true", "failed: it takes more"},
      {doubling + repeated_text(")", 61), "failed: it takes more than 100000 steps"},
  };
  for (const auto& [text, want] : cases) {
    INFO(text);
    CHECK(selector_outcome(text).substr(0, want.size()) == want);
  }
}

TEST_CASE("a selector says what it needs and what the device has") {
  const std::pair<std::string_view, std::string_view> cases[] = {
      {"@.ecc && #.memory.compareTo(quantity('40Gi')) >= 0 && false", "40Gi of memory; 16Gi"},
      {"!#.memory.isLessThan(quantity('40G'))", "40G of memory; 16Gi"},
      {"quantity('1500m').isGreaterThan(#.memory)", "less than 1500m of memory; 16Gi"},
      {"#.slots == quantity('2')", "exactly 2 of slots; no capacity slots"},
      {"device.driver == 'nic.io'", R"(driver "nic.io"; driver "gpu.io")"},
      {"cel.bind(g, @, g.ecc && (10 <= g.cores))", "cores at least 10; cores 9"},
      {"@.firmware.isGreaterThan(semver('2.0.0'))", "firmware above 2.0.0; firmware 1.2.3-rc.2+b7"},
      {"@.family == 'x'", R"(family "x"; no attribute family)"},
      {"@.model.lowerAscii().matches('a100')", R"(model matching "a100"; model "Tesla T4")"},
      {"!(@.cores in [8, 9])", "cores not in [8, 9]; cores 9"},
      {"!@.ecc", "ecc false; ecc true"},
      {"has(@.nvlink)", "the attribute nvlink; no attribute nvlink"},
      {"cel.bind(g, @, g.cores == 1 ||\n  g.cores == 2)", "`g.cores == 1 || g.cores == 2` true; cores 9"},
      {"[1].all(n, n == @.cores)", "`[1].all(n, n == device.attributes['gpu.io'].cores)` true; "},
  };
  for (const auto& [text, want] : cases) {
    const Mismatch mismatch = parse_shorthand(text).value().explain(SampleGpu().view());
    CHECK(mismatch.needed + "; " + mismatch.found == want);
  }
}

}  // namespace
}  // namespace plimsoll::cel
