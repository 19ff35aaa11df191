// Cuts lists and watches into objects while they arrive, holding no more than one object at a time.
//
// The bytes may be split anywhere. In protobuf a length says where each object ends. In JSON the brackets outside
// strings are counted, and an object is parsed when its own closes. Malformed or oversized input throws DecodeError.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "kube/message.h"

namespace plimsoll::kube {

constexpr size_t kMaxObjectBytes = Json::kMaxBytes;

struct ListMeta {
  std::string resource_version;
  std::string next_page;
};

class ListFrames {
 public:
  using OnItem = std::function<void(const Value& item)>;
  static std::unique_ptr<ListFrames> make(std::string_view content_type, OnItem on_item);

  virtual ~ListFrames() = default;
  virtual void feed(std::string_view bytes) = 0;
  // Throws if the list was cut short, since its missing items would count as deleted.
  virtual ListMeta finish() = 0;
};

class WatchFrames {
 public:
  using OnEvent = std::function<void(std::string_view type, const Value& object)>;
  static std::unique_ptr<WatchFrames> make(std::string_view content_type, OnEvent on_event);

  virtual ~WatchFrames() = default;
  virtual void feed(std::string_view bytes) = 0;
};

}  // namespace plimsoll::kube
