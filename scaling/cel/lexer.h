// Cuts an expression into tokens.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "support/result.h"

namespace plimsoll::cel {

struct Token {
  enum class Kind : uint8_t { Name, Punctuation, Int, Double, String, End };

  Kind kind = Kind::End;
  size_t begin = 0;
  std::string_view spelling;
  std::string text;  // Of a String, with its escapes resolved.
};

// The last token is End. The tokens borrow from the source.
Result<std::vector<Token>> tokenize(std::string_view source);

}  // namespace plimsoll::cel
