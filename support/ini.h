// Reads INI text. Lines that are blank or begin with # or ; are skipped.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace plimsoll {

struct IniEntry {
  int line = 0;
  std::string section;
  std::string key;  // In lower case. Empty for a line that is neither a section nor key=value.
  std::string value;
};

std::vector<IniEntry> parse_ini(std::string_view text);

}  // namespace plimsoll
