// Small string helpers. Debian's Abseil has its own string_view type, so these take the standard one.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace plimsoll {

std::string_view trim(std::string_view text);
std::string to_lower(std::string_view text);
bool remove_prefix(std::string_view& text, std::string_view prefix);

// Keeps empty parts; the empty text has none.
std::vector<std::string_view> split(std::string_view text, char separator);
std::string join(const std::vector<std::string>& parts, std::string_view separator);

struct Cut {
  std::string_view before;
  std::string_view after;
  bool found = false;
};
// Splits at the first separator. Without one, all the text is `before`.
Cut cut(std::string_view text, char separator);

// The whole text must be one decimal number, with an optional sign.
std::optional<int64_t> parse_integer(std::string_view text);
std::optional<double> parse_number(std::string_view text);
// A count: a decimal integer that is not negative and fits an int.
std::optional<int> parse_size(std::string_view text);

// At most `limit` bytes, ending in "..." if shortened, and never cut inside a character.
std::string shorten(std::string_view text, size_t limit);
// How many letters must be added, dropped or changed to turn one text into the other.
size_t edit_distance(std::string_view a, std::string_view b);

// Writes control characters as escapes, so that the text stays on one line.
std::string escape_controls(std::string_view text);
// Someone else's text, made fit for a message.
std::string quote(std::string_view text);

bool is_utf8(std::string_view bytes);
// Drops a byte order mark, and converts the text if the mark is that of UTF-16.
std::string as_utf8(std::string text);

// Safe as one path segment or one query value.
std::string url_escape(std::string_view text);
// What is not a whole escape stays as it is.
std::string url_unescape(std::string_view text);
std::string base64_encode(std::string_view bytes);
std::optional<std::string> base64_decode(std::string_view text);

// The same in every process and release, so it may be stored.
uint64_t stable_hash(std::string_view text);

}  // namespace plimsoll
