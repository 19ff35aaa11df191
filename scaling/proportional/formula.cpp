#include "scaling/proportional/formula.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "support/text.h"

namespace plimsoll {
namespace {

constexpr int kMostReplicas = std::numeric_limits<int>::max();

Failure wrong(std::string_view field, const Json& value, std::string_view form) {
  return invalid("{} is {}; it must be {}", field, escape_controls(shorten(value.dump(), 100)), form);
}

Result<> read(std::string_view field, const Json& value, bool& target) {
  if (!value.boolean()) return wrong(field, value, "true or false");
  target = value.is_true();
  return {};
}

Result<> read(std::string_view field, const Json& value, double& target) {
  target = value.is_number() ? parse_number(value.text()).value_or(-1) : -1;
  if (target < 0) return wrong(field, value, "a number, zero or more");
  return {};
}

Result<> read(std::string_view field, const Json& value, int& target) {
  const int64_t number = value.integer().value_or(-1);
  if (number < 0) return wrong(field, value, "a whole number, zero or more");
  target = static_cast<int>(std::min<int64_t>(number, kMostReplicas));
  return {};
}

// A short pair is padded with zeros, and a long one is cut. But some pair must give its replicas.
Result<> read(std::string_view field, const Json& value, std::vector<Ladder::Step>& steps) {
  constexpr std::string_view kForm = "a list of [threshold, replicas] pairs";
  if (!value.is_array()) return wrong(field, value, kForm);
  steps.clear();
  bool is_usable = value.items().empty();
  for (const Json& pair : value.items()) {
    if (!pair.is_array() && !pair.is_null()) return wrong(field, value, kForm);
    is_usable = is_usable || (pair.items().size() >= 2 && !pair.items()[1].is_null());
    Ladder::Step& step = steps.emplace_back();
    for (size_t i = 0; i < std::min<size_t>(pair.items().size(), 2); ++i) {
      if (pair.items()[i].is_null()) continue;
      Result<> number = read(fmt::format("{}[{}][{}]", field, steps.size() - 1, i), pair.items()[i],
                             i == 0 ? step.threshold : step.replicas);
      if (!number) return number;
    }
  }
  if (!is_usable) return wrong(field, value, kForm);
  std::ranges::stable_sort(steps, {}, &Ladder::Step::threshold);
  return {};
}

// As Go reads JSON: names match in any case, and null leaves the default.
Result<> read_field(Formula& formula, const std::string& field, const Json& value) {
  const std::string name = to_lower(field);
  if (value.is_null()) return {};
  if (name == "includeunschedulablenodes") return read(field, value, formula.counts_unschedulable);
  if (auto* linear = std::get_if<Linear>(&formula.mode)) {
    if (name == "coresperreplica") return read(field, value, linear->cores_per_replica);
    if (name == "nodesperreplica") return read(field, value, linear->nodes_per_replica);
    if (name == "min") return read(field, value, linear->min);
    if (name == "max") return read(field, value, linear->max);
    if (name == "preventsinglepointfailure") return read(field, value, linear->prevent_single_point_failure);
  } else if (name == "corestoreplicas" || name == "nodestoreplicas") {
    auto& ladder = std::get<Ladder>(formula.mode);
    return read(field, value, name == "corestoreplicas" ? ladder.cores : ladder.nodes);
  }
  formula.unknown_fields.push_back(field);
  return {};
}

Result<> complete(Linear& linear) {
  linear.min = std::max(linear.min, 1);
  if (linear.max != 0 && linear.max < linear.min)
    return invalid("max is {}, below the min of {}; raise it, or set it to 0 for no limit", linear.max, linear.min);
  if (linear.cores_per_replica == 0 && linear.nodes_per_replica == 0)
    return invalid("coresPerReplica and nodesPerReplica are both 0; set at least one");
  return {};
}

// With no step at all the answer would be zero, whatever the cluster.
Result<> complete(const Ladder& ladder) {
  if (ladder.cores.empty() && ladder.nodes.empty())
    return invalid("coresToReplicas and nodesToReplicas are both empty; set at least one");
  return {};
}

Result<Formula> parse_mode(Formula formula, std::string_view text) {
  remove_prefix(text, "\xEF\xBB\xBF");
  const Result<Json> fields = Json::parse(text);
  if (!fields) {
    return invalid("{} in {}; write plain JSON, with no comments or trailing commas", fields.error().message,
                   quote(text));
  }
  if (!fields->is_object()) return wrong("the value", *fields, "a JSON object");
  for (const auto& [field, value] : fields->members()) {
    if (const Result<> taken = read_field(formula, field, value); !taken) return failure_of(taken);
  }
  const Result<> completed = std::visit([](auto& mode) { return complete(mode); }, formula.mode);
  if (completed) return formula;
  if (formula.unknown_fields.empty()) return failure_of(completed);
  return invalid("{} (unknown fields: {})", completed.error().message, quote(join(formula.unknown_fields, ", ")));
}

int linear_term(const Linear& linear, int64_t count, double per_replica) {
  if (per_replica == 0) return 1;
  const double wanted = std::ceil(static_cast<double>(count) / per_replica);
  return static_cast<int>(std::clamp<double>(wanted, linear.min, linear.max != 0 ? linear.max : kMostReplicas));
}

// Below the first threshold, the first step applies.
int ladder_term(const std::vector<Ladder::Step>& steps, int64_t count) {
  if (steps.empty()) return 0;
  const auto above = std::ranges::upper_bound(steps, count, {}, &Ladder::Step::threshold);
  return (above == steps.begin() ? above : above - 1)->replicas;
}

}  // namespace

Result<Formula> Formula::parse(const Json& data) {
  std::vector<std::string> keys;
  for (const auto& [key, value] : data.members()) keys.push_back(key);
  if (keys.size() != 1 || (keys[0] != "linear" && keys[0] != "ladder")) {
    return invalid("its data has the keys {}; it must have exactly one, linear or ladder", quote(join(keys, ", ")));
  }
  Result<Formula> formula =
      parse_mode(keys[0] == "linear" ? Formula{Linear()} : Formula{Ladder()}, data[keys[0]].text());
  if (!formula) return failure_of(formula, keys[0]);
  return formula;
}

int Formula::replicas(const Census& census) const {
  const Headcount& count = counted(census);
  if (const auto* ladder = std::get_if<Ladder>(&mode))
    return std::max(ladder_term(ladder->cores, count.cores()), ladder_term(ladder->nodes, count.nodes));
  const auto& linear = std::get<Linear>(mode);
  // This comes after the cap, so it beats a max of 1.
  const int for_redundancy = linear.prevent_single_point_failure && count.nodes > 1 ? 2 : 1;
  return std::max({linear_term(linear, count.cores(), linear.cores_per_replica),
                   linear_term(linear, count.nodes, linear.nodes_per_replica), for_redundancy});
}

bool Formula::feeds_on_itself(const Census& census) const {
  const auto* linear = std::get_if<Linear>(&mode);
  if (linear == nullptr || linear->max == linear->min) return false;
  const Headcount& count = census.total;
  const double cores_per_node =
      static_cast<double>(count.millicores) / 1000 / static_cast<double>(std::max<int64_t>(count.nodes, 1));
  return (linear->nodes_per_replica > 0 && linear->nodes_per_replica <= 1) ||
         (linear->cores_per_replica > 0 && linear->cores_per_replica <= cores_per_node);
}

}  // namespace plimsoll
