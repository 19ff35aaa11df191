// An expression as a tree. Names of functions and variables are resolved, and fixed patterns are compiled.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "scaling/cel/value.h"
#include "support/result.h"

namespace re2 {
class RE2;
}

namespace plimsoll::cel {

// The receiver of a method is its first operand.
enum class Op : uint8_t {
  // These choose which of their operands to evaluate.
  Constant,  // `constant`
  Text,      // `text`
  Variable,  // `slot`
  List,
  And,  // Of any number.
  Or,
  Conditional,
  Bind,    // The value of a new variable, and the body.
  Exists,  // The range of a new variable, and the condition.
  All,
  OrValue,
  // These have one or two operands, and fail if either does.
  Member,  // Both a.b and a['b'].
  OptionalMember,
  Has,
  Not,
  Negate,
  Equal,
  NotEqual,
  Less,
  LessOrEqual,
  Greater,
  GreaterOrEqual,
  In,
  Add,
  Subtract,
  Multiply,
  Divide,
  Remainder,
  Size,
  Contains,
  StartsWith,
  EndsWith,
  Matches,
  LowerAscii,
  UpperAscii,
  ToQuantity,
  ToVersion,
  CompareTo,
  IsGreaterThan,
  IsLessThan,
  Major,
  Minor,
  Patch,
  AsInteger,
};

struct Term {
  Op op = Op::Constant;
  int height = 1;
  size_t begin = 0;  // Its place in the source.
  size_t end = 0;
  size_t slot = 0;   // Variables are numbered from the outermost, which is `device`.
  std::string text;  // Or the name of the function or operator.
  Value constant;
  std::shared_ptr<const re2::RE2> pattern;
  std::vector<Term> operands;
};

struct Program {
  static constexpr size_t kMaxBytes = 10'240;  // The API server's own limit.
  static constexpr int kMaxDepth = 100;

  std::string source;
  Term root;
};

Result<Term> parse_term(std::string_view source);
Result<std::shared_ptr<const re2::RE2>> compile_pattern(std::string_view pattern);

}  // namespace plimsoll::cel
