// What a what-if has to say beside the plan, so that no answer is quietly incomplete.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

namespace plimsoll {

struct Findings {
  struct Note {
    std::string object;  // As "Job default/train".
    std::string reason;

    auto operator<=>(const Note&) const = default;
  };
  struct Refused {
    std::string workload;
    int pods = 0;
    std::string reason;
  };

  std::vector<Refused> refused;  // The server would not let these pods be created.
  std::set<Note> left_out;
  std::set<Note> assumed;  // How something was counted, where that is not plain.
  std::set<std::string> warnings;
  std::map<std::string, int> skipped;  // Objects that no decision reads, by kind.

  // For what is probably a mistake in the files. Each is logged once.
  void warn(const std::string& message);
};

}  // namespace plimsoll
