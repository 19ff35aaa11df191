#include "inspect/layout.h"

#include <algorithm>
#include <map>

#include "support/text.h"

namespace plimsoll {

std::string table_of(const Rows& rows, std::string_view indent) {
  std::vector<size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], escape_controls(row[i]).size());
  }
  std::string text;
  for (const auto& row : rows) {
    std::string line(indent);
    for (size_t i = 0; i < row.size(); ++i)
      line += fmt::format("{:{}}", escape_controls(row[i]), i + 1 < row.size() ? widths[i] + 3 : 1);
    text += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
  }
  return text;
}

std::string line_of(std::string_view text) { return escape_controls(text) + '\n'; }

std::string markdown_text(std::string_view text) {
  std::string escaped;
  for (const char c : escape_controls(text)) {
    if (std::string_view("\\`*_[]<|~#&$").find(c) != std::string_view::npos) escaped += '\\';
    escaped += c;
    if (c == '@') escaped += "<!-- -->";  // Or a code host would notify whoever has that name.
  }
  return escaped;
}

std::string markdown_table(const Rows& rows) {
  std::string text;
  for (const auto& row : rows) {
    for (const std::string& cell : row) text += fmt::format("| {} ", markdown_text(cell));
    text += "|\n";
    for (size_t i = 0; &row == &rows.front() && i < row.size(); ++i) text += i + 1 < row.size() ? "|---" : "|---|\n";
  }
  return text;
}

std::string counted(size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string summarise_pods(std::span<const PodRef> pods) {
  constexpr size_t kMostNamed = 4;
  std::map<std::string, size_t> by_owner;
  for (const PodRef& pod : pods)
    ++by_owner[pod.owner.empty() ? "pod " + pod.str() : fmt::format("{}/{}", pod.ns, pod.owner)];
  std::multimap<size_t, std::string, std::greater<>> largest_first;
  for (const auto& [owner, count] : by_owner) largest_first.emplace(count, owner);
  std::vector<std::string> parts;
  size_t left = pods.size();
  for (const auto& [count, owner] : largest_first) {
    if (parts.size() == kMostNamed) break;
    parts.push_back(owner.starts_with("pod ") ? owner : fmt::format("{} of {}", counted(count, "pod"), owner));
    left -= count;
  }
  return join(parts, ", ") + (left > 0 ? fmt::format(" and {} more", left) : "");
}

std::string price_text(const Price& price) { return (price.is_estimate() ? "~" : "") + format_price(price.hourly); }

}  // namespace plimsoll
