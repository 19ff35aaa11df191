// Catch2 of either major version, and what the unit tests share.
#pragma once

#if __has_include(<catch2/catch_test_macros.hpp>)
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#else
#include <catch2/catch.hpp>
#endif

#include <map>
#include <string>

#include "support/file.h"
#include "support/json.h"

namespace plimsoll {

// Flow-style YAML is short to write. Throws if it is malformed.
Json yaml(std::string_view text);

Environment variables(std::map<std::string, std::string> values = {});

template <typename T>
std::string error_of(const Result<T>& result) {
  return result ? "no error" : result.error().message;
}

// A folder that is removed with this object.
class Scratch {
 public:
  Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  // Returns the path.
  std::string write(const std::string& name, std::string_view content) const;
  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

}  // namespace plimsoll

#define CHECK_MENTIONS(text, part)                          \
  do {                                                      \
    const std::string whole_text = fmt::format("{}", text); \
    INFO(whole_text);                                       \
    CHECK(whole_text.find(part) != std::string_view::npos); \
  } while (false)
