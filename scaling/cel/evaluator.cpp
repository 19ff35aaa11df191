#include "scaling/cel/evaluator.h"

#include <algorithm>

#include "support/text.h"

namespace plimsoll::cel {
namespace {

constexpr size_t kBytesPerStep = 16;

std::optional<Value> field_of(const DeviceView& device, std::string_view name) {
  if (name == "driver") return Value::string(device.driver);
  if (name == "attributes") return Value{.kind = Value::Kind::Domains};
  if (name == "capacity") return Value{.kind = Value::Kind::Domains, .of_capacity = true};
  if (name == "allowMultipleAllocations") return Value::boolean(device.allow_multiple_allocations);
  return std::nullopt;
}

bool is_list_of_constants(const Term& term) {
  return term.op == Op::List && std::ranges::all_of(term.operands, [](const Term& item) {
           return item.op == Op::Text || (item.op == Op::Constant && item.constant.kind != Value::Kind::Null);
         });
}

}  // namespace

Value Evaluator::evaluate(const Term& term) {
  spend(1);
  if (is_halted()) return Value::error("it was halted");
  const std::vector<Term>& operands = term.operands;
  switch (term.op) {
    case Op::Constant:
      return term.constant;
    case Op::Text:
      return Value::string(term.text);
    case Op::Variable:
      return term.slot == 0 ? Value{.kind = Value::Kind::Device} : variables_.at(term.slot - 1);
    case Op::List:
      return list_of(term);
    case Op::And:
    case Op::Or:
      return junction(term);
    case Op::Bind:
      return with_variable(evaluate(operands[0]), operands[1]);
    case Op::Exists:
    case Op::All:
      return comprehension(term);
    default:
      break;
  }
  const Value a = evaluate(operands[0]);
  if (term.op == Op::In && is_list_of_constants(operands[1])) return in_constants(term, a);
  if (a.failed()) return a;
  if (term.op == Op::Conditional) {
    return a.kind == Value::Kind::Bool ? evaluate(operands[a.is(true) ? 1 : 2]) : wrong_type(term, a);
  }
  if (term.op == Op::OrValue) {
    if (a.kind != Value::Kind::Optional) return wrong_type(term, a);
    return a.items != nullptr ? a.items->front() : evaluate(operands[1]);
  }
  const Value b = operands.size() > 1 ? evaluate(operands[1]) : Value();
  if (b.failed()) return b;
  spend((a.text.size() + b.text.size()) / kBytesPerStep);
  if (term.op == Op::Member || term.op == Op::OptionalMember || term.op == Op::Has) return member(term, a, b);
  if (const std::optional<Value> result = apply(term, a, b)) return *result;
  if (operands.size() == 1) return wrong_type(term, a);
  return error(fmt::format("{} does not take {} and {}", term.text, type_of(a), type_of(b)));
}

std::string Evaluator::why_halted() const {
  return halt_.empty() ? fmt::format("it takes more than {} steps", kMaxSteps) : std::string(halt_);
}

Value Evaluator::wrong_type(const Term& term, const Value& operand) {
  return operand.failed() ? operand : error(fmt::format("{} does not take {}", term.text, type_of(operand)));
}

Value Evaluator::list_of(const Term& term) {
  std::vector<Value> items;
  for (const Term& operand : term.operands) {
    if (items.emplace_back(evaluate(operand)).failed()) return items.back();
  }
  return {.kind = Value::Kind::List, .items = keep(std::move(items))};
}

// The scheduler turns such a list into a hash set. An empty one hides an error on the left, and looking for a version
// in any other ends the whole evaluation.
Value Evaluator::in_constants(const Term& term, const Value& item) {
  const Term& list = term.operands[1];
  if (list.operands.empty()) return Value::boolean(false);
  if (item.kind == Value::Kind::Version) halt_ = "in does not take a version and a list of plain values";
  const Value items = list_of(list);
  return item.failed() ? item : is_in(item, items).value_or(items);
}

// Here and in a comprehension, one operand that decides the result outweighs any errors in the others.
Value Evaluator::junction(const Term& term) {
  const bool deciding = term.op == Op::Or;
  Value result = Value::boolean(!deciding);
  for (const Term& operand : term.operands) {
    const Value value = evaluate(operand);
    if (value.is(deciding)) return value;
    if (!value.is(!deciding) && !result.failed()) result = wrong_type(term, value);
  }
  return result;
}

Value Evaluator::comprehension(const Term& term) {
  const Value range = evaluate(term.operands[0]);
  if (range.kind != Value::Kind::List && !range.is_map()) return wrong_type(term, range);
  const bool deciding = term.op == Op::Exists;
  Value result = Value::boolean(!deciding);
  for (const Value& item : items_of(range)) {
    const Value value = with_variable(item, term.operands[1]);
    if (value.is(deciding) || is_halted()) return value;
    if (!value.is(!deciding) && !result.failed()) result = wrong_type(term, value);
  }
  return result;
}

Value Evaluator::with_variable(const Value& value, const Term& body) {
  bind(value);
  Value result = evaluate(body);
  unbind();
  return result;
}

Value Evaluator::member(const Term& term, const Value& container, const Value& key) {
  // After one optional step, the rest of a chain is optional too.
  const bool chained = container.kind == Value::Kind::Optional;
  std::optional<Value> found;
  if (!chained || container.items != nullptr) found = look_up(chained ? container.items->front() : container, key);
  if (term.op == Op::Has) return Value::boolean(found.has_value());
  if (found && found->failed()) return *found;
  if (chained || term.op == Op::OptionalMember) {
    return {.kind = Value::Kind::Optional, .items = found ? keep(std::vector{*found}) : nullptr};
  }
  if (found) return *found;
  if (container.kind != Value::Kind::Entries || key.kind != Value::Kind::String) {
    return error(fmt::format("{} has no member {}", type_of(container), spell(key)));
  }
  const std::string name =
      container.text == device_.driver ? std::string(key.text) : fmt::format("{}/{}", container.text, key.text);
  return error(fmt::format("the device has no {} {}", container.of_capacity ? "capacity" : "attribute",
                           escape_controls(shorten(name, 100))));
}

std::optional<Value> Evaluator::look_up(const Value& container, const Value& key) {
  using enum Value::Kind;
  if (container.kind == List) {
    if (key.kind != Int) return error(fmt::format("the index of a list cannot be {}", type_of(key)));
    if (key.number < 0 || key.number >= std::ssize(*container.items)) return std::nullopt;
    return (*container.items)[static_cast<size_t>(key.number)];
  }
  // Every domain is there, if only as an empty map.
  if (container.kind == Domains) {
    return Value{.kind = Entries, .of_capacity = container.of_capacity, .text = key.kind == String ? key.text : ""};
  }
  if (key.kind != String) return std::nullopt;
  if (container.kind == Device) return field_of(device_, key.text);
  return container.kind == Entries ? entry(container, key.text) : std::nullopt;
}

std::optional<Value> Evaluator::entry(const Value& entries, std::string_view id) {
  const auto is_it = [&](const auto& item) { return item.id.view() == id && item.domain.view() == entries.text; };
  if (entries.of_capacity) {
    const auto found = std::ranges::find_if(device_.capacities, is_it);
    if (found == device_.capacities.end()) return std::nullopt;
    return Value{.kind = Value::Kind::Amount, .quantity = found->value};
  }
  const auto found = std::ranges::find_if(device_.attributes, is_it);
  if (found == device_.attributes.end()) return std::nullopt;
  switch (found->type) {
    case Attribute::Type::Int:
      return Value::integer(found->number);
    case Attribute::Type::Bool:
      return Value::boolean(found->number != 0);
    case Attribute::Type::String:
      return Value::string(found->text.view());
    case Attribute::Type::Version:
      return version(found->text.view());
    case Attribute::Type::Unknown:
      break;
  }
  return error(fmt::format("the type of attribute {} is not supported", quote(id)));
}

// Those of a map are its keys.
const std::vector<Value>& Evaluator::items_of(const Value& list_or_map) {
  if (list_or_map.kind == Value::Kind::List) return *list_or_map.items;
  std::vector<Value> keys;
  const auto collect = [&](const auto& entries) {
    for (const auto& item : entries) {
      const bool of_domain = list_or_map.kind == Value::Kind::Entries;
      const std::string_view key = of_domain ? item.id.view() : item.domain.view();
      if (of_domain && item.domain.view() != list_or_map.text) continue;
      if (std::ranges::find(keys, key, &Value::text) == keys.end()) keys.push_back(Value::string(key));
    }
    spend(entries.size());
  };
  if (list_or_map.of_capacity) {
    collect(device_.capacities);
  } else {
    collect(device_.attributes);
  }
  return *keep(std::move(keys));
}

}  // namespace plimsoll::cel
