#include "scaling/model/labels.h"

#include <algorithm>

#include "support/text.h"

namespace plimsoll {
namespace {

bool is_lower_or_digit(char c) { return (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9'); }
bool is_letter_or_digit(char c) { return is_lower_or_digit(c) || (c >= 'A' && c <= 'Z'); }

// `inner` lists what may also appear between the first and the last character.
bool is_word(std::string_view text, bool (*plain)(char), std::string_view inner) {
  const auto allowed = [&](char c) { return plain(c) || inner.find(c) != std::string_view::npos; };
  return !text.empty() && plain(text.front()) && plain(text.back()) && std::ranges::all_of(text, allowed);
}

}  // namespace

Labels::Labels(std::initializer_list<Entry> entries) {
  for (const auto& [key, value] : entries) set(key, value);
}

void Labels::set(Symbol key, Symbol value) {
  const auto at = std::ranges::lower_bound(entries_, key, {}, &Entry::first);
  if (at != entries_.end() && at->first == key) {
    at->second = std::move(value);
  } else {
    entries_.emplace(at, std::move(key), std::move(value));
  }
}

void Labels::set_all(const Labels& other) {
  for (const auto& [key, value] : other) set(key, value);
}

void Labels::erase(const Symbol& key) {
  std::erase_if(entries_, [&](const Entry& entry) { return entry.first == key; });
}

bool is_valid_label_value(std::string_view value) {
  return value.empty() || (value.size() <= 63 && is_word(value, is_letter_or_digit, "-_."));
}

bool is_valid_object_name(std::string_view name) {
  const auto is_dns_label = [](std::string_view part) { return is_word(part, is_lower_or_digit, "-"); };
  return !name.empty() && name.size() <= 253 && std::ranges::all_of(split(name, '.'), is_dns_label);
}

bool is_valid_label_key(std::string_view key) {
  const Cut parts = cut(key, '/');
  const std::string_view name = parts.found ? parts.after : key;
  return !name.empty() && is_valid_label_value(name) && (!parts.found || is_valid_object_name(parts.before));
}

bool Requirement::accepts(const Symbol* value) const {
  switch (op) {
    case Operator::In:
    case Operator::NotIn:
      return (value != nullptr && std::ranges::find(values, *value) != values.end()) == (op == Operator::In);
    case Operator::Exists:
      return value != nullptr;
    case Operator::DoesNotExist:
      return value == nullptr;
    case Operator::Gt:
    case Operator::Lt: {
      if (value == nullptr || values.size() != 1) return false;
      const auto number = parse_integer(value->view());
      const auto bound = parse_integer(values.front().view());
      return number && bound && (op == Operator::Gt ? *number > *bound : *number < *bound);
    }
    case Operator::Malformed:
      break;
  }
  return false;
}

bool Requirement::is_well_formed() const {
  const bool takes_values = op != Operator::Exists && op != Operator::DoesNotExist;
  return op != Operator::Malformed && takes_values != values.empty() && is_valid_label_key(key.view()) &&
         std::ranges::all_of(values, is_valid_label_value, &Symbol::view);
}

std::string Requirement::str() const {
  const std::string list = fmt::format("{}", fmt::join(values, ","));
  switch (op) {
    case Operator::In:
      return values.size() == 1 ? fmt::format("{}={}", key, list) : fmt::format("{} in ({})", key, list);
    case Operator::NotIn:
      return fmt::format("{} notin ({})", key, list);
    case Operator::Exists:
      return key.str();
    case Operator::DoesNotExist:
      return fmt::format("!{}", key);
    case Operator::Gt:
      return fmt::format("{}>{}", key, list);
    case Operator::Lt:
      return fmt::format("{}<{}", key, list);
    case Operator::Malformed:
      break;
  }
  return fmt::format("a malformed requirement on {}", key);
}

const Requirement* Selector::first_unmet(const Labels& labels) const {
  for (const Requirement& requirement : requirements) {
    if (!requirement.accepts(labels.find(requirement.key))) return &requirement;
  }
  return nullptr;
}

std::string Selector::str() const {
  std::vector<std::string> parts;
  parts.reserve(requirements.size());
  for (const Requirement& requirement : requirements) parts.push_back(requirement.str());
  return join(parts, ",");
}

}  // namespace plimsoll
