#include "support/ini.h"

#include "support/text.h"

namespace plimsoll {

std::vector<IniEntry> parse_ini(std::string_view text) {
  remove_prefix(text, "\xEF\xBB\xBF");
  std::vector<IniEntry> entries;
  std::string section;
  int number = 0;
  for (std::string_view line : split(text, cut(text, '\n').found ? '\n' : '\r')) {
    ++number;
    line = trim(line);
    if (line.empty() || line.starts_with('#') || line.starts_with(';')) continue;
    if (const Cut heading = cut(line, ']'); line.starts_with('[') && heading.found) {
      section = trim(heading.before.substr(1));
      continue;
    }
    const Cut pair = cut(line, '=');
    entries.push_back({number, section, pair.found ? to_lower(trim(pair.before)) : "", std::string(trim(pair.after))});
  }
  return entries;
}

}  // namespace plimsoll
