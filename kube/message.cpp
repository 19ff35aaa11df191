#include "kube/message.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <protozero/byteswap.hpp>
#include <protozero/pbf_reader.hpp>

#include "support/text.h"

namespace plimsoll::kube {
namespace {

[[noreturn]] void expected(std::string_view what) { throw DecodeError(fmt::format("expected {}", what)); }

thread_local ReadTrace* current_trace = nullptr;

}  // namespace

ReadTrace::ReadTrace() { current_trace = this; }
ReadTrace::~ReadTrace() { current_trace = nullptr; }

void ReadTrace::note(const Json& value) {
  if (current_trace != nullptr) current_trace->read_.insert(&value);
}

Json ReadTrace::pruned(const Json& value) const {
  if (!value.is_array() && !value.is_object()) return value;
  Json copy = value.is_array() ? Json(Json::Array()) : Json::object();
  for (const Json& item : value.items()) copy.edit_items().push_back(pruned(item));
  for (const auto& [key, member] : value.members()) {
    if (read_.contains(&member)) copy.edit(key) = pruned(member);
  }
  return copy;
}

const Json& Value::json() const {
  if (json_ == nullptr) expected("JSON");
  return *json_;
}

std::string_view Value::json_text() const {
  if (json_ == nullptr) expected("a string");
  if (json_->is_number() || json_->boolean()) expected(fmt::format("a string; put {} in quotes", json_->dump()));
  if (!json_->is_string() && !json_->is_null()) expected("a string");
  return json_->text();
}

int64_t Value::integer() const {
  const std::optional<int64_t> number = json_ != nullptr ? json_->integer() : varint_;
  if (!number) expected("an integer");
  return *number;
}

int Value::count() const {
  const int64_t number = integer();
  if (number < 0 || number > INT32_MAX) expected(fmt::format("a count from 0 to {}, not {}", INT32_MAX, number));
  return static_cast<int>(number);
}

double Value::real() const {
  if (bytes_.size() != sizeof(double)) expected("a double");
  double number = 0;
  std::memcpy(&number, bytes_.data(), sizeof number);
  if constexpr (std::endian::native == std::endian::big) protozero::byteswap_inplace(&number);
  return number;
}

bool Value::flag() const {
  if (json_ == nullptr) return integer() != 0;
  if (!json_->boolean()) expected("true or false");
  return json_->is_true();
}

std::optional<Time> Value::time() const {
  if (json_ != nullptr) {
    const auto parsed = parse_time(text());
    if (!parsed) expected("a time such as 2026-01-31T12:00:00Z");
    return parsed;
  }
  std::optional<Time> time;
  for_field("", 1, [&](const Value& seconds) {
    constexpr int64_t kFarthest = int64_t{1} << 38U;
    time = Time(std::chrono::seconds(std::clamp(seconds.integer(), -kFarthest, kFarthest)));
  });
  return time;
}

std::string_view Value::quantity() const {
  if (json_ == nullptr) return text_of("", 1);
  if (json_->is_null()) return "0";
  return trim(json_->is_number() ? json_->text() : text());
}

std::string_view Value::text_of(std::string_view name, uint32_t number) const {
  std::string_view found;
  for_field(name, number, [&](const Value& value) { found = value.text(); });
  return found;
}

const Json::Object& Value::json_object() const {
  if (!json_->is_object()) expected("an object");
  return json_->members();
}

std::pair<std::string_view, std::string_view> Value::protobuf_entry() const {
  std::pair<std::string_view, std::string_view> entry;
  for (Cursor cursor(*this); cursor.next();) {
    if (cursor.number() == 1) entry.first = cursor.value().text();
    if (cursor.number() == 2) entry.second = cursor.value().text();
  }
  return entry;
}

void Value::rethrow_within(std::string_view name, const DecodeError& error) {
  DecodeError outer(name.empty() ? error.what() : fmt::format("{}: {}", name, error.what()));
  outer.place = error.place;
  if (!name.empty()) outer.place->path.emplace_back(name);
  throw DecodeError(outer);
}

bool Value::Cursor::try_take_any_field() {
  try {
    protozero::pbf_reader reader(rest_.data(), rest_.size());
    if (!reader.next()) return false;
    number_ = reader.tag();
    varint_.reset();
    bytes_ = {};
    if (reader.wire_type() == protozero::pbf_wire_type::varint) {
      varint_ = reader.get_int64();
    } else if (reader.wire_type() == protozero::pbf_wire_type::length_delimited) {
      const protozero::data_view view = reader.get_view();
      bytes_ = {view.data(), view.size()};
    } else {
      const std::string_view value = rest_.substr(rest_.size() - reader.length());
      reader.skip();
      bytes_ = value.substr(0, value.size() - reader.length());
    }
    rest_.remove_prefix(rest_.size() - reader.length());
    return true;
  } catch (const protozero::exception& error) {
    throw DecodeError(fmt::format("invalid protobuf: {}", error.what()));
  }
}

Value open_envelope(std::string_view bytes) {
  if (!remove_prefix(bytes, kEnvelopeMagic)) expected("a Kubernetes protobuf envelope");
  return Value::from_protobuf(Value::from_protobuf(bytes).text_of("", 2));
}

}  // namespace plimsoll::kube
