#include "scaling/batch/placeholders.h"

namespace plimsoll {
namespace {

const Symbol kPlaceholderVersion = "plimsoll.io/placeholder";

}  // namespace

void Placeholders::make(const HolderRef& holder, Time created, PodShape shape, int64_t count,
                        std::vector<const Pod*>& pods) {
  shape.ns = holder.key.ns;
  shape.controller = {kPlaceholderVersion, holder.kind_name(), holder.key.name};
  shape.is_daemon = shape.is_mirror = false;
  const SharedShape shared = std::make_shared<const PodShape>(std::move(shape));
  const std::string owner = holder.uid.empty() ? holder.str() : holder.uid;
  for (int64_t i = 0; i < count; ++i) {
    pods.push_back(&pods_.emplace_back(Pod{.name = fmt::format("{}-{}", holder.key.name, pods.size()),
                                           .uid = fmt::format("{}/{}", owner, pods.size()),
                                           .shape = shared,
                                           .created = created,
                                           .unschedulable = true}));
  }
}

bool is_placeholder(const Pod& pod) { return pod.shape->controller.api_version == kPlaceholderVersion; }

}  // namespace plimsoll
