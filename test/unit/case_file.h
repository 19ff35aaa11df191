// The situations in test/unit/cases, read as `plimsoll plan -f` reads them.
#pragma once

#include "inspect/snapshot.h"

namespace plimsoll {

Result<> read_into(Snapshot& snapshot, const std::string& path, const GroupOptions& defaults = {});

struct CaseFile {
  // Replaces each occurrence of the first text, of which there must be one.
  using Edit = std::pair<std::string_view, std::string_view>;

  explicit CaseFile(std::string_view name, const std::vector<Edit>& edits = {}, const GroupOptions& defaults = {});

  // "a 1->2 b 0->1", for the groups that grow, by name.
  std::string growth();
  // Their names, joined by spaces.
  std::string unneeded();

  Snapshot snapshot{{}, parse_time("2027-01-01T00:00:00Z").value_or(Time())};
};

}  // namespace plimsoll
