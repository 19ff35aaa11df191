#include "scaling/model/selector_text.h"

#include "support/text.h"

namespace plimsoll {
namespace {

// Commas inside parentheses separate values, not requirements.
size_t end_of_requirement(std::string_view text) {
  const size_t first = text.find_first_of(",(");
  if (first == std::string_view::npos || text[first] == ',') return first;
  return text.find(',', text.find(')', first));
}

// Malformed if the text has no known form.
Requirement parse_requirement(std::string_view text) {
  using enum Operator;
  if (remove_prefix(text, "!")) return {trim(text), DoesNotExist};
  const std::string_view key = text.substr(0, text.find_first_of(" \t=!<>("));
  std::string_view rest = trim(text.substr(key.size()));
  if (rest.empty()) return {key, Exists};
  for (const auto& [sign, op] :
       {std::pair("==", In), std::pair("=", In), std::pair("!=", NotIn), std::pair(">", Gt), std::pair("<", Lt)}) {
    if (!remove_prefix(rest, sign)) continue;
    const bool needs_number = op == Gt || op == Lt;
    return {key, needs_number && !parse_integer(trim(rest)) ? Malformed : op, {trim(rest)}};
  }
  const Cut list = cut(rest, '(');
  const std::string_view word = trim(list.before);
  if (!list.after.ends_with(')') || (word != "in" && word != "notin")) return {key, Malformed};
  Requirement requirement{key, word == "in" ? In : NotIn};
  for (const std::string_view value : split(list.after.substr(0, list.after.size() - 1), ','))
    requirement.values.emplace_back(trim(value));
  if (requirement.values.empty()) requirement.values.emplace_back();  // "()" holds the empty value.
  return requirement;
}

}  // namespace

Result<Selector> parse_selector(std::string_view text) {
  Selector selector;
  std::string_view rest = trim(text);
  for (bool more = !rest.empty(); more;) {
    const size_t end = end_of_requirement(rest);
    const std::string_view part = trim(rest.substr(0, end));
    if (!selector.requirements.emplace_back(parse_requirement(part)).is_well_formed()) {
      return invalid("{} is not part of a label selector; write it like pool=workers or zone in (a,b)", quote(part));
    }
    more = end != std::string_view::npos;
    if (more) rest.remove_prefix(end + 1);
  }
  return selector;
}

}  // namespace plimsoll
