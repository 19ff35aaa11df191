#include "inspect/ui/page_files.h"

namespace plimsoll {

std::span<const PageFile> page_files() {
  static constexpr PageFile kFiles[] = {
#include "page_files.inc"
  };
  return kFiles;
}

}  // namespace plimsoll
