// Puts into words why an expression does not select a device.
//
// Nearly every selector is a chain of && whose terms each compare one property of the device with a constant. The first
// term that is not true is matched against the usual ways of writing that. Any other term is quoted.
#include <algorithm>

#include "scaling/cel/evaluator.h"
#include "support/text.h"

namespace plimsoll::cel {
namespace {

struct Relation {
  Op op;
  Op mirrored;  // With the operands swapped.
  Op negated;
  std::string_view of_attribute;
  std::string_view of_capacity;
};

constexpr Relation kRelations[] = {
    {Op::Equal, Op::Equal, Op::NotEqual, "", "exactly "},
    {Op::NotEqual, Op::NotEqual, Op::Equal, "other than ", "other than "},
    {Op::Less, Op::Greater, Op::GreaterOrEqual, "below ", "less than "},
    {Op::LessOrEqual, Op::GreaterOrEqual, Op::Greater, "at most ", "at most "},
    {Op::Greater, Op::Less, Op::LessOrEqual, "above ", "more than "},
    {Op::GreaterOrEqual, Op::LessOrEqual, Op::Less, "at least ", ""},
};

const Relation* relation_of(Op op) {
  if (op == Op::IsGreaterThan) op = Op::Greater;
  if (op == Op::IsLessThan) op = Op::Less;
  const auto* found = std::ranges::find(kRelations, op, &Relation::op);
  return found != std::end(kRelations) ? found : nullptr;
}

std::string_view participle_of(Op op) {
  if (op == Op::Matches) return "matching";
  if (op == Op::Contains) return "containing";
  if (op == Op::StartsWith) return "starting with";
  return op == Op::EndsWith ? "ending with" : "";
}

bool has_variables(const Term& term) {
  return term.op == Op::Variable || std::ranges::any_of(term.operands, has_variables);
}

// An attribute, a capacity or a field of the device.
struct Property {
  std::string name;
  bool is_capacity = false;
  Value value;

  // The name can be left out where the sentence has just said it.
  std::string str(bool name_is_known) const {
    if (std::string_view why = value.text; value.failed()) {
      return remove_prefix(why, "the device has ") ? std::string(why) : fmt::format("an unreadable {}", name);
    }
    if (!is_capacity) return fmt::format("{} {}", name, spell(value));
    return name_is_known ? spell(value) : fmt::format("{} of {}", spell(value), name);
  }
};

class Explainer {
 public:
  Explainer(std::string_view source, const DeviceView& device) : source_(source), evaluator_(device) {}

  std::optional<Mismatch> first_mismatch(const Term& term) {
    if (term.op == Op::And) {
      for (const Term& operand : term.operands) {
        if (auto mismatch = first_mismatch(operand)) return mismatch;
      }
      return std::nullopt;
    }
    if (term.op == Op::Bind) {
      evaluator_.bind(evaluator_.evaluate(term.operands[0]));
      auto mismatch = first_mismatch(term.operands[1]);
      evaluator_.unbind();
      return mismatch;
    }
    if (evaluator_.evaluate(term).is(true) && !evaluator_.is_halted()) return std::nullopt;
    if (auto mismatch = term.op == Op::Not ? in_words(term.operands[0], true) : in_words(term, false)) return mismatch;
    const std::optional<Property> property = first_property(term);
    return Mismatch{fmt::format("`{}` true", text_of(term)), property ? property->str(false) : ""};
  }

 private:
  std::optional<Mismatch> in_words(const Term& term, bool negated) {
    if (const Relation* relation = relation_of(term.op)) {
      return compared(term, negated ? relation_of(relation->negated) : relation);
    }
    if (const auto property = property_at(term)) {
      if (term.op != Op::Has) return Mismatch{fmt::format("{} {}", property->name, !negated), property->str(false)};
      const std::string_view kind = property->is_capacity ? "capacity" : "attribute";
      return Mismatch{fmt::format("{} {} {}", negated ? "no" : "the", kind, property->name), property->str(false)};
    }
    if (term.operands.size() != 2 || (term.op != Op::In && participle_of(term.op).empty())) return std::nullopt;
    const auto property = property_at(term.operands[0]);
    if (!property || has_variables(term.operands[1])) return std::nullopt;
    const std::string test = term.op == Op::In
                                 ? "in " + text_of(term.operands[1])
                                 : fmt::format("{} {}", participle_of(term.op), value_of(term.operands[1]));
    return Mismatch{fmt::format("{} {}{}", property->name, negated ? "not " : "", test), property->str(false)};
  }

  std::optional<Mismatch> compared(const Term& term, const Relation* relation) {
    const Term& right = term.operands[1];
    const bool with_zero = right.op == Op::Constant && right.constant.is_number() && spell(right.constant) == "0";
    const auto& sides = term.operands[0].op == Op::CompareTo && with_zero ? term.operands[0].operands : term.operands;
    const bool mirrored = has_variables(sides[1]);
    const auto property = property_at(sides[mirrored ? 1 : 0]);
    const Term& bound = sides[mirrored ? 0 : 1];
    if (!property || has_variables(bound)) return std::nullopt;
    if (mirrored) relation = relation_of(relation->mirrored);
    return Mismatch{property->is_capacity
                        ? fmt::format("{}{} of {}", relation->of_capacity, value_of(bound), property->name)
                        : fmt::format("{} {}{}", property->name, relation->of_attribute, value_of(bound)),
                    property->str(true)};
  }

  std::optional<Property> property_at(const Term& term) {
    if (term.op == Op::LowerAscii || term.op == Op::UpperAscii) return property_at(term.operands[0]);
    if ((term.op != Op::Member && term.op != Op::Has) || term.operands[1].op != Op::Text) return std::nullopt;
    const Value container = evaluator_.evaluate(term.operands[0]);
    if (container.kind != Value::Kind::Entries && container.kind != Value::Kind::Device) return std::nullopt;
    const Value value = evaluator_.evaluate({.op = Op::Member, .operands = term.operands});
    if (value.is_map() || evaluator_.is_halted()) return std::nullopt;
    return Property{escape_controls(shorten(term.operands[1].text, 100)), container.of_capacity, value};
  }

  std::optional<Property> first_property(const Term& term) {
    if (auto property = property_at(term)) return property;
    // The variable of such a body has no value here.
    const bool has_body = term.op == Op::Bind || term.op == Op::Exists || term.op == Op::All;
    for (const Term& operand : std::span(term.operands).first(has_body ? 1 : term.operands.size())) {
      if (auto property = first_property(operand)) return property;
    }
    return std::nullopt;
  }

  std::string value_of(const Term& constant) {
    const Value value = evaluator_.evaluate(constant);
    return value.failed() || value.items != nullptr ? text_of(constant) : spell(value);
  }

  // On one line.
  std::string text_of(const Term& term) const {
    std::vector<std::string> lines;
    for (const std::string_view line : split(source_.substr(term.begin, term.end - term.begin), '\n')) {
      if (!trim(line).starts_with("//")) lines.emplace_back(trim(line));
    }
    return escape_controls(shorten(join(lines, " "), 200));
  }

  std::string_view source_;
  Evaluator evaluator_;
};

}  // namespace

Mismatch Expression::explain(const DeviceView& device) const {
  return Explainer(program_->source, device).first_mismatch(program_->root).value_or(Mismatch());
}

}  // namespace plimsoll::cel
