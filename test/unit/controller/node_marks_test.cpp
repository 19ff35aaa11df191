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

TEST_CASE("a hold is undone whole, and never takes over or lifts another cordon") {
  Json node = yaml("{metadata: {annotations: {}}, spec: {taints: []}}");
  const std::string before = node.dump();
  CHECK(try_mark(node, NodeMark::Held, Time()));
  CHECK(node["spec"]["unschedulable"].is_true());
  CHECK(try_mark(node, NodeMark::Released, Time()));
  CHECK(node.dump() == before);
  node.edit("spec").edit("unschedulable") = true;
  CHECK_FALSE(try_mark(node, NodeMark::Held, Time()));
  CHECK_FALSE(try_mark(node, NodeMark::Released, Time()));
}

}  // namespace
}  // namespace plimsoll
