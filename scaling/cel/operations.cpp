// The evaluator's operators and functions.
#include <re2/re2.h>

#include <algorithm>
#include <limits>

#include "scaling/cel/evaluator.h"
#include "scaling/cel/semver.h"
#include "support/text.h"

namespace plimsoll::cel {
namespace {

// These have methods in place of < and >, and it is an error to ask whether one equals a value of another type.
bool is_library_type(const Value& value) {
  return value.kind == Value::Kind::Version || value.kind == Value::Kind::Amount;
}

bool is_saturated(const Value& value) {
  return value.kind == Value::Kind::Amount && std::abs(value.quantity.whole()) == Quantity::kLargest;
}

Value too_large() { return Value::error("a quantity of 1Pi or more is not supported here"); }

Value on_integers(Op op, int64_t a, int64_t b) {
  int64_t result = 0;
  bool overflow = false;
  if (op == Op::Add) {
    overflow = __builtin_add_overflow(a, b, &result);
  } else if (op == Op::Subtract) {
    overflow = __builtin_sub_overflow(a, b, &result);
  } else if (op == Op::Multiply) {
    overflow = __builtin_mul_overflow(a, b, &result);
  } else if (b == 0) {
    return Value::error("division by zero");
  } else if (a == std::numeric_limits<int64_t>::min() && b == -1) {
    overflow = true;
  } else {
    result = op == Op::Divide ? a / b : a % b;
  }
  return overflow ? Value::error("integer overflow") : Value::integer(result);
}

std::optional<Value> arithmetic(Op op, const Value& a, const Value& b) {
  if (a.kind != Value::Kind::Int || b.kind != Value::Kind::Int) return std::nullopt;
  return on_integers(op, a.number, b.number);
}

std::optional<Value> comparison(Op op, const Value& a, const Value& b) {
  const bool is_method = op == Op::CompareTo || op == Op::IsGreaterThan || op == Op::IsLessThan;
  const auto order = order_of(a, b);
  if (!order || is_method != is_library_type(a)) return std::nullopt;
  if (is_saturated(a) && std::is_eq(*order)) return too_large();
  switch (op) {
    case Op::Less:
    case Op::IsLessThan:
      return Value::boolean(std::is_lt(*order));
    case Op::Greater:
    case Op::IsGreaterThan:
      return Value::boolean(std::is_gt(*order));
    case Op::LessOrEqual:
      return Value::boolean(std::is_lteq(*order));
    case Op::GreaterOrEqual:
      return Value::boolean(std::is_gteq(*order));
    default:
      return Value::integer((std::is_gt(*order) ? 1 : 0) - (std::is_lt(*order) ? 1 : 0));
  }
}

std::optional<Value> as_integer(const Value& value) {
  if (value.kind != Value::Kind::Amount) return std::nullopt;
  if (is_saturated(value)) return too_large();
  const int64_t whole = value.quantity.whole();
  if (Quantity::parse(std::to_string(whole)) != value.quantity) return Value::error("the quantity is not an integer");
  return Value::integer(whole);
}

std::optional<Value> version_part(const Value& value, size_t index) {
  if (value.kind != Value::Kind::Version) return std::nullopt;
  return Value::integer(static_cast<int64_t>(Semver::parse(value.text).value_or(Semver()).numbers.at(index)));
}

std::string with_case(std::string_view text, char from, char to) {
  std::string changed(text);
  for (char& c : changed) {
    if (c >= from && c < from + 26) c = static_cast<char>(c - from + to);
  }
  return changed;
}

int64_t count_characters(std::string_view text) {
  return std::ranges::count_if(text, [](char c) { return (static_cast<unsigned char>(c) & 0xC0U) != 0x80U; });
}

}  // namespace

std::optional<Value> Evaluator::apply(const Term& term, const Value& a, const Value& b) {
  switch (term.op) {
    case Op::Not:
      return a.kind == Value::Kind::Bool ? std::optional(Value::boolean(a.is(false))) : std::nullopt;
    case Op::Negate:
      return arithmetic(Op::Subtract, Value::integer(0), a);
    case Op::Equal:
      if (is_library_type(a) && a.kind != b.kind && b.kind != Value::Kind::Null) return std::nullopt;
      return equal(a, b);
    case Op::NotEqual: {
      const Value same = equal(a, b);
      return same.failed() ? same : Value::boolean(same.is(false));
    }
    case Op::Less:
    case Op::LessOrEqual:
    case Op::Greater:
    case Op::GreaterOrEqual:
    case Op::CompareTo:
    case Op::IsGreaterThan:
    case Op::IsLessThan:
      return comparison(term.op, a, b);
    case Op::In:
      return is_in(a, b);
    case Op::Add:
      return add(a, b);
    case Op::Subtract:
    case Op::Multiply:
    case Op::Divide:
    case Op::Remainder:
      return arithmetic(term.op, a, b);
    case Op::Major:
      return version_part(a, 0);
    case Op::Minor:
      return version_part(a, 1);
    case Op::Patch:
      return version_part(a, 2);
    case Op::AsInteger:
      return as_integer(a);
    case Op::Size:
      if (a.kind == Value::Kind::List || a.is_map()) return Value::integer(std::ssize(items_of(a)));
      [[fallthrough]];
    default:
      return a.kind == Value::Kind::String ? on_string(term, a.text, b) : std::nullopt;
  }
}

// Values of different types are unequal. An error here means that we cannot tell.
Value Evaluator::equal(const Value& a, const Value& b) {
  spend(1 + (a.text.size() / 16));
  if (const auto order = order_of(a, b)) {
    return is_saturated(a) && std::is_eq(*order) ? too_large() : Value::boolean(std::is_eq(*order));
  }
  if (a.is_map() && b.is_map()) return Value::error("comparing maps is not supported");
  if (a.kind != b.kind) return Value::boolean(false);
  if (a.items == nullptr || b.items == nullptr) return Value::boolean(a.items == b.items);
  if (a.items->size() != b.items->size()) return Value::boolean(false);
  for (size_t i = 0; i < a.items->size() && !is_halted(); ++i) {
    const Value& item = (*a.items)[i];
    // Bindings can nest lists far deeper than the expression is, and the stack would follow.
    if (item.items != nullptr) return Value::error("comparing nested lists is not supported");
    const Value same = equal(item, (*b.items)[i]);
    if (!same.is(true)) return same;
  }
  return Value::boolean(true);
}

std::optional<Value> Evaluator::is_in(const Value& item, const Value& container) {
  if (container.kind != Value::Kind::List && !container.is_map()) return std::nullopt;
  for (const Value& candidate : items_of(container)) {
    const Value same = equal(item, candidate);
    if (!same.is(false) || is_halted()) return same;
  }
  return Value::boolean(false);
}

std::optional<Value> Evaluator::add(const Value& a, const Value& b) {
  if (a.kind == Value::Kind::String && b.kind == a.kind) return Value::string(keep(std::string(a.text).append(b.text)));
  if (a.kind != Value::Kind::List || b.kind != a.kind) return arithmetic(Op::Add, a, b);
  spend(a.items->size() + b.items->size());
  std::vector<Value> items = *a.items;
  items.insert(items.end(), b.items->begin(), b.items->end());
  return Value{.kind = Value::Kind::List, .items = keep(std::move(items))};
}

std::optional<Value> Evaluator::on_string(const Term& term, std::string_view text, const Value& argument) {
  switch (term.op) {
    case Op::Size:
      return Value::integer(count_characters(text));
    case Op::LowerAscii:
      return Value::string(keep(with_case(text, 'A', 'a')));
    case Op::UpperAscii:
      return Value::string(keep(with_case(text, 'a', 'A')));
    case Op::ToQuantity: {
      const Result<Quantity> quantity = Quantity::parse(text);
      return quantity ? Value{.kind = Value::Kind::Amount, .quantity = *quantity} : error(quantity.error().message);
    }
    case Op::ToVersion:
      if (term.operands.size() > 1 && argument.kind != Value::Kind::Bool) return std::nullopt;
      return version(argument.is(true) ? keep(normalize_version(text)) : text);
    default:
      break;
  }
  if (argument.kind != Value::Kind::String) return std::nullopt;
  if (term.op == Op::StartsWith) return Value::boolean(text.starts_with(argument.text));
  if (term.op == Op::EndsWith) return Value::boolean(text.ends_with(argument.text));
  if (term.op == Op::Matches) return search(term, text, argument.text);
  spend(text.size() * argument.text.size() / 1024);
  return Value::boolean(!is_halted() && text.find(argument.text) != std::string_view::npos);
}

Value Evaluator::search(const Term& term, std::string_view text, std::string_view pattern) {
  constexpr size_t kStepsToCompile = 500;
  std::shared_ptr<const RE2> compiled = term.pattern;
  if (!compiled) {
    spend(kStepsToCompile + pattern.size());
    const auto fresh = compile_pattern(is_halted() ? "" : pattern);
    if (!fresh) return error(fresh.error().message);
    compiled = *fresh;
    spend(static_cast<size_t>(compiled->ProgramSize()));
  }
  spend(text.size() * static_cast<size_t>(compiled->ProgramSize()) / 64);
  return Value::boolean(!is_halted() && RE2::PartialMatch({text.data(), text.size()}, *compiled));
}

Value Evaluator::version(std::string_view text) {
  if (Semver::parse(text)) return {.kind = Value::Kind::Version, .text = text};
  return error(fmt::format("{} is not a version; write it like 1.2.3", quote(text)));
}

}  // namespace plimsoll::cel
