#include "inspect/documents.h"

#include <algorithm>
#include <filesystem>
#include <ranges>

#include "support/file.h"
#include "support/text.h"
#include "support/yaml.h"

namespace plimsoll {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMaxFileBytes = size_t{1} << 30U;
constexpr std::string_view kBlank = " \t\r\n";

void skip(std::string_view& text, std::string_view characters) {
  text.remove_prefix(std::min(text.find_first_not_of(characters), text.size()));
}

// Takes one JSON value off the front without checking it, so that a huge list can be parsed item by item.
std::string_view take_value(std::string_view& text) {
  size_t end = 0;
  for (int depth = 0; end < text.size();) {
    const char c = text[end++];
    if (c == '"') {
      while (end < text.size() && text[end] != '"') end += text[end] == '\\' ? 2 : 1;
      ++end;
    }
    if (c == '{' || c == '[') ++depth;
    if (c == '}' || c == ']') --depth;
    if (depth <= 0) break;
  }
  const std::string_view value = text.substr(0, end);
  text.remove_prefix(value.size());
  return value;
}

// The array under "items" of an object, or the value itself if it is an array. Otherwise empty.
std::string_view items_in(std::string_view value) {
  if (!remove_prefix(value, "{")) return value.starts_with('[') ? value : "";
  while (!value.empty()) {
    if (take_value(value) != "\"items\"") continue;
    skip(value, kBlank);
    if (!remove_prefix(value, ":")) continue;
    skip(value, kBlank);
    if (value.starts_with('[')) return take_value(value);
  }
  return {};
}

bool looks_like_json(std::string_view text) {
  skip(text, kBlank);
  if (!text.starts_with('{') && !text.starts_with('[')) return false;
  skip(text, "{[ \t\r\n");
  return text.starts_with('"');
}

bool is_list(const Json& object) {
  return object["kind"].text().ends_with("List") && object["metadata"]["name"].is_null();
}

bool is_snapshot(const Json& object) { return object["kind"].text() == kSnapshotKind; }

// As one word of a command that may be pasted.
std::string folder_for_shell(const fs::path& file) {
  std::string folder = file.has_parent_path() ? file.parent_path().string() : ".";
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view("/._-").find(static_cast<char>(c)) != std::string_view::npos;
  };
  if (std::ranges::all_of(folder, is_plain)) return folder;
  std::string quoted = "'";
  for (const char c : folder) quoted += c == '\'' ? std::string(R"('\'')") : std::string(1, c);
  return quoted + "'";
}

Failure ask_for_kustomize(const fs::path& file) {
  return invalid("{0} is a kustomize folder; run: kubectl kustomize {0} | plimsoll plan -f -", folder_for_shell(file));
}

class FileReader {
 public:
  FileReader(const InputFile& file, const VisitDocument& visit, Findings& findings)
      : visit_(visit), findings_(findings), text_{file.name, file.content} {
    text_.own = *text_.content;
  }

  Result<bool> read() {
    return (looks_like_json(text_.own) ? read_json(text_.own) : read_yaml(text_.own)).map([&] { return has_value_; });
  }

 private:
  // Parts come in order, so the lines are counted once.
  void move_to(std::string_view part) {
    text_.first_line += std::count(std::to_address(text_.own.begin()), std::to_address(part.begin()), '\n');
    text_.own = part;
  }

  Result<> read_yaml(std::string_view rest) {
    while (!rest.empty()) {
      // The library can loop on several documents, so it gets one at a time.
      size_t end = rest.find("\n---");
      while (end != std::string_view::npos && end + 4 < rest.size() &&
             kBlank.find(rest[end + 4]) == std::string_view::npos)
        end = rest.find("\n---", end + 1);
      move_to(rest.substr(0, end == std::string_view::npos ? end : end + 1));
      rest.remove_prefix(text_.own.size());
      if (text_.own.starts_with('%')) continue;  // A directive.
      std::vector<int64_t> repeated_keys;
      Result<Json> parsed = parse_manifest_yaml(text_.own, text_.first_line, repeated_keys);
      if (!parsed) return failure_of(parsed, text_.file);
      for (const int64_t line : repeated_keys) {
        findings_.warn(
            fmt::format("{}:{}: this key is given twice, and the last one counts; remove one", text_.file, line));
      }
      if (const Result<> visited = offer(std::move(*parsed), {}, {}); !visited) return visited;
    }
    return {};
  }

  Result<> read_json(std::string_view rest) {
    for (skip(rest, kBlank); !rest.empty(); skip(rest, kBlank)) {
      if (remove_prefix(rest, "---")) continue;
      const std::string_view value = take_value(rest);
      move_to(value);
      if (const Result<> visited = value.size() > Json::kMaxBytes ? read_long_list(value) : parse_and_offer(value, {});
          !visited)
        return visited;
    }
    return {};
  }

  Result<> read_long_list(std::string_view value) {
    std::string_view items = items_in(value);
    if (items.empty()) return parse_and_offer(value, {});
    const auto before = static_cast<size_t>(items.data() - value.data());
    const Result<Json> list = Json::parse_lines(
        fmt::format("{}[]{}", value.substr(0, before), value.substr(before + items.size())), text_.first_line);
    if (!list || !items.ends_with(']')) {
      return invalid("{}: the list that begins on line {} is {}", text_.file, text_.first_line,
                     value.ends_with('}') || value.ends_with(']') ? "malformed" : "cut short");
    }
    if (is_snapshot(*list)) {
      if (const Result<> visited = offer(*list, {}, {}); !visited) return visited;
    }
    items = items.substr(1, items.size() - 2);
    for (skip(items, kBlank); !items.empty(); skip(items, ", \t\r\n")) {
      move_to(take_value(items));
      if (const Result<> visited = parse_and_offer(text_.own, *list); !visited) return visited;
    }
    return {};
  }

  Result<> parse_and_offer(std::string_view value, const Json& list) {
    Result<Json> parsed = Json::parse_lines(value, text_.first_line);
    if (!parsed) return failure_of(parsed, text_.file);
    return offer(std::move(*parsed), {}, list);
  }

  Result<> offer(Json object, std::vector<std::string> path, const Json& list) {
    if (object.is_null()) return {};
    has_value_ = true;
    if (object["apiVersion"].text().starts_with("kustomize.config.k8s.io/")) return ask_for_kustomize(text_.file);
    // In a list of one kind, as the server sends it, the items do not repeat the kind.
    if (const std::string_view kind = list["kind"].text();
        object.is_object() && object["kind"].is_null() && kind.size() > 4) {
      object.edit("kind") = kind.substr(0, kind.size() - 4);
      object.edit("apiVersion") = list["apiVersion"];
    }
    if (!object.is_array() && !is_list(object) && !(is_snapshot(object) && object["items"].is_array()))
      return visit_({std::move(object), text_, std::move(path)});
    if (!object.is_array()) path.emplace_back("items");
    Json::Array items = std::move((object.is_array() ? object : object.edit("items")).edit_items());
    if (is_snapshot(object)) {
      if (const Result<> visited = visit_({object, text_}); !visited) return visited;
    }
    path.emplace_back();
    for (size_t i = 0; i < items.size(); ++i) {
      path.back() = std::to_string(i);
      if (const Result<> visited = offer(std::move(items[i]), path, object); !visited) return visited;
    }
    return {};
  }

  const VisitDocument& visit_;
  Findings& findings_;
  Document::Text text_;
  bool has_value_ = false;
};

std::string file_name(const std::string& path) { return path == "-" ? "standard input" : path; }

// Their files are not what would be applied.
Result<> check_needs_no_rendering(const fs::path& file) {
  const std::string name = file.filename();
  if (name == "kustomization.yaml" || name == "kustomization.yml" || name == "Kustomization")
    return ask_for_kustomize(file);
  if (name != "Chart.yaml") return {};
  return invalid("{0} is a Helm chart; run: helm template {0} | plimsoll plan -f -", folder_for_shell(file));
}

Result<std::vector<std::string>> find_files(const std::string& path) {
  std::error_code error;
  if (!fs::is_directory(path, error)) return check_needs_no_rendering(path).map([&] { return std::vector{path}; });
  std::vector<fs::path> all;
  for (fs::recursive_directory_iterator entry(path, error); entry != end(entry); entry.increment(error)) {
    if (entry->path().filename().string().starts_with('.')) {
      entry.disable_recursion_pending();
    } else if (std::error_code ignored; !entry->is_directory(ignored)) {
      all.push_back(entry->path());
    }
  }
  if (error) return invalid("cannot read folder {}: {}", quote(path), error.message());
  // The outermost first, since an overlay or a chart may hold others.
  std::ranges::sort(all, {}, [](const fs::path& file) { return std::pair(file.parent_path(), file); });
  std::vector<std::string> files;
  for (const fs::path& file : all) {
    if (const Result<> plain = check_needs_no_rendering(file); !plain) return failure_of(plain);
    const std::string extension = to_lower(file.extension().string());
    if (extension == ".yaml" || extension == ".yml" || extension == ".json") files.push_back(file);
  }
  if (files.empty()) return invalid("folder {} holds no .yaml, .yml or .json file", quote(path));
  std::ranges::sort(files);
  return files;
}

}  // namespace

std::string Document::place_of(std::span<const std::string> steps) const {
  std::vector<std::string> whole = path;
  std::string field;
  for (const std::string& step : steps) {
    whole.push_back(step);
    field += parse_size(step) ? fmt::format("[{}]", step) : (field.empty() ? "" : ".") + step;
  }
  const std::string_view name = object["metadata"]["name"].text();
  return fmt::format("{}:{}{}{}", text.file, text.first_line + lines_before(text.own, whole),
                     name.empty() ? "" : fmt::format(": {} {}", shorten(object["kind"].text(), 100), quote(name)),
                     field.empty() ? "" : ": " + shorten(field, 300));
}

Result<> Document::decode(const std::function<void(const kube::Value&)>& decoder) const {
  try {
    decoder(kube::Value(object));
    return {};
  } catch (const kube::DecodeError& error) {
    const std::vector<std::string> steps(error.place->path.rbegin(), error.place->path.rend());
    return invalid("{}: {}", place_of(steps), error.place->cause);
  }
}

// By its text, since its settings are needed before any object is read.
bool InputFile::is_snapshot() const {
  for (size_t at = content->find(kSnapshotKind); at != std::string::npos; at = content->find(kSnapshotKind, at + 1)) {
    std::string_view before = std::string_view(*content).substr(0, at);
    before = before.substr(0, before.find_last_not_of(" \t\"':") + 1);
    if (before.ends_with("\"kind") || before.ends_with("\nkind") || before == "kind") return true;
  }
  return false;
}

Result<bool> InputFile::read(const VisitDocument& visit, Findings& findings) const {
  return FileReader(*this, visit, findings).read();
}

Result<Input> Input::load(const std::string& path) {
  const Result<std::vector<std::string>> files = find_files(path);
  if (!files) return failure_of(files);
  Input input{file_name(path)};
  for (const std::string& file : *files) {
    Result<std::string> bytes = read_file(file == "-" ? "/dev/stdin" : file, kMaxFileBytes);
    if (!bytes) return failure_of(bytes);
    std::string content = as_utf8(std::move(*bytes));
    if (content.find('\n') == std::string::npos) std::ranges::replace(content, '\r', '\n');
    input.files.push_back({file_name(file), std::make_shared<std::string>(std::move(content))});
  }
  return input;
}

Result<> Input::read(const VisitDocument& visit, Findings& findings) const {
  bool has_value = false;
  for (const InputFile& file : files) {
    const Result<bool> read = file.read(visit, findings);
    if (!read) return failure_of(read);
    has_value = has_value || *read;
  }
  if (has_value) return {};
  return invalid("{} is empty: it holds no object; check that the program which writes it has not failed", name);
}

}  // namespace plimsoll
