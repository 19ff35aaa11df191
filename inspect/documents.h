// Reads Kubernetes objects from files: YAML or JSON, one after another or in lists, as written or as kubectl prints
// them.
#pragma once

#include <functional>
#include <memory>

#include "inspect/findings.h"
#include "kube/message.h"

namespace plimsoll {

// One object, and where it was written.
struct Document {
  struct Text {
    std::string file;
    std::shared_ptr<const std::string> content;  // Of the whole file.
    std::string_view own;
    int64_t first_line = 1;
  };

  Json object;
  Text text;
  std::vector<std::string> path;  // Within the text, for an item of a list.

  // Runs a decoder on the object. If that throws, the failure names the file, the line and the field.
  Result<> decode(const std::function<void(const kube::Value&)>& decoder) const;
  // The same place, for the value at the end of these keys and list indexes.
  std::string place_of(std::span<const std::string> steps) const;
};

using VisitDocument = std::function<Result<>(Document)>;

// The path is a file, a folder, which is searched for .yaml, .yml and .json files, or "-" for standard input.
// It must hold something, since an empty pipe usually means that the program before it has failed.
Result<> read_documents(const std::string& path, const VisitDocument& visit, Findings& findings);

}  // namespace plimsoll
