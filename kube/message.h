// Reads an API object from protobuf or JSON through one description of its fields.
//
//   constexpr kube::Field<Taint> kTaint[] = {
//       {"key", 1, [](Taint& taint, const kube::Value& value) { taint.key = value.text(); }},
//   };
//
// A reader is called once for each element of a repeated field. Fields that are not described are skipped.
// A value of the wrong type throws DecodeError, which decode_safely() turns into a Result.
#pragma once

#include <absl/container/flat_hash_set.h>
#include <memory>
#include <span>
#include <stdexcept>
#include <string_view>
#include <vector>

#include "support/json.h"
#include "support/time.h"

namespace plimsoll::kube {

class Value;

template <typename T>
struct Field {
  std::string_view name;  // Empty for a message whose fields JSON writes inline.
  uint32_t number;
  void (*read)(T&, const Value&);
};

class DecodeError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;

  // In JSON, the keys and list indexes that lead to the value, innermost first; and what is wrong with it.
  struct Place {
    std::vector<std::string> path;
    std::string cause;
  };
  std::shared_ptr<Place> place = std::make_shared<Place>(Place{{}, what()});
};

// Notes each JSON value that a decoder is given on this thread, for as long as it exists.
class ReadTrace {
 public:
  ReadTrace();
  ReadTrace(const ReadTrace&) = delete;
  ReadTrace& operator=(const ReadTrace&) = delete;
  ~ReadTrace();

  static void note(const Json& value);
  // A copy without the members that were not read.
  Json pruned(const Json& value) const;

 private:
  absl::flat_hash_set<const Json*> read_;
};

// A view: the bytes or the Json must outlive it.
class Value {
 public:
  explicit Value(const Json& json) : json_(&json) {}
  static Value from_protobuf(std::string_view bytes) { return {bytes, std::nullopt}; }

  bool is_json() const { return json_ != nullptr; }
  // For custom resources, which have no protobuf form.
  const Json& json() const;

  std::string_view text() const { return json_ == nullptr && !varint_ ? bytes_ : json_text(); }
  int64_t integer() const;
  // An integer that is not negative and fits an int.
  int count() const;
  bool flag() const;
  // A double, which only protobuf has.
  double real() const;
  std::optional<Time> time() const;
  std::string_view quantity() const;

  template <typename T>
  void read_into(T& target, std::span<const Field<std::type_identity_t<T>>> fields) const {
    if (json_ != nullptr) {
      for (const Field<T>& field : fields) {
        for_json_field(field.name, [&](const Value& value) { field.read(target, value); });
      }
      return;
    }
    for (Cursor cursor(*this); cursor.next();) {
      for (const Field<T>& field : fields) {
        if (field.number != cursor.number()) continue;
        field.read(target, cursor.value());
        break;
      }
    }
  }

  template <typename T, size_t N>
  T read(const Field<T> (&fields)[N]) const {
    T target{};
    read_into(target, fields);
    return target;
  }

  // Calls visit(value) for each occurrence of one field, where a table would be more than is needed.
  template <typename Visit>
  void for_field(std::string_view name, uint32_t number, const Visit& visit) const {
    if (json_ != nullptr) {
      for_json_field(name, visit);
      return;
    }
    for (Cursor cursor(*this); cursor.next();) {
      if (cursor.number() == number) visit(cursor.value());
    }
  }

  // The text of one field; empty when it is absent.
  std::string_view text_of(std::string_view name, uint32_t number) const;

  // Calls visit(key, value) for a map field's entries: all of them in JSON, and one in protobuf.
  template <typename Visit>
  void for_entries(const Visit& visit) const {
    if (json_ != nullptr) {
      for (const auto& [key, value] : json_object()) {
        ReadTrace::note(value);
        within(key, [&, &key = key, &value = value] { visit(key, Value(value)); });
      }
      return;
    }
    const auto [key, value] = protobuf_entry();
    visit(key, from_protobuf(value));
  }

 private:
  // Steps through the fields of a protobuf message.
  class Cursor {
   public:
    explicit Cursor(const Value& message) : rest_(message.text()) {}
    bool next() { return !rest_.empty() && (try_take_short_field() || try_take_any_field()); }
    uint32_t number() const { return number_; }
    Value value() const { return {bytes_, varint_}; }

   private:
    // Most fields have a low number and a short value: a byte of tag, and a byte that is a length or a small integer.
    // This is the hottest code there is.
    bool try_take_short_field() {
      if (rest_.size() < 2) return false;
      const auto tag = static_cast<unsigned char>(rest_[0]);
      const auto second = static_cast<unsigned char>(rest_[1]);
      const bool is_integer = (tag & 7U) == 0;
      const size_t size = is_integer ? 0 : second;
      if ((tag & 0x85U) != 0 || tag < 8 || second >= 0x80 || size > rest_.size() - 2) return false;
      number_ = tag >> 3U;
      bytes_ = {rest_.data() + 2, size};
      varint_ = is_integer ? std::optional<int64_t>(second) : std::nullopt;
      rest_.remove_prefix(2 + size);
      return true;
    }
    bool try_take_any_field();

    std::string_view rest_;
    uint32_t number_ = 0;
    std::string_view bytes_;
    std::optional<int64_t> varint_;
  };

  Value(std::string_view bytes, std::optional<int64_t> varint) : bytes_(bytes), varint_(varint) {}
  std::string_view json_text() const;
  const Json::Object& json_object() const;
  std::pair<std::string_view, std::string_view> protobuf_entry() const;
  [[noreturn]] static void rethrow_within(std::string_view name, const DecodeError& error);

  template <typename Action>
  static void within(std::string_view name, const Action& action) {
    try {
      action();
    } catch (const DecodeError& error) {
      rethrow_within(name, error);
    }
  }

  template <typename Visit>
  void for_json_field(std::string_view name, const Visit& visit) const {
    json_object();
    const Json& found = name.empty() ? *json_ : (*json_)[name];
    if (found.is_null()) return;
    ReadTrace::note(found);
    within(name, [&] {
      if (!found.is_array()) visit(Value(found));
      for (size_t i = 0; i < found.items().size(); ++i) {
        try {
          visit(Value(found.items()[i]));
        } catch (const DecodeError& error) {
          error.place->path.push_back(std::to_string(i));
          throw;
        }
      }
    });
  }

  const Json* json_ = nullptr;
  std::string_view bytes_;
  std::optional<int64_t> varint_;
};

// The object inside a protobuf envelope.
Value open_envelope(std::string_view bytes);

constexpr std::string_view kProtobufType = "application/vnd.kubernetes.protobuf";
constexpr std::string_view kEnvelopeMagic{"k8s\0", 4};

template <typename Decode>
Result<std::invoke_result_t<Decode>> decode_safely(const Decode& decode) {
  try {
    if constexpr (std::is_void_v<std::invoke_result_t<Decode>>) {
      decode();
      return {};
    } else {
      return decode();
    }
  } catch (const DecodeError& error) {
    return invalid("{}", error.what());
  }
}

}  // namespace plimsoll::kube
