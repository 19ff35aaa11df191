// Walks the tree of an expression for one device.
//
// The API server has checked the types that can be known beforehand. An attribute's cannot, so each operation checks
// its operands, and where the language leaves room it does what kube-scheduler does.
#pragma once

#include <forward_list>
#include <optional>
#include <string>
#include <vector>

#include "scaling/cel/expression.h"
#include "scaling/cel/program.h"

namespace plimsoll::cel {

// The values that it returns last as long as it does.
class Evaluator {
 public:
  // A step is one term, one item of a list, or a few bytes of text. So this bounds memory as well as time.
  static constexpr int64_t kMaxSteps = 100'000;

  explicit Evaluator(const DeviceView& device) : device_(device) {}

  Value evaluate(const Term& term);
  // Unlike an error, a halt is outweighed by nothing: no result means anything after it.
  bool is_halted() const { return steps_ > kMaxSteps || !halt_.empty(); }
  std::string why_halted() const;

  // Gives the next variable its value, as cel.bind does for its body.
  void bind(const Value& value) { variables_.push_back(value); }
  void unbind() { variables_.pop_back(); }

 private:
  // evaluator.cpp: the terms that choose what to evaluate, and the device's maps.
  Value list_of(const Term& term);
  Value in_constants(const Term& term, const Value& item);
  Value junction(const Term& term);
  Value comprehension(const Term& term);
  Value with_variable(const Value& value, const Term& body);
  Value member(const Term& term, const Value& container, const Value& key);
  std::optional<Value> look_up(const Value& container, const Value& key);
  std::optional<Value> entry(const Value& entries, std::string_view id);
  const std::vector<Value>& items_of(const Value& list_or_map);

  // operations.cpp: functions of values that are no errors. Nothing is returned for types that they do not take.
  std::optional<Value> apply(const Term& term, const Value& a, const Value& b);
  Value equal(const Value& a, const Value& b);
  std::optional<Value> is_in(const Value& item, const Value& container);
  std::optional<Value> add(const Value& a, const Value& b);
  std::optional<Value> on_string(const Term& term, std::string_view text, const Value& argument);
  Value search(const Term& term, std::string_view text, std::string_view pattern);
  Value version(std::string_view text);

  void spend(size_t steps) { steps_ += static_cast<int64_t>(steps); }
  std::string_view keep(std::string text) { return texts_.emplace_front(std::move(text)); }
  const std::vector<Value>* keep(std::vector<Value> items) { return &lists_.emplace_front(std::move(items)); }
  Value error(std::string why) { return Value::error(keep(std::move(why))); }
  Value wrong_type(const Term& term, const Value& operand);

  DeviceView device_;
  int64_t steps_ = 0;
  std::string_view halt_;
  std::vector<Value> variables_;  // After `device`.
  std::forward_list<std::string> texts_;
  std::forward_list<std::vector<Value>> lists_;
};

}  // namespace plimsoll::cel
