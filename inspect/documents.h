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

// A snapshot is read as two things: itself with no items, and then each of those.
constexpr std::string_view kSnapshotKind = "PlimsollSnapshot";
constexpr int kSnapshotVersion = 1;

struct InputFile {
  std::string name;
  std::shared_ptr<const std::string> content;

  bool is_snapshot() const;
  // Returns whether there was anything, if only an empty list.
  Result<bool> read(const VisitDocument& visit, Findings& findings) const;
};

// One -f: a file, a folder, which is searched for .yaml, .yml and .json files, or "-" for standard input.
struct Input {
  std::string name;
  std::vector<InputFile> files;

  static Result<Input> load(const std::string& path);
  // It must hold something, since an empty pipe usually means that the program before it has failed.
  Result<> read(const VisitDocument& visit, Findings& findings) const;
};

}  // namespace plimsoll
