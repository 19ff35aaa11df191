#include "support/text.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <fmt/core.h>
#include <rapidjson/encodedstream.h>
#include <rapidjson/stringbuffer.h>

#include <charconv>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

namespace plimsoll {
namespace {

template <typename T>
std::optional<T> parse_whole(std::string_view text) {
  if (remove_prefix(text, "+") && text.starts_with('-')) return std::nullopt;
  T value{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return value;
}

}  // namespace

std::string_view trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  const size_t first = text.find_first_not_of(kSpace);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kSpace) - first + 1);
}

std::string to_lower(std::string_view text) { return absl::AsciiStrToLower({text.data(), text.size()}); }

bool remove_prefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (Cut step{.after = text, .found = !text.empty()}; step.found;) {
    step = cut(step.after, separator);
    parts.push_back(step.before);
  }
  return parts;
}

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  std::string joined;
  for (const std::string& part : parts) {
    if (&part != parts.data()) joined += separator;
    joined += part;
  }
  return joined;
}

Cut cut(std::string_view text, char separator) {
  const size_t at = text.find(separator);
  if (at == std::string_view::npos) return {.before = text};
  return {text.substr(0, at), text.substr(at + 1), true};
}

std::optional<int64_t> parse_integer(std::string_view text) { return parse_whole<int64_t>(text); }

std::optional<double> parse_number(std::string_view text) {
  const auto number = parse_whole<double>(text);
  return number && std::isfinite(*number) ? number : std::nullopt;
}

std::optional<int> parse_size(std::string_view text) {
  const auto number = parse_integer(text);
  if (!number || *number < 0 || *number > std::numeric_limits<int>::max()) return std::nullopt;
  return static_cast<int>(*number);
}

std::string shorten(std::string_view text, size_t limit) {
  if (text.size() <= limit) return std::string(text);
  size_t end = limit - 3;
  while (end > 0 && (static_cast<unsigned char>(text[end]) & 0xC0U) == 0x80U) --end;
  return std::string(text.substr(0, end)) + "...";
}

size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j <= b.size(); ++j) {
      diagonal = std::exchange(row[j], std::min({row[j] + 1, row[j - 1] + 1, diagonal + (letter == b[j - 1] ? 0 : 1)}));
    }
  }
  return row.back();
}

std::string escape_controls(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (absl::ascii_iscntrl(byte)) {
      escaped += fmt::format("\\x{:02x}", byte);
    } else {
      escaped += c;
    }
  }
  return escaped;
}

std::string quote(std::string_view text) { return fmt::format("\"{}\"", escape_controls(shorten(text, 300))); }

std::string url_escape(std::string_view text) {
  // A server would read "." and ".." as steps in the path.
  const bool only_dots = text.find_first_not_of('.') == std::string_view::npos;
  std::string escaped;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (absl::ascii_isalnum(byte) || c == '-' || c == '_' || c == '~' || (c == '.' && !only_dots)) {
      escaped += c;
    } else {
      escaped += fmt::format("%{:02X}", byte);
    }
  }
  return escaped;
}

std::string url_unescape(std::string_view text) {
  std::string plain;
  while (!text.empty()) {
    const std::string_view digits = text.substr(1, 2);
    unsigned char byte = 0;
    const bool is_escape = text.front() == '%' && digits.size() == 2 &&
                           std::from_chars(digits.begin(), digits.end(), byte, 16).ptr == digits.end();
    plain += is_escape ? static_cast<char>(byte) : text.front();
    text.remove_prefix(is_escape ? 3 : 1);
  }
  return plain;
}

std::string base64_encode(std::string_view bytes) { return absl::Base64Escape({bytes.data(), bytes.size()}); }

std::optional<std::string> base64_decode(std::string_view text) {
  std::string bytes;
  if (!absl::Base64Unescape({text.data(), text.size()}, &bytes)) return std::nullopt;
  return bytes;
}

uint64_t stable_hash(std::string_view text) {
  uint64_t hash = 14695981039346656037ULL;  // FNV-1a.
  for (const char c : text) hash = (hash ^ static_cast<unsigned char>(c)) * 1099511628211ULL;
  return hash;
}

bool is_utf8(std::string_view bytes) {
  rapidjson::MemoryStream input(bytes.data(), bytes.size());
  for (unsigned code_point = 0; input.Tell() < bytes.size();) {
    if (!rapidjson::UTF8<>::Decode(input, &code_point)) return false;
  }
  return true;
}

std::string as_utf8(std::string text) {
  const bool little_endian = text.starts_with("\xFF\xFE");
  if (!little_endian && !text.starts_with("\xFE\xFF"))
    return text.starts_with("\xEF\xBB\xBF") ? text.substr(3) : std::move(text);
  rapidjson::MemoryStream input(text.data() + 2, text.size() - 2);
  rapidjson::StringBuffer output;
  const auto convert = [&]<typename Encoding>(Encoding /*tag*/) {
    rapidjson::EncodedInputStream<Encoding, rapidjson::MemoryStream> units(input);
    while (units.Peek() != 0) rapidjson::Transcoder<Encoding, rapidjson::UTF8<>>::Transcode(units, output);
  };
  if (little_endian) {
    convert(rapidjson::UTF16LE<char16_t>());
  } else {
    convert(rapidjson::UTF16BE<char16_t>());
  }
  return {output.GetString(), output.GetSize()};
}

}  // namespace plimsoll
