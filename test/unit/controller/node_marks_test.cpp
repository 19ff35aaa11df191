#include "controller/node_marks.h"
#include "test/unit/testing.h"

namespace plimsoll {
namespace {

TEST_CASE("giving a node back undoes our marks and nothing else") {
  for (const char* spec : {"{taints: [{key: mine}]}", "{taints: [], unschedulable: true}"}) {
    Json node = yaml(fmt::format("{{metadata: {{annotations: {{}}}}, spec: {}, unknown: [1.0]}}", spec));
    const std::string before = node.dump();
    CHECK(try_mark(node, NodeMark::Unneeded, Time()));
    CHECK(try_mark(node, NodeMark::LeavingAndCordoned, Time()));
    CHECK_FALSE(try_mark(node, NodeMark::LeavingAndCordoned, Time()));
    CHECK(node["spec"]["unschedulable"].is_true());
    CHECK(try_mark(node, NodeMark::Staying, Time()));
    CHECK(node.dump() == before);
  }
}

}  // namespace
}  // namespace plimsoll
