#include "cloud/grpc/frames.h"
#include "cloud/grpc/messages.h"
#include "cloud/grpc/node_template.h"
#include "cloud/grpc/settings.h"
#include "test/unit/testing.h"

namespace plimsoll::grpc {
namespace {

using namespace std::string_literals;

std::string nested(int number, const std::string& bytes) {
  return std::string{static_cast<char>((number * 8) + 2), static_cast<char>(bytes.size())} + bytes;
}

Result<Settings> settings_from(std::string_view text) {
  std::vector<std::string> warnings;
  return parse_settings(text, warnings);
}

TEST_CASE("the gRPC file takes the addresses that Go takes") {
  for (const auto& [address, authority] : {std::pair("provider.kube-system:8086", "provider.kube-system:8086"),
                                           {":8086", "localhost:8086"},
                                           {"[::1]:1", "[::1]:1"},
                                           {"[fe80::1%eth0]:65535", "[fe80::1%25eth0]:65535"}}) {
    CHECK(settings_from(fmt::format("address: \"{}\"", address)).value().authority == authority);
  }
}

TEST_CASE("a bad gRPC file names the key at fault") {
  const std::pair<const char*, const char*> cases[] = {
      {"", "address is missing"},
      {"- address", "not a YAML mapping"},
      {"address: host", "address: \"host\" is not HOST:PORT"},
      {"address: host:0", "address: "},
      {"address: host:65536", "address: "},
      {"address: https://host:1", "with no scheme"},
      {"address: dns:///host:1", "address: "},
      {"address: unix:/run/socket", "address: "},
      {"address: ::1:80", "address: "},
      {"address: user:hunter2@host:1", "address: \"host:1\""},
      {"address: [host]", "address is not a string"},
      {"address: a:1\ngrpc_timeout: 5", "grpc_timeout: \"5\""},
      {"address: a:1\ngrpc_timeout: 0s", "grpc_timeout: "},
      {"address: a:1\ngrpc_timeout: 61m", "grpc_timeout: "},
      {"address: a:1\nkey: k", "cert is missing"},
      {"address: a:1\ncert: c\ncacert: a", "key is missing"},
      {"address: a:1\ncert: c\nkey: k", "cacert is missing"},
      {"address: a:1\ncert: c\ncacert: a\nkey: '-----BEGIN hunter2'", "holds PEM text"},
  };
  for (const auto& [text, words] : cases) {
    INFO(text);
    const Result<Settings> settings = settings_from(text);
    REQUIRE(!settings);
    CHECK(settings.error().message.find(words) != std::string::npos);
    CHECK(settings.error().message.find("hunter2") == std::string::npos);
  }
}

TEST_CASE("a key of the gRPC file may have any case, and one that is unknown is warned of") {
  std::vector<std::string> warnings;
  const Settings settings = parse_settings("Address: a:1\ncaCert: ca\nca_cert: x\ngrpc_timeout: 1m", warnings).value();
  CHECK(settings.tls.authority == "ca");
  CHECK(settings.timeout == 1min);
  REQUIRE(warnings.size() == 1);
  CHECK(warnings[0].starts_with("ignoring \"ca_cert\""));
}

TEST_CASE("only one whole message with the status OK is an answer, and only a refusal is sure to have done nothing") {
  using enum ErrorKind;
  const struct {
    int http;
    const char* status;
    std::string body;
    std::optional<ErrorKind> want;
  } cases[] = {
      {200, "0", frame("ab"), std::nullopt},
      {200, "", frame("ab"), Unknown},
      {503, "0", frame("ab"), Unknown},
      {200, "0", "", Unknown},
      {200, "0", frame("ab").substr(0, 6), Unknown},
      {200, "0", frame("ab") + frame("ab"), Unknown},
      {200, "0", "\1\0\0\0\2ab"s, Unknown},
      {200, "1", "", Unknown},
      {200, "2", "", Unknown},
      {200, "4", "", Unknown},
      {200, "13", "", Unknown},
      {200, "14", "", Unknown},
      {200, "17", "", Unknown},
      {200, "8", "", Invalid},
      {200, "12", "", Invalid},
  };
  for (const auto& c : cases) {
    INFO(c.http << " " << c.status << " " << c.body.size());
    const net::Response response{{.status = c.http, .headers = {{"grpc-status", c.status}}}, c.body};
    const Answer<std::string_view> answer = unframe(response);
    CHECK((answer ? std::nullopt : std::optional(answer.error().error().kind)) == c.want);
    if (answer) CHECK(*answer == "ab");
  }
  const net::Response refusal{
      {.status = 200, .headers = {{"grpc-status", "5"}, {"grpc-message", "no%20caf%C3%A9%0A"}}}};
  CHECK(unframe(refusal).error().error().message == "no café\\x0a (gRPC status NotFound)");
}

TEST_CASE("a group's options keep the defaults for durations that the server leaves out, and prefer the new form") {
  const GroupOptions defaults{.unneeded_time = 7min, .provision_time = 9min};
  const auto options = [&](const std::string& stated) {
    return decode_options(kube::Value::from_protobuf(nested(1, stated)), defaults).options;
  };
  CHECK(decode_options(kube::Value::from_protobuf(""), defaults).options == defaults);
  CHECK(options("").unneeded_time == 7min);
  CHECK(options("").utilization_threshold == 0);
  CHECK(options(nested(8, "")).unneeded_time == 0s);
  CHECK(options(nested(10, "")).provision_time == 9min);
  const std::string old_second = nested(3, "\x08\x80\x94\xeb\xdc\x03");
  CHECK(options(old_second).unneeded_time == 1s);
  CHECK(options(nested(8, "\x08\x05") + old_second).unneeded_time == 5s);
  CHECK_THROWS_AS(options("\x09\0\0\0\0\0\0\xf8\x7f"s), kube::DecodeError);
  CHECK_THROWS_AS(options(nested(9, "\x08" + std::string(9, '\xff') + "\x01")), kube::DecodeError);
}

TEST_CASE("an instance has failed only while it is being created, and with an error that has a code") {
  using enum ListedInstance::State;
  const auto state = [](const std::string& status) {
    return decode_instances(kube::Value::from_protobuf(nested(1, nested(1, "i") + nested(2, status)))).at(0).state;
  };
  const std::string error = nested(2, nested(1, "code"));
  CHECK(state("\x08\x02" + error) == Failed);
  CHECK(state("\x08\x02" + nested(2, nested(2, "a message"))) == Creating);
  CHECK(state("\x08\x03" + error) == Deleting);
  CHECK(state("\x08\x01" + error) == Running);
  CHECK(state(error) == Running);
  for (const std::string& reply : {nested(1, nested(1, "i")) + nested(1, nested(1, "i")), nested(1, nested(1, "\n")),
                                   nested(1, nested(1, "\xff")), "\x08\x01"s}) {
    CHECK_THROWS_AS(decode_instances(kube::Value::from_protobuf(reply)), kube::DecodeError);
  }
}

TEST_CASE("a template's version ignores what a server makes up for each reply") {
  const auto hints = [](std::string_view labels, std::string_view cpus = "4") {
    const Json node = Json::parse(fmt::format(R"({{"metadata":{{"labels":{{{}}}}},"status":{{
        "capacity":{{"cpu":"{}","memory":"1Gi"}},"allocatable":{{"cpu":"3500m"}},"nodeInfo":{{"architecture":"arm64"}}}}}})",
                                              labels, cpus))
                          .value();
    return hints_from(kube::Value(node));
  };
  CHECK(hints("").reserved == Resources{{kCpu, 500}});
  CHECK(hints("").capacity.pods() == 110);
  CHECK(hints(R"("kubernetes.io/hostname":"x")").default_labels == Labels{{kArchLabel, "arm64"}, {kOsLabel, "linux"}});
  const uint64_t plain = version_of(hints(""));
  CHECK(version_of(hints(R"("topology.kubernetes.io/zone":"b","topology.disk.csi.azure.com/zone":"b")")) == plain);
  CHECK(version_of(hints(R"("team":"a")")) != plain);
  CHECK(version_of(hints(R"("kubernetes.io/arch":"amd64")")) != plain);
  CHECK(version_of(hints("", "8")) != plain);

  const auto tainted = [](std::string_view first, std::string_view second) {
    constexpr std::string_view kNode =
        R"({{"spec":{{"taints":[{{"key":"{}","effect":"NoSchedule"}},{{"key":"{}","effect":"NoSchedule"}}]}}}})";
    const Json node = Json::parse(fmt::format(kNode, first, second)).value();
    return version_of(hints_from(kube::Value(node)));
  };
  CHECK(tainted("a", "b") == tainted("b", "a"));
  CHECK(tainted("a", "b") != tainted("a", "c"));
}

}  // namespace
}  // namespace plimsoll::grpc
