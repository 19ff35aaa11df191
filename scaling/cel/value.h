// What an expression computes with, and how two such values compare.
#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "scaling/model/quantity.h"

namespace plimsoll::cel {

// Owns nothing: texts and lists belong to the program, the device or the evaluator.
// An error is a value too, because `error || true` is true.
struct Value {
  enum class Kind : uint8_t {
    Error,     // `text` says why.
    Null,      //
    Bool,      // `number`
    Int,       // `number`
    Double,    // `real`
    String,    // `text`
    Version,   // `text`, which is valid.
    Amount,    // `quantity`
    List,      // `items`
    Optional,  // `items` is null or has one.
    Device,    //
    Domains,   // device.attributes, or device.capacity.
    Entries,   // What one of those has for the domain `text`.
  };

  Kind kind = Kind::Null;
  bool of_capacity = false;  // For Domains and Entries.
  int64_t number = 0;
  double real = 0;
  std::string_view text;
  const std::vector<Value>* items = nullptr;
  Quantity quantity;

  static Value boolean(bool truth) { return {.kind = Kind::Bool, .number = truth ? 1 : 0}; }
  static Value integer(int64_t number) { return {.kind = Kind::Int, .number = number}; }
  static Value string(std::string_view text) { return {.kind = Kind::String, .text = text}; }
  static Value error(std::string_view why) { return {.kind = Kind::Error, .text = why}; }

  bool failed() const { return kind == Kind::Error; }
  bool is(bool truth) const { return kind == Kind::Bool && (number != 0) == truth; }
  bool is_number() const { return kind == Kind::Int || kind == Kind::Double; }
  bool is_map() const { return kind == Kind::Domains || kind == Kind::Entries; }
};

// With its article, such as "an int".
std::string_view type_of(const Value& value);
// For a message: 8, "a100", 1.2.3 or 16Gi.
std::string spell(const Value& value);

// Of two numbers, or two bools, strings, versions or quantities. Other pairs have none.
std::optional<std::partial_ordering> order_of(const Value& a, const Value& b);

}  // namespace plimsoll::cel
