// Recursive descent. After the first error the parser sees only the end of the input, so every rule returns promptly
// and none has to pass the error up.
#include <re2/re2.h>

#include <algorithm>
#include <charconv>
#include <limits>

#include "scaling/cel/lexer.h"
#include "scaling/cel/program.h"
#include "support/text.h"

namespace plimsoll::cel {
namespace {

struct Signature {
  std::string_view name;
  Op op;
  bool is_method;
  size_t operands;
};

constexpr Signature kSignatures[] = {
    {"size", Op::Size, false, 1},
    {"size", Op::Size, true, 1},
    {"matches", Op::Matches, false, 2},
    {"matches", Op::Matches, true, 2},
    {"contains", Op::Contains, true, 2},
    {"startsWith", Op::StartsWith, true, 2},
    {"endsWith", Op::EndsWith, true, 2},
    {"lowerAscii", Op::LowerAscii, true, 1},
    {"upperAscii", Op::UpperAscii, true, 1},
    {"quantity", Op::ToQuantity, false, 1},
    {"semver", Op::ToVersion, false, 1},
    {"semver", Op::ToVersion, false, 2},
    {"compareTo", Op::CompareTo, true, 2},
    {"isGreaterThan", Op::IsGreaterThan, true, 2},
    {"isLessThan", Op::IsLessThan, true, 2},
    {"major", Op::Major, true, 1},
    {"minor", Op::Minor, true, 1},
    {"patch", Op::Patch, true, 1},
    {"asInteger", Op::AsInteger, true, 1},
    {"orValue", Op::OrValue, true, 2},
};

struct Infix {
  std::string_view spelling;
  Op op;
  int level;  // A higher one binds tighter.
};

constexpr Infix kInfixes[] = {
    {"||", Op::Or, 0},    {"&&", Op::And, 1},         {"==", Op::Equal, 2},   {"!=", Op::NotEqual, 2},
    {"<", Op::Less, 2},   {"<=", Op::LessOrEqual, 2}, {">", Op::Greater, 2},  {">=", Op::GreaterOrEqual, 2},
    {"in", Op::In, 2},    {"+", Op::Add, 3},          {"-", Op::Subtract, 3}, {"*", Op::Multiply, 4},
    {"/", Op::Divide, 4}, {"%", Op::Remainder, 4},
};

// In RE2's instructions, over all the patterns of an expression.
constexpr int kMaxPatternSize = 20'000;

class Parser {
 public:
  explicit Parser(std::vector<Token> tokens) : tokens_(std::move(tokens)) {}

  Result<Term> whole() {
    Term term = expression();
    if (peek().kind != Token::Kind::End) unexpected("an operator");
    if (!error_.empty()) return invalid("{}", error_);
    return term;
  }

 private:
  const Token& peek(size_t ahead = 0) const { return tokens_[std::min(next_ + ahead, tokens_.size() - 1)]; }

  const Token& take() {
    const Token& token = peek();
    end_ = token.begin + token.spelling.size();
    ++next_;
    return token;
  }

  bool accept(std::string_view spelling) {
    if (peek().spelling != spelling) return false;
    take();
    return true;
  }

  void expect(std::string_view spelling) {
    if (!accept(spelling)) unexpected(quote(spelling));
  }

  std::string_view name() {
    if (peek().kind != Token::Kind::Name) unexpected("a name");
    return take().spelling;
  }

  void refuse(std::string why) {
    if (error_.empty()) error_ = std::move(why);
    next_ = tokens_.size();
  }

  void unexpected(std::string_view wanted) {
    const std::string found = peek().kind == Token::Kind::End ? "the end" : quote(shorten(peek().spelling, 40));
    refuse(fmt::format("expected {} at character {}, and found {}", wanted, peek().begin + 1, found));
  }

  void refuse_depth() { refuse(fmt::format("it is nested more than {} deep", Program::kMaxDepth)); }

  // Makes `child` the last operand. The term then reaches to the last token that was taken.
  void adopt(Term& term, Term child) {
    term.height = std::max(term.height, child.height + 1);
    term.end = end_;
    term.operands.push_back(std::move(child));
    if (term.height > Program::kMaxDepth) refuse_depth();
  }

  Term around(Term first, Op op, std::string_view text = {}) {
    Term term{.op = op, .begin = first.begin, .text = std::string(text)};
    adopt(term, std::move(first));
    return term;
  }

  void close(Term& term, std::string_view bracket) {
    expect(bracket);
    term.end = end_;
  }

  Term expression() {
    if (++depth_ > Program::kMaxDepth) refuse_depth();
    Term term = infix(0);
    if (accept("?")) {
      term = around(std::move(term), Op::Conditional, "?:");
      adopt(term, infix(0));
      expect(":");
      adopt(term, expression());
    }
    --depth_;
    return term;
  }

  Term infix(int lowest_level) {
    Term term = prefixed();
    while (true) {
      const auto* found = std::ranges::find(kInfixes, peek().spelling, &Infix::spelling);
      if (found == std::end(kInfixes) || found->level < lowest_level) return term;
      take();
      // A long chain of && or || stays one level deep.
      const bool continues = term.op == found->op && (term.op == Op::And || term.op == Op::Or);
      if (!continues) term = around(std::move(term), found->op, found->spelling);
      adopt(term, infix(found->level + 1));
    }
  }

  Term prefixed() {
    const Token& first = peek();
    if (first.spelling != "!" && (first.spelling != "-" || is_at_number())) return suffixed();
    bool odd = false;  // Pairs cancel, whatever the operand's type.
    while (accept(first.spelling)) odd = !odd;
    Term term = suffixed();
    if (odd) term = around(std::move(term), first.spelling == "!" ? Op::Not : Op::Negate, first.spelling);
    term.begin = first.begin;
    return term;
  }

  Term suffixed() {
    Term term = primary();
    while (true) {
      if (accept("[")) {
        term = around(std::move(term), accept("?") ? Op::OptionalMember : Op::Member);
        adopt(term, expression());
        close(term, "]");
      } else if (accept(".")) {
        term = after_dot(std::move(term));
      } else {
        return term;
      }
    }
  }

  Term after_dot(Term receiver) {
    const bool optional = accept("?");
    const size_t begin = peek().begin;
    const std::string_view field = name();
    Term term = around(std::move(receiver), optional ? Op::OptionalMember : Op::Member, field);
    if (optional || !accept("(")) {
      adopt(term, {.op = Op::Text, .begin = begin, .end = end_, .text = std::string(field)});
    } else if (field == "exists" || field == "all") {
      term.op = field == "all" ? Op::All : Op::Exists;
      const std::string_view variable = name();
      expect(",");
      if (peek(1).spelling == ",") refuse(fmt::format("the function {} with two variables is not supported", field));
      finish_scope(term, variable);
    } else {
      finish_call(term, true);
    }
    return term;
  }

  void finish_scope(Term& term, std::string_view variable) {
    variables_.push_back(variable);
    adopt(term, expression());
    variables_.pop_back();
    close(term, ")");
  }

  void finish_call(Term& call, bool is_method) {
    // Before the arguments, which may use the variable of a macro that is not known.
    if (std::ranges::find(kSignatures, call.text, &Signature::name) == std::end(kSignatures)) {
      refuse(fmt::format("the function {} is not supported", shorten(call.text, 60)));
    }
    if (peek().spelling != ")") adopt(call, expression());
    while (accept(",")) adopt(call, expression());
    close(call, ")");
    const auto* found = std::ranges::find_if(kSignatures, [&](const Signature& signature) {
      return signature.name == call.text && signature.is_method == is_method &&
             signature.operands == call.operands.size();
    });
    if (found == std::end(kSignatures)) {
      refuse(fmt::format("the function {} is not supported with these arguments", call.text));
      return;
    }
    call.op = found->op;
    if (call.op == Op::Matches && call.operands[1].op == Op::Text) precompile(call);
  }

  void precompile(Term& call) {
    const auto pattern = compile_pattern(call.operands[1].text);
    if (!pattern) {
      refuse(pattern.error().message);
      return;
    }
    call.pattern = *pattern;
    pattern_size_ += call.pattern->ProgramSize();
    if (pattern_size_ > kMaxPatternSize) refuse("its patterns are too large");
  }

  Term primary() {
    const size_t begin = peek().begin;
    Term term;
    if (is_at_number()) {
      term.constant = number();
    } else if (peek().kind == Token::Kind::String) {
      term = {.op = Op::Text, .text = take().text};
    } else if (accept("(")) {
      term = expression();
      expect(")");
    } else if (accept("[")) {
      term.op = Op::List;
      for (bool more = true; more && peek().spelling != "]"; more = accept(",")) adopt(term, expression());
      expect("]");
    } else if (peek().kind == Token::Kind::Name) {
      term = named(take().spelling);
    } else {
      unexpected("a value");
    }
    term.begin = begin;
    term.end = end_;
    return term;
  }

  bool is_at_number() const {
    const Token::Kind kind = peek(peek().spelling == "-" ? 1 : 0).kind;
    return kind == Token::Kind::Int || kind == Token::Kind::Double;
  }

  Value number() {
    const std::string_view sign = accept("-") ? "-" : "";
    const Token& token = take();
    std::string_view digits = token.spelling;
    const int base = remove_prefix(digits, "0x") ? 16 : 10;
    const std::string text = std::string(sign).append(digits);
    const char* end = text.data() + text.size();
    Value value{.kind = token.kind == Token::Kind::Int ? Value::Kind::Int : Value::Kind::Double};
    const auto read = token.kind == Token::Kind::Int ? std::from_chars(text.data(), end, value.number, base)
                                                     : std::from_chars(text.data(), end, value.real);
    if (read.ec != std::errc()) refuse(fmt::format("the number {} is out of range", shorten(token.spelling, 40)));
    return value;
  }

  Term named(std::string_view word) {
    if (word == "true" || word == "false") return {.constant = Value::boolean(word == "true")};
    if (word == "null") return {};
    if (accept("(")) return word == "has" ? presence_test() : function_call(std::string(word));
    for (size_t slot = variables_.size(); slot > 0; --slot) {
      if (variables_[slot - 1] == word) return {.op = Op::Variable, .slot = slot - 1};
    }
    if (peek(2).spelling == "(" && accept(".")) {
      const std::string qualified = fmt::format("{}.{}", word, name());
      expect("(");
      return qualified == "cel.bind" ? binding() : function_call(qualified);
    }
    refuse(fmt::format("the name {} is not known; the only variable is device", shorten(word, 60)));
    return {};
  }

  Term function_call(std::string function) {
    Term call{.text = std::move(function)};
    finish_call(call, false);
    return call;
  }

  Term presence_test() {
    Term term = expression();
    if (term.op != Op::Member || term.text.empty()) refuse("the function has takes a field, as in has(a.b)");
    term.op = Op::Has;
    expect(")");
    return term;
  }

  Term binding() {
    const std::string_view variable = name();
    expect(",");
    Term term = around(expression(), Op::Bind);
    expect(",");
    finish_scope(term, variable);
    return term;
  }

  std::vector<Token> tokens_;
  size_t next_ = 0;
  size_t end_ = 0;  // Of the last token that was taken.
  int depth_ = 0;
  int pattern_size_ = 0;
  std::vector<std::string_view> variables_ = {"device"};
  std::string error_;
};

}  // namespace

Result<Term> parse_term(std::string_view source) {
  if (source.size() > Program::kMaxBytes) {
    return invalid("it has {} bytes, and the limit is {}", source.size(), Program::kMaxBytes);
  }
  Result<std::vector<Token>> tokens = tokenize(source);
  if (!tokens) return failure_of(tokens);
  return Parser(std::move(*tokens)).whole();
}

Result<std::shared_ptr<const RE2>> compile_pattern(std::string_view pattern) {
  RE2::Options options;
  options.set_log_errors(false);
  options.set_max_mem(256 << 10);
  auto compiled = std::make_shared<const RE2>(std::string(pattern), options);
  if (!compiled->ok()) {
    return invalid("{} is not an RE2 pattern: {}", quote(pattern), escape_controls(shorten(compiled->error(), 100)));
  }
  return compiled;
}

}  // namespace plimsoll::cel
