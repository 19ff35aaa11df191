#include "support/yaml.h"

#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>
#include <ranges>
#include <set>
#include <utility>

#include "support/text.h"

namespace plimsoll {
namespace {

// YAML 1.1 has more ways to write a number than JSON: +3, 1_000, 010, 0x10, .5 and 3.0, which serves as an integer.
std::optional<Json> convert_any_number(std::string text) {
  if (text.empty() || std::string_view("+-.0123456789").find(text.front()) == std::string_view::npos)
    return std::nullopt;
  std::erase(text, '_');
  std::string_view digits = text;
  const int sign = remove_prefix(digits, "-") ? -1 : 1;
  if (sign > 0) remove_prefix(digits, "+");
  if (digits.starts_with('-') || digits.starts_with('+')) return std::nullopt;
  const std::optional<double> decimal = parse_number(digits);
  int base = digits.starts_with('0') ? 8 : 10;
  for (const auto& [prefix, named] : {std::pair("0x", 16), {"0o", 8}, {"0b", 2}}) {
    if (remove_prefix(digits, prefix)) base = named;
  }
  int64_t whole = 0;
  const char* end = std::to_address(digits.end());
  if (const auto read = std::from_chars(std::to_address(digits.begin()), end, whole, base);
      read.ec == std::errc() && read.ptr == end)
    return Json(sign * whole);
  if (!decimal || !std::isfinite(*decimal)) return std::nullopt;
  return Json(Json::Number{fmt::format("{}", sign * *decimal)});
}

// An unquoted scalar takes its type from its text. Kubernetes follows YAML 1.1, where "yes" is true.
Json convert_scalar(const YAML::Node& node, bool is_manifest) {
  const std::string& text = node.Scalar();
  const std::string& tag = node.Tag();
  if (tag != "?" && !tag.ends_with(":int") && !tag.ends_with(":float") && !tag.ends_with(":bool")) return text;
  if (bool flag = false; text.size() > 1 && YAML::convert<bool>::decode(node, flag)) return flag;
  if (is_manifest) return convert_any_number(text).value_or(Json(text));
  if (parse_number(text) && Json::parse(text)) return Json::Number{text};
  return text;
}

class Converter {
 public:
  // With somewhere to note them, keys may be repeated.
  Converter(size_t text_bytes, std::vector<int64_t>* repeated_keys)
      : bytes_left_(std::max(4 * Json::kMaxBytes, 16 * text_bytes)), repeated_keys_(repeated_keys) {}

  Json convert(const YAML::Node& node, size_t depth) {
    // Aliases can make a small text stand for an enormous or endless tree.
    spend(node, 64 + (node.IsScalar() ? node.Scalar().size() : 0));
    if (depth > Json::kMaxDepth) throw YAML::Exception(node.Mark(), "it is nested too deeply");
    if (node.IsScalar()) return convert_scalar(node, repeated_keys_ != nullptr);
    if (node.IsMap()) return convert_map(node, depth);
    if (!node.IsSequence()) return {};
    Json::Array items;
    for (const YAML::Node& item : node) items.push_back(convert(item, depth + 1));
    return items;
  }

 private:
  void spend(const YAML::Node& node, size_t bytes) {
    if (bytes > bytes_left_) throw YAML::Exception(node.Mark(), "it expands to too many values");
    bytes_left_ -= bytes;
  }

  // In Kubernetes' library each entry overwrites what came before it, even a merge key.
  Json convert_map(const YAML::Node& node, size_t depth) {
    Json::Object members;
    std::map<std::string, size_t> places;
    std::set<std::string> written;
    const auto put = [&](const std::string& key, Json value) {
      const auto [place, is_new] = places.try_emplace(key, members.size());
      if (is_new) members.emplace_back(key, Json());
      members[place->second].second = std::move(value);
    };
    for (const auto& entry : node) {
      const std::string& key = entry.first.Scalar();
      spend(entry.first, key.size());
      Json value = convert(entry.second, depth + 1);
      if (key != "<<") {
        if (!written.insert(key).second) note_repeated(entry.first);
        put(key, std::move(value));
        continue;
      }
      // Within one list of maps, the first wins.
      const Json::Array sources = value.is_array() ? value.items() : Json::Array(1, value);
      for (const Json& source : std::views::reverse(sources)) {
        for (const auto& [name, merged] : source.members()) put(name, merged);
      }
    }
    return members;
  }

  void note_repeated(const YAML::Node& key) {
    if (repeated_keys_ == nullptr) throw YAML::Exception(key.Mark(), "this key is given twice; remove one");
    repeated_keys_->push_back(key.Mark().line);
  }

  size_t bytes_left_;
  std::vector<int64_t>* repeated_keys_;
};

// YAML allows a lone carriage return as a line break, and the library does not. UTF-16 is left to the library.
std::string with_line_feeds(std::string_view text) {
  std::string converted(text);
  if (text.find_first_of(std::string_view("\n\0", 2)) == std::string_view::npos)
    std::ranges::replace(converted, '\r', '\n');
  return converted;
}

// The causes that are hard to see in an editor, or come with pasting.
std::string_view likely_cause(std::string_view text) {
  if (text.find("\xC2\xA0") != std::string_view::npos)
    return "; it holds a non-breaking space, so replace that with a plain one";
  if (text.find("\n\t") != std::string_view::npos) return "; it is indented with tabs, so use spaces";
  if (text.find("```") != std::string_view::npos) return "; remove the ``` lines around it";
  return {};
}

// Anything that another reader could take for a number, a time or a boolean is quoted.
bool may_go_unquoted(const std::string& text) {
  bool flag = false;
  return !text.empty() && std::isalpha(static_cast<unsigned char>(text.front())) != 0 &&
         (text.size() > 5 || (to_lower(text) != "null" && !YAML::convert<bool>::decode(YAML::Node(text), flag))) &&
         std::ranges::all_of(text,
                             [](unsigned char c) { return std::isalnum(c) != 0 || c == '/' || c == '-' || c == '.'; });
}

// `lead` stands before the first key in place of the indentation.
void write_members(const Json& object, std::string lead, std::string& text) {
  const std::string indent(lead.size(), ' ');
  for (const auto& [key, value] : object.members()) {
    text += std::exchange(lead, indent) + key + ":";
    if (value.members().empty() && value.items().empty()) {
      text += " " + (value.is_string() && may_go_unquoted(value.str()) ? value.str() : value.dump());
    }
    text += "\n";
    write_members(value, indent + "  ", text);
    for (const Json& item : value.items()) write_members(item, indent + "- ", text);
  }
}

Result<Json> load_yaml(std::string_view text, int64_t first_line, std::vector<int64_t>* repeated_keys) {
  try {
    return Converter(text.size(), repeated_keys).convert(YAML::Load(with_line_feeds(text)), 0);
  } catch (const YAML::Exception& error) {
    // The library appends the offending text after a colon.
    return invalid("invalid YAML at line {}: {}{}", error.mark.line + first_line, cut(error.msg, ':').before,
                   likely_cause(text));
  }
}

}  // namespace

std::string write_yaml(const Json& object) {
  std::string text;
  write_members(object, "", text);
  return text;
}

Result<Json> parse_yaml(std::string_view text) {
  if (text.size() > kMaxYamlBytes) {
    return invalid("YAML of {} bytes is over the limit of {}", text.size(), kMaxYamlBytes);
  }
  return load_yaml(text, 1, nullptr);
}

Result<Json> parse_manifest_yaml(std::string_view text, int64_t first_line, std::vector<int64_t>& repeated_keys) {
  if (text.size() > Json::kMaxBytes)
    return invalid("a YAML document of {} bytes is over the limit of {}; use JSON", text.size(), Json::kMaxBytes);
  std::vector<int64_t> lines;
  Result<Json> parsed = load_yaml(text, first_line, &lines);
  for (const int64_t line : lines) repeated_keys.push_back(first_line + line);
  return parsed;
}

int64_t lines_before(std::string_view yaml, std::span<const std::string> path) {
  int64_t lines = 0;
  try {
    YAML::Node node = YAML::Load(std::string(yaml));
    lines = node.Mark().line;
    for (const std::string& step : path) {
      int index = 0;
      // NOLINTNEXTLINE(modernize-use-ranges): yaml-cpp's iterators do not make a range.
      const auto child = std::find_if(node.begin(), node.end(), [&](const auto& entry) {
        return node.IsMap() ? entry.first.Scalar() == step : std::to_string(index++) == step;
      });
      if (child == node.end()) break;
      lines = node.IsMap() ? child->first.Mark().line : child->Mark().line;
      node.reset(node.IsMap() ? child->second : YAML::Node(*child));
    }
  } catch (const YAML::Exception&) {
    return lines;  // Some JSON is not YAML.
  }
  return std::max<int64_t>(lines, 0);
}

}  // namespace plimsoll
