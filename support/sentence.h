// A sentence that has not been made yet: its wording, and copies of the values that go into it.
//
// Most reasons are never read, so a decision keeps one of these and the text is made only by str(). A time is shown as
// RFC 3339, and a value that has a str() as that.
#pragma once

#include <functional>

#include "support/symbol.h"
#include "support/time.h"

namespace plimsoll {

inline std::string shown(Time time) { return format_time(time); }
auto shown(const auto& value) {
  if constexpr (requires { value.str(); }) {
    return value.str();
  } else {
    return value;
  }
}

class Sentence {
 public:
  Sentence() = default;
  Sentence(const char* literal) : write_([literal] { return literal; }) {}
  explicit Sentence(std::function<std::string()> write) : write_(std::move(write)) {}
  template <typename... Values>
  Sentence(fmt::format_string<decltype(shown(std::declval<Values>()))...> wording, Values... values)
    requires(sizeof...(Values) > 0)
      : write_([wording = fmt::string_view(wording), ... values = std::move(values)] {
          return fmt::format(fmt::runtime(wording), shown(values)...);
        }) {
    static_assert((!std::is_same_v<Values, std::string_view> && ...), "the text might be gone when it is read");
  }

  bool empty() const { return !write_; }
  std::string str() const { return write_ ? write_() : ""; }

 private:
  std::function<std::string()> write_;
};

}  // namespace plimsoll

// So that a line which is not logged costs no text.
template <>
struct fmt::formatter<plimsoll::Sentence> : fmt::formatter<fmt::string_view> {
  auto format(const plimsoll::Sentence& sentence, auto& context) const {
    return formatter<fmt::string_view>::format(sentence.str(), context);
  }
};
