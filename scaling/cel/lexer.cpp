#include "scaling/cel/lexer.h"

#include <algorithm>
#include <charconv>

#include "support/text.h"

namespace plimsoll::cel {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_name_character(char c) { return is_digit(c) || c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

void append_utf8(std::string& text, uint32_t code) {
  if (code < 0x80) {
    text += static_cast<char>(code);
    return;
  }
  const unsigned following = 1U + (code >= 0x800 ? 1U : 0U) + (code >= 0x10000 ? 1U : 0U);
  text += static_cast<char>((0xFF80U >> following) | (code >> (6 * following)));
  for (unsigned i = following; i > 0; --i) text += static_cast<char>(0x80U | ((code >> (6 * (i - 1))) & 0x3FU));
}

class Lexer {
 public:
  explicit Lexer(std::string_view source) : source_(source), rest_(source) {}

  Result<Token> next() {
    skip_blanks();
    Token token{.begin = offset()};
    const Result<Token::Kind> kind = scan(token.text);
    if (!kind) return invalid("{} at character {}", kind.error().message, token.begin + 1);
    token.kind = *kind;
    token.spelling = source_.substr(token.begin, offset() - token.begin);
    return token;
  }

 private:
  size_t offset() const { return source_.size() - rest_.size(); }
  char peek(size_t ahead = 0) const { return ahead < rest_.size() ? rest_[ahead] : '\0'; }
  bool is_quote(size_t ahead) const { return peek(ahead) == '"' || peek(ahead) == '\''; }

  void skip(bool (*belongs)(char)) {
    while (!rest_.empty() && belongs(rest_[0])) rest_.remove_prefix(1);
  }

  void skip_blanks() {
    while (true) {
      skip([](char c) { return c == ' ' || c == '\t' || c == '\n' || c == '\r' || c == '\f'; });
      if (!rest_.starts_with("//")) return;
      skip([](char c) { return c != '\n'; });
    }
  }

  Result<Token::Kind> scan(std::string& text) {
    if (rest_.empty()) return Token::Kind::End;
    if (is_quote(0)) return scan_string(text, false);
    if (is_quote(1) && (remove_prefix(rest_, "r") || remove_prefix(rest_, "R"))) return scan_string(text, true);
    if (is_quote(1) && (peek() == 'b' || peek() == 'B')) return invalid("bytes are not supported");
    if (is_digit(peek()) || (peek() == '.' && is_digit(peek(1)))) return scan_number();
    if (is_name_character(peek())) {
      skip(is_name_character);
      return Token::Kind::Name;
    }
    for (const std::string_view pair : {"&&", "||", "==", "!=", "<=", ">="}) {
      if (remove_prefix(rest_, pair)) return Token::Kind::Punctuation;
    }
    if (peek() == '{') return invalid("a map or message in braces is not supported");
    if (std::string_view("()[].,?:!<>+-*/%").find(peek()) == std::string_view::npos) {
      return invalid("unexpected {}", quote(shorten(rest_, 16)));
    }
    rest_.remove_prefix(1);
    return Token::Kind::Punctuation;
  }

  // The parser reads the digits, since only it knows the sign.
  Result<Token::Kind> scan_number() {
    Token::Kind kind = Token::Kind::Int;
    if (remove_prefix(rest_, "0x")) {
      skip([](char c) { return is_digit(c) || (c >= 'a' && c <= 'f') || (c >= 'A' && c <= 'F'); });
    } else {
      skip(is_digit);
      if (peek() == '.' && is_digit(peek(1))) {
        kind = Token::Kind::Double;
        rest_.remove_prefix(1);
        skip(is_digit);
      }
      const size_t first_digit = peek(1) == '+' || peek(1) == '-' ? 2 : 1;
      if ((peek() == 'e' || peek() == 'E') && is_digit(peek(first_digit))) {
        kind = Token::Kind::Double;
        rest_.remove_prefix(first_digit);
        skip(is_digit);
      }
    }
    if (peek() == 'u' || peek() == 'U') return invalid("an unsigned integer is not supported");
    return kind;
  }

  Result<Token::Kind> scan_string(std::string& text, bool raw) {
    const bool triple = peek(1) == peek() && peek(2) == peek();
    const std::string_view quotes = rest_.substr(0, triple ? 3 : 1);
    rest_.remove_prefix(quotes.size());
    while (!remove_prefix(rest_, quotes)) {
      if (rest_.empty() || (!triple && (peek() == '\n' || peek() == '\r'))) return invalid("a string is not closed");
      if (!raw && remove_prefix(rest_, "\\")) {
        if (!scan_escape(text)) return invalid("a bad escape is in the string");
      } else if (remove_prefix(rest_, "\r\n") || remove_prefix(rest_, "\r")) {
        text += '\n';
      } else {
        text += peek();
        rest_.remove_prefix(1);
      }
    }
    return Token::Kind::String;
  }

  bool scan_escape(std::string& text) {
    constexpr std::string_view kLetters = "abfnrtv\\'\"`?";
    constexpr std::string_view kMeanings = "\a\b\f\n\r\t\v\\'\"`?";
    if (const size_t at = kLetters.find(peek()); at != std::string_view::npos) {
      text += kMeanings[at];
      rest_.remove_prefix(1);
      return true;
    }
    if (remove_prefix(rest_, "x") || remove_prefix(rest_, "X")) return scan_code_point(text, 2, 16);
    if (remove_prefix(rest_, "u")) return scan_code_point(text, 4, 16);
    if (remove_prefix(rest_, "U")) return scan_code_point(text, 8, 16);
    return peek() <= '3' && scan_code_point(text, 3, 8);
  }

  bool scan_code_point(std::string& text, size_t digits, int base) {
    const std::string_view number = rest_.substr(0, digits);
    uint32_t code = 0;
    const auto read = std::from_chars(number.data(), number.data() + number.size(), code, base);
    if (number.size() < digits || read.ptr != number.data() + number.size()) return false;
    if (code > 0x10FFFF || (code >= 0xD800 && code < 0xE000)) return false;
    rest_.remove_prefix(digits);
    append_utf8(text, code);
    return true;
  }

  std::string_view source_;
  std::string_view rest_;
};

}  // namespace

Result<std::vector<Token>> tokenize(std::string_view source) {
  Lexer lexer(source);
  std::vector<Token> tokens;
  while (tokens.empty() || tokens.back().kind != Token::Kind::End) {
    Result<Token> token = lexer.next();
    if (!token) return failure_of(token);
    tokens.push_back(std::move(*token));
  }
  return tokens;
}

}  // namespace plimsoll::cel
