#include "kube/frames.h"

#include <protozero/varint.hpp>

#include <algorithm>
#include "support/text.h"

namespace plimsoll::kube {
namespace {

constexpr Field<ListMeta> kListMeta[] = {
    {"resourceVersion", 2, [](ListMeta& meta, const Value& value) { meta.resource_version = value.text(); }},
    {"continue", 3, [](ListMeta& meta, const Value& value) { meta.next_page = value.text(); }},
};

void check_size(uint64_t size) {
  if (size > kMaxObjectBytes)
    throw DecodeError(fmt::format("an object is over the limit of {} bytes", kMaxObjectBytes));
}

Json parse_or_throw(std::string_view text) {
  Result<Json> parsed = Json::parse(text);
  if (!parsed) throw DecodeError(parsed.error().message);
  return std::move(*parsed);
}

// Holds the unfinished tail of a stream between chunks.
class Tail {
 public:
  // Calls step(rest) until it returns false, each time with whatever it has not yet removed from `rest`.
  template <typename Step>
  void feed(std::string_view bytes, const Step& step) {
    buffer_ += bytes;
    std::string_view rest = buffer_;
    while (step(rest)) {
    }
    buffer_.erase(0, buffer_.size() - rest.size());
  }
  bool empty() const { return buffer_.empty(); }

 private:
  std::string buffer_;
};

// Empty when more bytes are needed. That happens in every chunk, so it is not left to an exception.
std::optional<uint64_t> take_varint(std::string_view& rest) {
  const auto continues = [](char byte) { return (static_cast<unsigned char>(byte) & 0x80U) != 0; };
  if (std::cmp_less(rest.size(), +protozero::max_varint_length) && std::ranges::all_of(rest, continues))
    return std::nullopt;
  try {
    const char* position = rest.data();
    const uint64_t value = protozero::decode_varint(&position, rest.data() + rest.size());
    rest.remove_prefix(static_cast<size_t>(position - rest.data()));
    return value;

  } catch (const protozero::exception& error) {
    throw DecodeError(fmt::format("invalid protobuf: {}", error.what()));
  }
}

// Every field of the envelope and of the list inside it is length-delimited.
class ProtobufList final : public ListFrames {
 public:
  explicit ProtobufList(OnItem on_item) : on_item_(std::move(on_item)) {}

  void feed(std::string_view bytes) override {
    tail_.feed(bytes, [this](std::string_view& rest) { return opened_ ? try_take_field(rest) : try_take_magic(rest); });
  }

  ListMeta finish() override {
    if (!meta_ || list_bytes_left_ > 0 || !tail_.empty()) throw DecodeError("the list was cut short");
    return *meta_;
  }

 private:
  bool try_take_magic(std::string_view& rest) {
    if (rest.size() < kEnvelopeMagic.size()) return false;
    opened_ = remove_prefix(rest, kEnvelopeMagic);
    if (!opened_) throw DecodeError("expected a Kubernetes protobuf envelope");
    return true;
  }

  bool try_take_field(std::string_view& rest) {
    std::string_view body = rest;
    const auto tag = take_varint(body);
    const auto size = tag ? take_varint(body) : std::nullopt;
    if (!tag || !size) return false;
    if ((*tag & 7U) != 2) throw DecodeError("unexpected field in a protobuf list");
    const uint64_t number = *tag >> 3U;
    if (list_bytes_left_ == 0 && number == 2) {
      list_bytes_left_ = *size;
      rest = body;
      return true;
    }
    check_size(*size);
    if (body.size() < *size) return false;
    const size_t taken = rest.size() - body.size() + *size;
    rest.remove_prefix(taken);
    if (list_bytes_left_ == 0) return true;
    if (taken > list_bytes_left_) throw DecodeError("an item runs past the end of its list");
    list_bytes_left_ -= taken;
    const Value field = Value::from_protobuf(body.substr(0, *size));
    if (number == 1) meta_ = field.read(kListMeta);
    if (number == 2) on_item_(field);
    return true;
  }

  OnItem on_item_;
  Tail tail_;
  bool opened_ = false;
  uint64_t list_bytes_left_ = 0;
  std::optional<ListMeta> meta_;
};

class ProtobufWatch final : public WatchFrames {
 public:
  explicit ProtobufWatch(OnEvent on_event) : on_event_(std::move(on_event)) {}

  void feed(std::string_view bytes) override {
    tail_.feed(bytes, [this](std::string_view& rest) {
      constexpr size_t kPrefix = 4;
      if (rest.size() < kPrefix) return false;
      size_t size = 0;
      for (const char byte : rest.substr(0, kPrefix)) size = (size << 8U) | static_cast<unsigned char>(byte);
      check_size(size);
      if (rest.size() < kPrefix + size) return false;
      const Value event = Value::from_protobuf(rest.substr(kPrefix, size));
      rest.remove_prefix(kPrefix + size);
      on_event_(event.text_of("", 1), open_envelope(Value::from_protobuf(event.text_of("", 2)).text_of("", 1)));
      return true;
    });
  }

 private:
  OnEvent on_event_;
  Tail tail_;
};

// Follows the nesting of JSON text one character at a time.
class JsonDepth {
 public:
  void step(char c) {
    before_ = depth_;
    if (in_string_) {
      in_string_ = escaped_ || c != '"';
      escaped_ = !escaped_ && c == '\\';
    } else if (c == '"') {
      in_string_ = true;
    } else if (c == '{' || c == '[') {
      ++depth_;
    } else if (c == '}' || c == ']') {
      if (--depth_ < 0) throw DecodeError("unbalanced JSON");
    }
  }
  int64_t depth() const { return depth_; }
  bool has_just_closed() const { return depth_ < before_; }

  // Appends the character of the last step. A custom resource may nest deeper than the parser goes, and nothing that
  // deep is ever read, so it becomes null.
  void append(std::string& text, char c) const {
    constexpr int64_t kDeepest = Json::kMaxDepth / 2;
    if (std::max(before_, depth_) <= kDeepest) {
      text += c;
    } else if (before_ == kDeepest) {
      text += "null";
    }
  }

 private:
  int64_t before_ = 0;
  int64_t depth_ = 0;
  bool in_string_ = false;
  bool escaped_ = false;
};

// Items are parsed one by one. Everything around them is kept, and parsed at the end.
class JsonList final : public ListFrames {
 public:
  explicit JsonList(OnItem on_item) : on_item_(std::move(on_item)) {}

  void feed(std::string_view bytes) override {
    for (const char c : bytes) {
      const int64_t before = nesting_.depth();
      nesting_.step(c);
      if (before == 1 && nesting_.depth() == 2) in_items_ = c == '[' && follows_items_key();
      if (!in_items_ || std::min(before, nesting_.depth()) < 2) {
        surround_ += c;
      } else if (std::max(before, nesting_.depth()) > 2) {
        nesting_.append(item_, c);
        if (nesting_.has_just_closed() && nesting_.depth() == 2) emit();
      }
    }
    check_size(item_.size());
    check_size(surround_.size());
  }

  ListMeta finish() override {
    const Json list = parse_or_throw(surround_);
    return Value(list["metadata"]).read(kListMeta);
  }

 private:
  bool follows_items_key() const {
    const std::string_view text = trim(surround_);
    return text.ends_with(':') && trim(text.substr(0, text.size() - 1)).ends_with("\"items\"");
  }

  void emit() {
    const Json item = parse_or_throw(item_);
    item_.clear();
    on_item_(Value(item));
  }

  OnItem on_item_;
  JsonDepth nesting_;
  bool in_items_ = false;
  std::string item_;
  std::string surround_;
};

class JsonWatch final : public WatchFrames {
 public:
  explicit JsonWatch(OnEvent on_event) : on_event_(std::move(on_event)) {}

  void feed(std::string_view bytes) override {
    for (const char c : bytes) {
      nesting_.step(c);
      nesting_.append(frame_, c);
      if (!nesting_.has_just_closed() || nesting_.depth() > 0) continue;
      const Json event = parse_or_throw(frame_);
      frame_.clear();
      on_event_(event["type"].text(), Value(event["object"]));
    }
    check_size(frame_.size());
  }

 private:
  OnEvent on_event_;
  JsonDepth nesting_;
  std::string frame_;
};

}  // namespace

std::unique_ptr<ListFrames> ListFrames::make(std::string_view content_type, OnItem on_item) {
  if (content_type.starts_with(kProtobufType)) return std::make_unique<ProtobufList>(std::move(on_item));
  return std::make_unique<JsonList>(std::move(on_item));
}

std::unique_ptr<WatchFrames> WatchFrames::make(std::string_view content_type, OnEvent on_event) {
  if (content_type.starts_with(kProtobufType)) return std::make_unique<ProtobufWatch>(std::move(on_event));
  return std::make_unique<JsonWatch>(std::move(on_event));
}

}  // namespace plimsoll::kube
