// A table of flags, parsed with the syntax of Go's pflag, which upstream's users write. It also prints --help.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "support/log.h"
#include "support/result.h"
#include "support/time.h"

namespace plimsoll {

class Flags {
 public:
  // An error says what is wrong with the value; the flag's name is added.
  using Setter = std::function<Result<>(std::string_view value)>;

  enum class Listed { Everywhere, InReference };

  struct Flag {
    std::string section;
    Listed listed;
    std::string name;
    std::string form;  // Empty for a boolean, whose value is optional and needs "=".
    std::string initial;
    std::string help;
    Setter set;
    bool is_published = false;
    std::vector<std::string> choices;  // For completion.
  };

  // One word, or one flag with its value.
  struct Item {
    enum class Kind { Word, Flag };

    Kind kind = Kind::Word;
    std::string text;                  // A word; or a flag as it was written, without its value.
    const Flag* flag = nullptr;        // Null for a word, and for a flag that is not in the table.
    std::optional<std::string> value;  // Absent where a flag needs one and the arguments have run out.
  };

  // Later flags are listed under this heading.
  void section(std::string heading, Listed listed = Listed::Everywhere) {
    section_ = std::move(heading);
    listed_ = listed;
  }

  // Whether later flags are among the settings that a daemon publishes. Those change decisions, and hold no secret.
  void publish(bool is_published) { is_published_ = is_published; }

  // The variable's value at this moment is the default. Numbers and durations must be at least `lowest`.
  void add(std::string name, bool& value, std::string help);
  void add(std::string name, int& value, std::string help, int lowest = 0);
  void add(std::string name, double& value, std::string help, double lowest = 0);
  void add(std::string name, Duration& value, std::string help, Duration lowest = {});
  void add(std::string name, std::string& value, std::string help);
  // Each use appends one item.
  template <typename Text>
  void add(std::string name, std::vector<Text>& values, std::string help, std::string form = "TEXT") {
    add(std::move(name), std::move(form), "", std::move(help) + " (repeatable)", [&values](std::string_view text) {
      values.emplace_back(text);
      return Result<>();
    });
  }
  void add(std::string name, std::string form, std::string initial, std::string help, Setter set);
  template <typename T>
  void add_parsed(std::string name, T& value, Result<T> (*parse)(std::string_view), std::string form,
                  std::string initial, std::string help) {
    add(std::move(name), std::move(form), std::move(initial), std::move(help), [&value, parse](std::string_view text) {
      return parse(text).map([&](T parsed) { value = std::move(parsed); });
    });
  }

  // Lets -x stand for the flag.
  void abbreviate(char letter, std::string name) { abbreviations_[letter] = std::move(name); }

  // Gives completion the values of the flag that was added last.
  void offer(std::vector<std::string> choices) { flags_.back().choices = std::move(choices); }

  // Tells words from flags and their values. It checks nothing and sets nothing.
  std::vector<Item> itemise(std::span<const std::string> arguments) const;
  // Returns the positional arguments.
  Result<std::vector<std::string>> parse(std::span<const std::string> arguments) const;
  std::string help() const;
  const std::vector<Flag>& all() const { return flags_; }
  const Flag* find(std::string_view name) const;

 private:
  std::string spell_out(const std::string& argument) const;
  std::string nearest(std::string_view name) const;

  std::string section_;
  Listed listed_ = Listed::Everywhere;
  bool is_published_ = false;
  std::vector<Flag> flags_;
  std::map<char, std::string> abbreviations_{{'h', "help"}, {'v', "v"}};
};

// What every mode takes.
struct CommonOptions {
  bool show_help = false;
  bool show_version = false;
  log::Settings log;
  std::vector<std::string> warnings;  // About flags, to be logged once the log is set up.
};

void add_common_flags(Flags& flags, CommonOptions& options);
// The logging library's. The log always goes to standard error.
void add_klog_flags(Flags& flags, CommonOptions& options);
// Cluster Autoscaler's own, for features that are missing and for settings that have nothing to act on.
void add_upstream_flags(Flags& flags, CommonOptions& options);

Result<bool> parse_flag_boolean(std::string_view text);

}  // namespace plimsoll
