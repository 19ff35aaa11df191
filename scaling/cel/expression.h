// The selectors of device classes and resource claims, which are written in the Common Expression Language (CEL).
//
// Only the part of the language that selectors use is known. Whatever else an expression holds is an error that names
// it, so a device is never taken to match on a guess. Size, depth and steps are bounded.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "scaling/model/quantity.h"
#include "support/result.h"
#include "support/symbol.h"

namespace plimsoll::cel {

// A name that was published without a domain has the driver's name as its domain, here and in Capacity.
struct Attribute {
  // Reading one of an Unknown type, such as a list, is an error.
  enum class Type : uint8_t { Int, Bool, String, Version, Unknown };

  Symbol domain;
  Symbol id;
  Type type = Type::Unknown;
  int64_t number = 0;  // An Int, or 0 or 1 for a Bool.
  Symbol text;         // A String or a Version.

  bool operator==(const Attribute&) const = default;
};

struct Capacity {
  Symbol domain;
  Symbol id;
  Quantity value;

  bool operator==(const Capacity&) const = default;
};

// What an expression sees as `device`. It borrows everything, and the lists may be in any order.
struct DeviceView {
  std::string_view driver;
  std::span<const Attribute> attributes;
  std::span<const Capacity> capacities;
  bool allow_multiple_allocations = false;
};

// Why a device is not selected. Reads as "needs a device with {needed}; this one has {found}".
struct Mismatch {
  std::string needed;  // "40Gi of memory", "model \"a100\"", or "`TEXT` true" for what has no simpler words.
  std::string found;   // "16Gi", "model \"t4\"", "no attribute model". Empty if there is nothing to add.
};

struct Program;

// Immutable, cheap to copy, and safe to share between threads.
class Expression {
 public:
  static Result<Expression> parse(std::string_view text);

  const std::string& text() const;
  Result<bool> matches(const DeviceView& device) const;
  // For a device that does not match: the first of the terms joined by && that is false or fails. Slow.
  Mismatch explain(const DeviceView& device) const;

  bool operator==(const Expression& other) const { return program_ == other.program_ || text() == other.text(); }

 private:
  explicit Expression(std::shared_ptr<const Program> program) : program_(std::move(program)) {}

  std::shared_ptr<const Program> program_;
};

}  // namespace plimsoll::cel
