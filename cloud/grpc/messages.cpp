#include "cloud/grpc/messages.h"

#include <protozero/pbf_writer.hpp>

#include "cloud/grpc/node_template.h"
#include "support/text.h"

namespace plimsoll::grpc {
namespace {

using kube::Field;
using kube::Value;
using protozero::pbf_writer;

constexpr size_t kMostGroups = 10'000;

template <typename... Args>
[[noreturn]] void reject(fmt::format_string<Args...> format, Args&&... args) {
  throw kube::DecodeError(fmt::format(format, std::forward<Args>(args)...));
}

// A nested pbf_writer would leave out a message that is empty, and an absent duration is not one of zero.
template <typename Fill>
std::string message_of(const Fill& fill) {
  std::string bytes;
  pbf_writer writer(bytes);
  fill(writer);
  return bytes;
}

// A Timestamp or a Duration.
std::string encode_span(Duration span) {
  return message_of([&](pbf_writer& out) {
    out.add_int64(1, span / 1s);
    out.add_int64(2, std::chrono::nanoseconds(span % 1s).count());
  });
}

std::string encode_node(const NodeDescription& node) {
  const auto entry = [](std::string_view key, std::string_view value) {
    return message_of([&](pbf_writer& out) {
      out.add_string(1, key.data(), key.size());
      out.add_string(2, value.data(), value.size());
    });
  };
  return message_of([&](pbf_writer& out) {
    out.add_string(1, node.provider_id);
    out.add_string(2, node.name);
    for (const auto& [key, value] : node.labels) out.add_message(3, entry(key.view(), value.view()));
    for (const auto& [key, value] : node.annotations) out.add_message(4, entry(key, value));
  });
}

struct DurationField {
  const char* name;
  Duration GroupOptions::* member;
  uint32_t number;
  uint32_t old_number;  // Its one field is nanoseconds.
};

constexpr DurationField kDurations[] = {{"scaleDownUnneededDuration", &GroupOptions::unneeded_time, 8, 3},
                                        {"scaleDownUnreadyDuration", &GroupOptions::unready_time, 9, 4},
                                        {"MaxNodeProvisionDuration", &GroupOptions::provision_time, 10, 5}};

int64_t integer_in(const Value& message, uint32_t number) {
  int64_t found = 0;
  message.for_field("", number, [&](const Value& value) { found = value.integer(); });
  return found;
}

double real_in(const Value& message, uint32_t number, std::string_view name) {
  double found = 0;
  message.for_field("", number, [&](const Value& value) { found = value.real(); });
  if (!std::isfinite(found) || found < 0 || found > 1e9) reject("its {} is {}", name, found);
  return found;
}

std::optional<Duration> duration_in(const Value& options, const DurationField& field) {
  std::optional<double> seconds;
  const auto real = [](const Value& span, uint32_t number) { return static_cast<double>(integer_in(span, number)); };
  options.for_field("", field.old_number, [&](const Value& span) { seconds = real(span, 1) / 1e9; });
  options.for_field("", field.number, [&](const Value& span) { seconds = real(span, 1) + (real(span, 2) / 1e9); });
  if (!seconds) return std::nullopt;
  constexpr double kLongest = 9.3e9;  // Of Go's durations.
  if (*seconds < 0 || *seconds > kLongest) reject("its {} is {} seconds", field.name, *seconds);
  return std::chrono::round<Duration>(std::chrono::duration<double>(*seconds));
}

// It goes into logs, metrics and the record.
Symbol read_id(const Value& value) {
  constexpr size_t kLongestId = 1024;
  const std::string_view id = value.text();
  if (id.size() > kLongestId || !is_utf8(id) || escape_controls(id) != id)
    reject("an id is over {} bytes, or is not plain text", kLongestId);
  return id;
}

int read_bound(const Value& value) { return static_cast<int32_t>(value.integer()); }

constexpr Field<ListedGroup> kGroup[] = {
    {"id", 1, [](ListedGroup& group, const Value& value) { group.id = read_id(value); }},
    {"minSize", 2, [](ListedGroup& group, const Value& value) { group.min_size = read_bound(value); }},
    {"maxSize", 3, [](ListedGroup& group, const Value& value) { group.max_size = read_bound(value); }},
};

// Empty for an error with no code, which is how some servers say that there is none.
std::string read_failure(const Value& error) {
  if (error.text_of("errorCode", 1).empty()) return {};
  const std::string text = fmt::format("{}{}: {}", integer_in(error, 3) == 1 ? "out of resources: " : "",
                                       error.text_of("errorCode", 1), error.text_of("errorMessage", 2));
  return shorten(is_utf8(text) ? escape_controls(text) : url_escape(text), 300);
}

void read_status(ListedInstance& instance, const Value& status) {
  using enum ListedInstance::State;
  const int64_t state = integer_in(status, 1);
  if (state == 3) instance.state = Deleting;
  if (state != 2) return;
  status.for_field("errorInfo", 2, [&](const Value& error) { instance.failure = read_failure(error); });
  instance.state = instance.failure.empty() ? Creating : Failed;
}

constexpr Field<ListedInstance> kInstance[] = {
    {"id", 1, [](ListedInstance& instance, const Value& value) { instance.id = read_id(value); }},
    {"status", 2, read_status},
};

// One that is listed twice would count twice.
template <typename T, size_t N>
std::vector<T> read_list(const Value& reply, const Field<T> (&fields)[N], std::string_view noun, size_t most) {
  std::vector<T> items;
  absl::flat_hash_set<Symbol> ids;
  reply.for_field("", 1, [&](const Value& value) {
    if (items.size() == most) reject("it lists over {} {}s", most, noun);
    const Symbol& id = items.emplace_back(value.read(fields)).id;
    if (id.empty()) reject("one {} has no id", noun);
    if (!ids.insert(id).second) reject("it lists {} {} twice", noun, id);
  });
  return items;
}

}  // namespace

std::string encode_group_request(const GroupId& group) {
  return message_of([&](pbf_writer& out) { out.add_string(1, group.str()); });
}

std::string encode_resize(const GroupId& group, int delta) {
  return message_of([&](pbf_writer& out) {
    out.add_int32(1, delta);
    out.add_string(2, group.str());
  });
}

std::string encode_node_request(const NodeDescription& node, const GroupId& group) {
  return message_of([&](pbf_writer& out) {
    out.add_message(1, encode_node(node));
    if (!group.empty()) out.add_string(2, group.str());
  });
}

std::string encode_options_request(const GroupId& group, const GroupOptions& defaults) {
  const std::string options = message_of([&](pbf_writer& out) {
    out.add_double(1, defaults.utilization_threshold);
    out.add_double(2, defaults.gpu_utilization_threshold);
    out.add_bool(7, defaults.ignore_daemon_utilization);
    for (const DurationField& field : kDurations) {
      const Duration span = std::min<Duration>(defaults.*field.member, 2'000'000h);
      out.add_message(field.number, encode_span(span));
      out.add_message(field.old_number,
                      message_of([&](pbf_writer& old) { old.add_int64(1, std::chrono::nanoseconds(span).count()); }));
    }
  });
  return encode_group_request(group) + message_of([&](pbf_writer& out) { out.add_message(2, options); });
}

std::string encode_price_request(const NodeDescription& node, Time from, Time to) {
  return message_of([&](pbf_writer& out) {
    out.add_message(1, encode_node(node));
    for (const uint32_t start : {2U, 4U}) {
      out.add_message(start, encode_span(from.time_since_epoch()));
      out.add_message(start + 1, encode_span(to.time_since_epoch()));
    }
  });
}

std::vector<ListedGroup> decode_groups(const Value& reply) { return read_list(reply, kGroup, "group", kMostGroups); }

GroupId decode_group_of_node(const Value& reply) {
  GroupId id;
  reply.for_field("nodeGroup", 1, [&](const Value& group) { id = group.read(kGroup).id; });
  return id;
}

int decode_target(const Value& reply) {
  int target = 0;
  reply.for_field("targetSize", 1, [&](const Value& value) { target = value.count(); });
  return target;
}

std::vector<ListedInstance> decode_instances(const Value& reply) {
  return read_list(reply, kInstance, "instance", Group::kLargest);
}

ServerOptions decode_options(const Value& reply, const GroupOptions& defaults) {
  ServerOptions found{defaults};
  GroupOptions& options = found.options;
  reply.for_field("", 1, [&](const Value& stated) {
    // The wire cannot tell an absent number from a deliberate 0.
    options.utilization_threshold = real_in(stated, 1, "scaleDownUtilizationThreshold");
    options.gpu_utilization_threshold = real_in(stated, 2, "scaleDownGpuUtilizationThreshold");
    found.zero_or_max = integer_in(stated, 6) != 0;
    options.ignore_daemon_utilization = integer_in(stated, 7) != 0;
    for (const DurationField& field : kDurations)
      options.*field.member = duration_in(stated, field).value_or(defaults.*field.member);
  });
  // That would delete each machine as soon as it was ordered.
  if (options.provision_time == Duration()) options.provision_time = defaults.provision_time;
  return found;
}

std::optional<Hints> decode_template(const Value& reply) {
  const std::string_view bytes = reply.text_of("nodeBytes", 2);
  const std::string_view node = bytes.empty() ? reply.text_of("nodeInfo", 1) : bytes;
  return node.empty() ? std::nullopt : std::optional(hints_from(Value::from_protobuf(node)));
}

std::optional<double> decode_price(const Value& reply) {
  const double price = real_in(reply, 1, "price");
  return price > 0 ? std::optional(price) : std::nullopt;
}

Symbol decode_gpu_label(const Value& reply) {
  Symbol label;
  reply.for_field("label", 1, [&](const Value& value) { label = read_id(value); });
  return label;
}

}  // namespace plimsoll::grpc
