// Warnings about mistakes in flags and annotations, in the same words whatever the provider.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace plimsoll {

// The first few items, and how many are left out.
std::string list_a_few(std::vector<std::string> items, std::string_view separator);

// Says that no group was found: once, and again whenever the account of the search changes.
class NoGroupWarning {
 public:
  // `search` tells what was looked for and what was seen. It must hold nothing that changes by itself.
  void found_none(const std::string& search);
  void found_some();

 private:
  std::string said_;
};

// Empty unless the value is above 1, which is nearly always a percentage. `source` is the flag or the annotation.
std::optional<std::string> doubt_about_threshold(std::string_view source, double value);

}  // namespace plimsoll
