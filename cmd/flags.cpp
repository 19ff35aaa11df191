#include "cmd/flags.h"

#include <algorithm>
#include <array>
#include <boost/program_options/options_description.hpp>
#include <boost/program_options/value_semantic.hpp>
#include <charconv>
#include <numeric>
#include <sstream>

#include "support/text.h"

namespace plimsoll {
namespace {

namespace po = boost::program_options;

// As in Go, the prefix gives the base: 0x10 is 16 and 010 is 8.
std::optional<int> parse_go_integer(std::string_view text) {
  const bool negative = remove_prefix(text, "-");
  if (!negative) remove_prefix(text, "+");
  int base = text.size() > 1 && text.starts_with('0') ? 8 : 10;
  for (const auto& [prefix, prefix_base] :
       {std::pair("0x", 16), std::pair("0X", 16), std::pair("0o", 8), std::pair("0b", 2)}) {
    if (base == 8 && remove_prefix(text, prefix)) base = prefix_base;
  }
  uint64_t magnitude = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), magnitude, base);
  if (error != std::errc() || end != text.end() || magnitude > INT64_MAX) return std::nullopt;
  // Nothing that a flag counts comes near the limit, so a larger number means the same.
  const auto value = static_cast<int64_t>(magnitude);
  return static_cast<int>(std::clamp<int64_t>(negative ? -value : value, INT32_MIN, INT32_MAX));
}

template <typename T>
Flags::Setter number_setter(T& value, T lowest, std::optional<T> (*parse)(std::string_view), const char* form) {
  return [=, &value](std::string_view text) -> Result<> {
    const std::optional<T> parsed = parse(text);
    if (!parsed) return invalid("{} is not {}", quote(text), form);
    if (*parsed < lowest) return invalid("{} is too small; it must be at least {}", quote(text), lowest);
    value = *parsed;
    return {};
  };
}

void describe(po::options_description& options, const Flags::Flag& flag) {
  const std::string help = flag.initial.empty() ? flag.help : fmt::format("{} (default {})", flag.help, flag.initial);
  if (flag.form.empty()) {
    options.add_options()(flag.name.c_str(), help.c_str());
  } else {
    options.add_options()(flag.name.c_str(), po::value<std::string>()->value_name(flag.form), help.c_str());
  }
}

}  // namespace

void add_common_flags(Flags& flags, CommonOptions& options) {
  flags.add("v", options.log.verbosity, "Log verbosity; 4 and above add detail");
  flags.add("logging-format", "NAME", "text", "text or json", [&](std::string_view name) -> Result<> {
    if (name != "text" && name != "json") return invalid("{} is not a format; use text or json", quote(name));
    options.log.as_json = name == "json";
    return {};
  });
  flags.offer({"text", "json"});
  flags.add("help", options.show_help, "Print this and exit");
  flags.add("version", options.show_version, "Print the version and exit");
}

Result<bool> parse_flag_boolean(std::string_view text) {
  using Spellings = std::array<std::string_view, 6>;
  if (std::ranges::count(Spellings{"1", "t", "T", "true", "TRUE", "True"}, text) > 0) return true;
  if (std::ranges::count(Spellings{"0", "f", "F", "false", "FALSE", "False"}, text) > 0) return false;
  return invalid("{} is not true or false", quote(text));
}

void Flags::add(std::string name, std::string form, std::string initial, std::string help, Setter set) {
  flags_.push_back({section_, listed_, std::move(name), std::move(form), std::move(initial), std::move(help),
                    std::move(set), is_published_});
}

void Flags::add(std::string name, bool& value, std::string help) {
  add_parsed(std::move(name), value, parse_flag_boolean, "", value ? "true" : "", std::move(help));
}

void Flags::add(std::string name, int& value, std::string help, int lowest) {
  add(std::move(name), "N", std::to_string(value), std::move(help),
      number_setter(value, lowest, parse_go_integer, "a whole number, such as 10"));
}

void Flags::add(std::string name, double& value, std::string help, double lowest) {
  add(std::move(name), "NUMBER", fmt::format("{}", value), std::move(help),
      number_setter(value, lowest, parse_number, "a number, such as 0.5"));
}

void Flags::add(std::string name, Duration& value, std::string help, Duration lowest) {
  add(std::move(name), "DURATION", format_duration(value), std::move(help),
      [&value, lowest](std::string_view text) -> Result<> {
        const Result<Duration> parsed = parse_duration(text);
        if (!parsed) return failure_of(parsed);
        if (*parsed < lowest)
          return invalid("{} is too short; it must be at least {}", quote(text), format_duration(lowest));
        value = *parsed;
        return {};
      });
}

void Flags::add(std::string name, std::string& value, std::string help) {
  add(std::move(name), "TEXT", value, std::move(help), [&value](std::string_view text) -> Result<> {
    value = text;
    return {};
  });
}

const Flags::Flag* Flags::find(std::string_view name) const {
  const auto found = std::ranges::find(flags_, name, &Flag::name);
  return found != flags_.end() ? &*found : nullptr;
}

std::string Flags::nearest(std::string_view name) const {
  return std::ranges::min_element(flags_, {},
                                  [&](const Flag& flag) { return edit_distance(name.substr(0, 100), flag.name); })
      ->name;
}

std::string Flags::spell_out(const std::string& argument) const {
  const auto known =
      argument.size() >= 2 && argument[0] == '-' ? abbreviations_.find(argument[1]) : abbreviations_.end();
  if (known == abbreviations_.end()) return argument;
  const std::string rest = argument.substr(2);
  if (rest.empty() || rest.starts_with('=')) return "--" + known->second + rest;
  // Not -vmodule or -help, which are long flags that lack a dash.
  const bool is_value =
      known->first == 'v' ? parse_integer(rest).has_value() : find(cut(argument.substr(1), '=').before) == nullptr;
  return is_value ? fmt::format("--{}={}", known->second, rest) : argument;
}

// Boost's own parser cannot be used: it takes the word after a boolean as its value, refuses an empty value, and
// will not take a value that begins with a dash.
std::vector<Flags::Item> Flags::itemise(std::span<const std::string> arguments) const {
  std::vector<Item> items;
  size_t i = 0;
  for (; i < arguments.size() && arguments[i] != "--"; ++i) {
    const std::string argument = spell_out(arguments[i]);
    if (argument.size() < 2 || !argument.starts_with('-')) {
      items.push_back({Item::Kind::Word, argument});
      continue;
    }
    const auto [written, value, has_value] = cut(argument, '=');
    std::string name(written.substr(std::min<size_t>(2, written.size())));
    std::ranges::replace(name, '_', '-');
    Item item{Item::Kind::Flag, std::string(written), written.starts_with("--") ? find(name) : nullptr};
    const bool has_next = i + 1 < arguments.size();
    if (has_value) {
      item.value = value;
    } else if (item.flag != nullptr && item.flag->form.empty()) {
      item.value = "true";
      // To pflag the second word of "--flag true" is a stray one, but it says what happens anyway.
      if (has_next && parse_flag_boolean(arguments[i + 1]).value_or(false)) ++i;
    } else if (item.flag != nullptr && has_next) {
      item.value = arguments[++i];
    }
    items.push_back(std::move(item));
  }
  while (++i < arguments.size()) items.push_back({Item::Kind::Word, arguments[i]});
  return items;
}

Result<std::vector<std::string>> Flags::parse(std::span<const std::string> arguments) const {
  std::vector<std::string> words;
  for (const Item& item : itemise(arguments)) {
    const std::string& text = item.text;
    const Flag* flag = item.flag;
    if (item.kind == Item::Kind::Word) {
      words.push_back(text);
      continue;
    }
    if (!text.starts_with("--"))
      return invalid("{} needs two dashes, as in -{}", quote(text), escape_controls(shorten(text, 100)));
    if (flag == nullptr) return invalid("unknown flag {}; did you mean --{}?", quote(text), nearest(text.substr(2)));
    if (!item.value) return invalid("--{0} needs a value, as in --{0}={1}", flag->name, flag->form);
    if (const Result<> set = flag->set(*item.value); !set) return failure_of(set, "--" + flag->name);
  }
  return words;
}

std::string Flags::help() const {
  constexpr unsigned kWidth = 120;
  std::ostringstream text;
  for (auto first = flags_.begin(); first != flags_.end();) {
    const auto last =
        std::find_if(first, flags_.end(), [&](const Flag& flag) { return flag.section != first->section; });
    po::options_description options(first->section, kWidth, kWidth / 2);
    std::for_each(first, last, [&](const Flag& flag) { describe(options, flag); });
    if (first->listed == Listed::Everywhere) text << '\n' << options;
    first = last;
  }
  return text.str();
}

}  // namespace plimsoll
