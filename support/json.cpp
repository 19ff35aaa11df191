#include "support/json.h"

#include <rapidjson/error/en.h>
#include <rapidjson/memorystream.h>
#include <rapidjson/reader.h>
#include <rapidjson/stringbuffer.h>
#include <rapidjson/writer.h>

#include <algorithm>
#include <functional>

#include "support/text.h"

namespace plimsoll {
namespace {

// Turns the reader's events into a Json. RapidJSON fixes the names of the methods.
class Builder : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, Builder> {
 public:
  // NOLINTBEGIN(readability-identifier-naming,bugprone-derived-method-shadowing-base-method)
  bool Null() { return add(Json()); }
  bool Bool(bool value) { return add(value); }
  bool RawNumber(const char* text, unsigned size, bool /*copy*/) { return add(Json::Number{{text, size}}); }
  bool String(const char* text, unsigned size, bool /*copy*/) { return add(std::string(text, size)); }
  bool StartObject() { return open(true); }
  bool StartArray() { return open(false); }
  bool Key(const char* text, unsigned size, bool /*copy*/) {
    open_.back().members.emplace_back(std::string(text, size), Json());
    return true;
  }
  bool EndObject(unsigned /*count*/) { return close(std::move(open_.back().members)); }
  bool EndArray(unsigned /*count*/) { return close(std::move(open_.back().items)); }
  // NOLINTEND(readability-identifier-naming,bugprone-derived-method-shadowing-base-method)

  Json take() { return std::move(root_); }

 private:
  struct Container {
    bool is_object = false;
    Json::Object members;
    Json::Array items;
  };

  bool open(bool is_object) {
    open_.push_back({.is_object = is_object});
    return open_.size() <= Json::kMaxDepth;
  }
  bool close(Json finished) {
    open_.pop_back();
    return add(std::move(finished));
  }
  bool add(Json value) {
    if (open_.empty()) {
      root_ = std::move(value);
    } else if (open_.back().is_object) {
      open_.back().members.back().second = std::move(value);
    } else {
      open_.back().items.push_back(std::move(value));
    }
    return true;
  }

  std::vector<Container> open_;
  Json root_;
};

void write(const Json& json, rapidjson::Writer<rapidjson::StringBuffer>& writer) {
  const std::string_view text = json.text();
  if (json.is_object()) {
    writer.StartObject();
    for (const auto& [key, value] : json.members()) {
      writer.Key(key.data(), static_cast<unsigned>(key.size()));
      write(value, writer);
    }
    writer.EndObject();
  } else if (json.is_array()) {
    writer.StartArray();
    for (const Json& item : json.items()) write(item, writer);
    writer.EndArray();
  } else if (json.is_string()) {
    writer.String(text.data(), static_cast<unsigned>(text.size()));
  } else if (json.is_number()) {
    writer.RawValue(text.data(), text.size(), rapidjson::kNumberType);
  } else if (json.is_null()) {
    writer.Null();
  } else {
    writer.Bool(json.is_true());
  }
}

template <typename T, typename Variant>
const T& get_or_empty(const Variant& variant) {
  static const T kEmpty;
  const T* value = std::get_if<T>(&variant);
  return value != nullptr ? *value : kEmpty;
}

Result<Json> parse_json(std::string_view text, const std::function<std::string(size_t offset)>& place) {
  if (text.size() > Json::kMaxBytes)
    return invalid("JSON of {} bytes is over the limit of {}", text.size(), Json::kMaxBytes);
  Builder builder;
  rapidjson::MemoryStream stream(text.data(), text.size());
  const rapidjson::ParseResult outcome =
      rapidjson::Reader().Parse<rapidjson::kParseIterativeFlag | rapidjson::kParseNumbersAsStringsFlag>(stream,
                                                                                                        builder);
  if (outcome.Code() == rapidjson::kParseErrorTermination) {
    return invalid("JSON is nested more than {} levels deep", Json::kMaxDepth);
  }
  if (outcome.IsError()) {
    return invalid("invalid JSON at {}: {}", place(outcome.Offset()), rapidjson::GetParseError_En(outcome.Code()));
  }
  if (stream.Tell() != text.size()) return invalid("invalid JSON at {}: a zero byte", place(stream.Tell()));
  return builder.take();
}

}  // namespace

Json::Json() = default;
Json::Json(bool value) : value_(value) {}
Json::Json(int value) : Json(int64_t{value}) {}
Json::Json(int64_t value) : value_(Number{std::to_string(value)}) {}
Json::Json(Number value) : value_(std::move(value)) {}
Json::Json(const char* value) : value_(std::string(value)) {}
Json::Json(std::string_view value) : value_(std::string(value)) {}
Json::Json(std::string value) : value_(std::move(value)) {}
Json::Json(Array value) : value_(std::move(value)) {}
Json::Json(Object value) : value_(std::move(value)) {}
Json::Json(const Json&) = default;
Json::Json(Json&&) noexcept = default;
Json& Json::operator=(const Json&) = default;
Json& Json::operator=(Json&&) noexcept = default;
Json::~Json() = default;

Json Json::object(std::initializer_list<Member> members) { return Object(members); }

Result<Json> Json::parse(std::string_view text) {
  return parse_json(text, [](size_t offset) { return fmt::format("byte {}", offset); });
}

Result<Json> Json::parse_lines(std::string_view text, int64_t first_line) {
  return parse_json(text, [&](size_t offset) {
    return fmt::format("line {}", first_line + std::ranges::count(text.substr(0, offset), '\n'));
  });
}

std::string Json::dump() const {
  rapidjson::StringBuffer buffer;
  rapidjson::Writer writer(buffer);
  write(*this, writer);
  return {buffer.GetString(), buffer.GetSize()};
}

std::string_view Json::text() const {
  if (const auto* number = std::get_if<Number>(&value_)) return number->text;
  return get_or_empty<std::string>(value_);
}

std::optional<int64_t> Json::integer() const { return is_number() ? parse_integer(text()) : std::nullopt; }

std::optional<bool> Json::boolean() const {
  const bool* value = std::get_if<bool>(&value_);
  return value != nullptr ? std::optional(*value) : std::nullopt;
}

const Json::Array& Json::items() const { return get_or_empty<Array>(value_); }
const Json::Object& Json::members() const { return get_or_empty<Object>(value_); }

const Json& Json::operator[](std::string_view key) const {
  static const Json kNull;
  const auto found = std::ranges::find(members(), key, &Member::first);
  return found != members().end() ? found->second : kNull;
}

Json& Json::edit(std::string_view key) {
  if (!is_object()) value_ = Object();
  auto& members = std::get<Object>(value_);
  const auto found = std::ranges::find(members, key, &Member::first);
  return found != members.end() ? found->second : members.emplace_back(key, Json()).second;
}

Json::Array& Json::edit_items() {
  if (!is_array()) value_ = Array();
  return std::get<Array>(value_);
}

void Json::erase(std::string_view key) {
  if (auto* members = std::get_if<Object>(&value_)) {
    std::erase_if(*members, [&](const Member& member) { return member.first == key; });
  }
}

}  // namespace plimsoll
