// A scene in which nodes are born, meddled with and removed while the daemon watches.
#pragma once

#include "controller/record_codec.h"
#include "test/unit/scene.h"

namespace plimsoll {

struct Nursery : Scene {
  Symbol bear(const Symbol& id, const std::function<void(Node&)>& edit = nullptr) {
    now += 20s;
    return add_node(id, [&](Node& node) {
      node.created = node.ready_changed = now;
      if (edit) edit(node);
    });
  }
  Symbol add_full_node(const Symbol& id, const std::function<void(Node&)>& edit = nullptr) {
    return fill(add_node(id, edit));
  }
  Symbol fill(const Symbol& node) {
    add_pods(1, shape_of("filler", 4000), node);
    return node;
  }
  void remove(const Symbol& id, const Symbol& node) {
    cluster.erase_node(node);
    for (Instance& instance : group(id).instances) {
      if (instance.id == node) instance = {.id = node, .status = Instance::Status::Leaving};
    }
    --group(id).target;
  }
  // A miss is followed by a short pause.
  std::string grow_soon() {
    if (std::string growth = grow(); !growth.empty()) return growth;
    now += 5s;
    return grow();
  }
  void restart() { record = decode_record(encode_record(record, SIZE_MAX)).value(); }
  void want(int count, const Requirement& requirement) {
    PodShape shape = shape_of("picky", 3000);
    shape.nodes.selector = {{requirement}};
    add_pods(count, shape);
  }
  void want(const Symbol& device) {
    PodShape shape = shape_of("model", 3000);
    shape.requests.set(device, 1);
    add_pods(1, shape);
  }
  std::string mismatches() const {
    std::string text;
    for (const TemplateMismatch& mismatch : plan.mismatches) {
      for (const auto& difference : mismatch.differences) text += difference.why.str() + ". ";
    }
    return text;
  }
};

inline void mark_debug(Node& node) { node.labels.set("debug", "yes"); }
inline const Requirement kSeeksDebug{"debug", Operator::In, {"yes"}};

}  // namespace plimsoll
