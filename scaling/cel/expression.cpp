#include "scaling/cel/expression.h"

#include "scaling/cel/evaluator.h"

namespace plimsoll::cel {

Result<Expression> Expression::parse(std::string_view text) {
  Result<Term> root = parse_term(text);
  if (!root) return failure_of(root);
  return Expression(std::make_shared<const Program>(Program{std::string(text), std::move(*root)}));
}

const std::string& Expression::text() const { return program_->source; }

Result<bool> Expression::matches(const DeviceView& device) const {
  Evaluator evaluator(device);
  const Value value = evaluator.evaluate(program_->root);
  if (evaluator.is_halted()) return invalid("{}", evaluator.why_halted());
  if (value.failed()) return invalid("{}", value.text);
  if (value.kind != Value::Kind::Bool) return invalid("its result is {}, and must be a bool", type_of(value));
  return value.is(true);
}

}  // namespace plimsoll::cel
