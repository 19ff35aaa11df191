// libFuzzer's entry. PLIMSOLL_FUZZ names the parser. Beside the sanitizers, each checks a property where it has one.
#include <cstdlib>
#include <map>
#include "cloud/grpc/frames.h"
#include "cloud/grpc/messages.h"
#include "informers/cluster_kinds.h"
#include "kube/frames.h"
#include "scaling/cel/expression.h"
#include "scaling/model/selector_text.h"
#include "support/file.h"
#include "support/ini.h"
#include "support/schedule.h"
#include "support/text.h"

namespace plimsoll {

namespace {

void require(bool holds) {
  if (!holds) std::abort();
}

void quantity(std::string_view text) {
  const Result<Quantity> parsed = Quantity::parse(text);
  if (!parsed) return;
  require(std::abs(parsed->whole()) <= std::abs(parsed->milli()) && std::abs(parsed->milli()) <= Quantity::kLargest);
  require(Quantity::parse(std::to_string(parsed->whole())).value().whole() == parsed->whole());
}

void duration(std::string_view text) {
  if (const Result<Duration> parsed = parse_duration(text))
    require(parse_duration(format_duration(*parsed)) == parsed.value());
}

void selector(std::string_view text) {
  const Result<Selector> parsed = parse_selector(text);
  if (parsed) require(parse_selector(parsed->str()).value().str() == parsed->str());
}

// A device is explained just when it does not match, and on one line.
void expression(std::string_view text) {
  using enum cel::Attribute::Type;
  static const std::vector<cel::Attribute> kAttributes = {{"d", "i", Int, 9},
                                                          {"d", "b", Bool, 1},
                                                          {"d", "s", String, 0, "a100"},
                                                          {"d", "v", Version, 0, "1.2.3-rc.1"},
                                                          {"e", "u", Unknown}};
  static const cel::Capacity kMemory = {"d", "m", Quantity::parse("16Gi").value()};
  const cel::DeviceView device{"d", kAttributes, {&kMemory, 1}};
  // The bindings spare the fuzzer from finding the way to an attribute.
  const std::string bound = fmt::format("cel.bind(a, device.attributes.d, cel.bind(c, device.capacity.d, {}))", text);
  for (const std::string_view source : {text, std::string_view(bound)}) {
    const Result<cel::Expression> parsed = cel::Expression::parse(source);
    if (!parsed) continue;
    const cel::Mismatch mismatch = parsed->explain(device);
    require(mismatch.needed.empty() == parsed->matches(device).value_or(false));
    require((mismatch.needed + mismatch.found).find('\n') == std::string::npos);
  }
}

// Nothing opens or closes before the next edge.
void schedule(std::string_view text) {
  const Time now = Time() + 500'000h;
  for (const Schedule::Form form : {Schedule::Form::Plain, Schedule::Form::WithSizes}) {
    const Result<Schedule> parsed = Schedule::parse(text, form);
    const Time edge = parsed ? parsed->next_edge(now) : kNever;
    if (edge != kNever)
      require(edge > now && parsed->open_at(now).has_value() == parsed->open_at(edge - 1s).has_value());
  }
}

void ini(std::string_view text) {
  for (const IniEntry& entry : parse_ini(text)) require(entry.line > 0 && entry.value.find('\n') == std::string::npos);
}

// As every kind in turn, and into a cluster.
void store(const kube::Value& object) {
  Cluster cluster;
  for (const ClusterKind& kind : cluster_kinds(cluster))
    std::ignore = kube::decode_safely([&] { kind.store.decode(object)(); });
}

void protobuf(std::string_view bytes) { store(kube::Value::from_protobuf(bytes)); }

void json(std::string_view text) {
  if (const Result<Json> parsed = Json::parse(text)) store(kube::Value(*parsed));
}

// How many objects come out when the bytes arrive in pieces of this size.
int count_objects(std::string_view bytes, std::string_view content_type, size_t piece) {
  int count = 0;
  const auto feed = [&](auto& frames) {
    for (size_t at = 0; at < bytes.size(); at += piece) frames.feed(bytes.substr(at, piece));
  };
  const auto watch =
      kube::WatchFrames::make(content_type, [&](std::string_view /*type*/, const kube::Value& /*object*/) { ++count; });
  std::ignore = kube::decode_safely([&] { feed(*watch); });
  const auto list = kube::ListFrames::make(content_type, [&](const kube::Value& /*item*/) { ++count; });
  std::ignore = kube::decode_safely([&] {
    feed(*list);
    list->finish();
  });
  return count;
}

void frames(std::string_view bytes) {
  for (const std::string_view type : {kube::kProtobufType, std::string_view("application/json")})
    require(count_objects(bytes, type, 3) == count_objects(bytes, type, bytes.size()));
}

// The bytes as a reply's body, as its status, and as each kind of message.
void grpc_reply(std::string_view bytes) {
  const net::ResponseHead head{.status = 200, .headers = {{"grpc-status", "0"}}};
  const net::Response raw{head, std::string(bytes)};
  if (const auto message = grpc::unframe(raw)) require(grpc::frame(*message) == bytes);
  const net::Response framed{head, grpc::frame(bytes)};
  require(grpc::unframe(framed) == bytes);
  const Cut status = cut(bytes, ' ');
  const net::Response refused{
      {200, "", {}, {{"grpc-status", std::string(status.before)}, {"grpc-message", std::string(status.after)}}}};
  const std::string said = grpc::unframe(refused).error().error().message;
  require(is_utf8(said) && escape_controls(said) == said);

  const kube::Value reply = kube::Value::from_protobuf(bytes);
  const auto decode = [&](const auto& decoder) { return kube::decode_safely([&] { return decoder(reply); }); };
  require(decode(grpc::decode_target).value_or(0) >= 0);
  require(decode(grpc::decode_price).value_or(std::nullopt).value_or(1) > 0);
  for (const grpc::ListedInstance& each : decode(grpc::decode_instances).value_or(std::vector<grpc::ListedInstance>()))
    require(!each.id.empty() && is_utf8(each.id.str() + each.failure));
  const auto options = decode([](const kube::Value& value) { return grpc::decode_options(value, {}).options; });
  require(!options || (options->provision_time > Duration() && options->unneeded_time >= Duration()));
  std::ignore = decode(grpc::decode_groups);
  std::ignore = decode(grpc::decode_group_of_node);
  std::ignore = decode(grpc::decode_template);
}

}  // namespace

}  // namespace plimsoll

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer fixes the name.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace plimsoll;
  static const std::map<std::string, void (*)(std::string_view)> kParsers{
      {"quantity", quantity}, {"duration", duration}, {"selector", selector}, {"ini", ini},
      {"protobuf", protobuf}, {"json", json},         {"frames", frames},     {"cel", expression},
      {"schedule", schedule}, {"grpc", grpc_reply}};
  static const auto kChosen = kParsers.at(process_environment("PLIMSOLL_FUZZ"));
  kChosen({reinterpret_cast<const char*>(data), size});
  return 0;
}
