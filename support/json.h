// A JSON value with checked access: asking for what is absent, or of another type, gives an empty answer.
//
// Numbers keep their text and members keep their order, so a server's object can be edited and sent back whole.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "support/result.h"

namespace plimsoll {

class Json {
 public:
  struct Number {
    std::string text;
  };
  using Member = std::pair<std::string, Json>;
  using Array = std::vector<Json>;
  using Object = std::vector<Member>;

  static constexpr size_t kMaxDepth = 100;
  static constexpr size_t kMaxBytes = size_t{16} << 20U;

  Json();
  Json(bool value);
  Json(int value);
  Json(int64_t value);
  Json(Number value);
  Json(const char* value);
  Json(std::string_view value);
  Json(std::string value);
  Json(Array value);
  Json(Object value);
  Json(const Json&);
  Json(Json&&) noexcept;
  Json& operator=(const Json&);
  Json& operator=(Json&&) noexcept;
  ~Json();

  static Json object(std::initializer_list<Member> members = {});
  static Result<Json> parse(std::string_view text);
  // For text from a file, whose errors give a line instead of a byte. The text begins on `first_line`.
  static Result<Json> parse_lines(std::string_view text, int64_t first_line);
  std::string dump() const;

  bool is_null() const { return std::holds_alternative<std::monostate>(value_); }
  bool is_string() const { return std::holds_alternative<std::string>(value_); }
  bool is_number() const { return std::holds_alternative<Number>(value_); }
  bool is_array() const { return std::holds_alternative<Array>(value_); }
  bool is_object() const { return std::holds_alternative<Object>(value_); }

  // The text of a string or of a number.
  std::string_view text() const;
  std::string str() const { return std::string(text()); }
  std::optional<int64_t> integer() const;
  std::optional<bool> boolean() const;
  bool is_true() const { return boolean().value_or(false); }
  const Array& items() const;
  const Object& members() const;
  // Null when absent.
  const Json& operator[](std::string_view key) const;

  // These turn a value of another type into an empty object or array first.
  Json& edit(std::string_view key);
  Array& edit_items();
  void erase(std::string_view key);

 private:
  std::variant<std::monostate, bool, Number, std::string, Array, Object> value_;
};

}  // namespace plimsoll
