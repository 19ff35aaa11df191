// Catch2 version 2 has no library; this file provides its main().
#define CATCH_CONFIG_MAIN
#include "test/unit/testing.h"

#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "support/yaml.h"

namespace plimsoll {

Json yaml(std::string_view text) {
  Result<Json> parsed = parse_yaml(text);
  if (!parsed) throw std::invalid_argument(fmt::format("{}: {}", parsed.error().message, text));
  return std::move(*parsed);
}

Environment variables(std::map<std::string, std::string> values) {
  return [values = std::move(values)](const char* name) { return values.contains(name) ? values.at(name) : ""; };
}

Scratch::Scratch() : path_(std::filesystem::temp_directory_path() / "plimsoll-test-XXXXXX") {
  if (mkdtemp(path_.data()) == nullptr) throw std::runtime_error("cannot make a temporary folder");
}

Scratch::~Scratch() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string Scratch::write(const std::string& name, std::string_view content) const {
  std::string file = path_ + "/" + name;
  std::ofstream(file, std::ios::binary) << content;
  std::filesystem::permissions(file, std::filesystem::perms::owner_all);
  return file;
}

}  // namespace plimsoll
