#include "support/file.h"

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <system_error>

#include "support/text.h"

namespace plimsoll {

Result<std::string> read_file(const std::string& path, size_t limit) {
  const auto unreadable = [&] {
    return invalid("cannot read {}: {}", quote(path), std::generic_category().message(errno));
  };
  const std::unique_ptr<FILE, int (*)(FILE*)> file(std::fopen(path.c_str(), "rbe"), std::fclose);
  if (!file) return unreadable();
  std::string content;
  std::array<char, 16384> block{};
  while (std::feof(file.get()) == 0) {
    content.append(block.data(), std::fread(block.data(), 1, block.size(), file.get()));
    if (std::ferror(file.get()) != 0) return unreadable();
    if (content.size() > limit) return invalid("{} is over the limit of {} bytes", quote(path), limit);
  }
  return content;
}

std::string process_environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace plimsoll
