// The files of inspect/ui/page, which the build puts in the program.
#pragma once

#include <span>
#include <string_view>

namespace plimsoll {

struct PageFile {
  std::string_view name;
  std::string_view content;

  std::string_view content_type() const {
    if (name.ends_with(".js")) return "text/javascript; charset=utf-8";
    if (name.ends_with(".css")) return "text/css; charset=utf-8";
    return name.ends_with(".svg") ? "image/svg+xml" : "text/html; charset=utf-8";
  }
};

std::span<const PageFile> page_files();

}  // namespace plimsoll
