#include "kube/frames.h"

#include <protozero/pbf_writer.hpp>

#include "test/unit/testing.h"

namespace plimsoll::kube {
namespace {

std::string message(std::initializer_list<std::pair<uint32_t, std::string>> fields) {
  std::string bytes;
  protozero::pbf_writer writer(bytes);
  for (const auto& [number, value] : fields) writer.add_bytes(number, value);
  return bytes;
}

std::string envelope(const std::string& raw) {
  return std::string(kEnvelopeMagic) + message({{1, "type"}, {2, raw}, {3, ""}, {4, ""}});
}

const std::string kLongName(300, 'x');
const std::pair<std::string_view, std::string> kLists[] = {
    {"application/json", R"({"other":[{"name":"no"}], "items" : [ {"name":"a}\"]\\","items":[{}]}, {"name":")" +
                             kLongName + R"("} ],"metadata":{"resourceVersion":"7","continue":"more"}})"},
    {kProtobufType,
     envelope(message(
         {{1, message({{2, "7"}, {3, "more"}})}, {2, message({{1, "a}\"]\\"}})}, {2, message({{1, kLongName}})}}))},
};

TEST_CASE("a list gives the same items wherever its bytes are split") {
  for (const auto& [type, bytes] : kLists) {
    for (size_t split = 0; split <= bytes.size(); ++split) {
      std::vector<std::string> names;
      const auto frames =
          ListFrames::make(type, [&](const Value& item) { names.emplace_back(item.text_of("name", 1)); });
      frames->feed(bytes.substr(0, split));
      frames->feed(bytes.substr(split));
      const ListMeta meta = frames->finish();
      REQUIRE(names == std::vector<std::string>{"a}\"]\\", kLongName});
      REQUIRE(meta.resource_version + meta.next_page == "7more");
    }
  }
}

TEST_CASE("a list that is cut short is never taken for a whole one") {
  for (const auto& [type, bytes] : kLists) {
    // The last four bytes of the envelope hold nothing.
    for (size_t length = 0; length < bytes.size() - 4; ++length) {
      const auto frames = ListFrames::make(type, [](const Value& /*item*/) {});
      frames->feed(bytes.substr(0, length));
      REQUIRE_THROWS_AS(frames->finish(), DecodeError);
    }
  }
}

TEST_CASE("a watch gives the same events one byte at a time") {
  const std::string event = message({{1, "ADDED"}, {2, message({{1, envelope(message({{1, "a"}}))}})}});
  const std::string frame = std::string(3, '\0') + static_cast<char>(event.size()) + event;
  const std::string json = "{\"type\":\"ADDED\",\"object\":{\"name\":\"a\"}}\n";
  for (const auto& [type, bytes] :
       {std::pair(kProtobufType, frame + frame), std::pair(std::string_view("application/json"), json + json)}) {
    std::string seen;
    const auto frames = WatchFrames::make(type, [&](std::string_view kind, const Value& object) {
      seen += fmt::format("{} {};", kind, object.text_of("name", 1));
    });
    for (const char byte : bytes) frames->feed({&byte, 1});
    CHECK(seen == "ADDED a;ADDED a;");
  }
}

TEST_CASE("an oversized frame is refused before it is read") {
  const auto frames = WatchFrames::make(kProtobufType, [](std::string_view /*type*/, const Value& /*object*/) {});
  CHECK_THROWS_AS(frames->feed("\x7f\xff\xff\xff"), DecodeError);
}

}  // namespace
}  // namespace plimsoll::kube
