// Prints the simulator's verdict on every node for every pending pod, for the differential test to compare.
//
//   feasible_nodes --kubeconfig FILE   reads a live cluster through the daemon's informers, as protobuf
//   feasible_nodes --dump FILE         reads one JSON object from each line
//
// The output is {"namespace/pod": {"node": "" or the rule that rejects it}}.
//
//   feasible_nodes --selectors FILE    runs each claim's first selector on each slice's first device, and no allocator
//
// That gives {"namespace/claim": {"node": true, false or the error}}, or the error alone if the selector is refused.
#include <fstream>

#include "informers/cluster_kinds.h"
#include "informers/cluster_watch.h"
#include "net/curl_transport.h"
#include "net/event_loop.h"
#include "scaling/cel/expression.h"
#include "scaling/fit/fitter.h"
#include "support/text.h"

namespace plimsoll {
namespace {

Result<> read_live(const std::string& kubeconfig, Cluster& cluster) {
  const Result<kube::Access> access = kube::load_kubeconfig(kubeconfig, process_environment);
  if (!access) return failure_of(access);
  const auto loop = net::EventLoop::make();
  const auto transport = net::make_curl_transport();
  kube::Client client(*access, {}, {*loop, *transport, *transport});
  std::optional<ClusterWatch> watch;
  watch.emplace(client, cluster, [&] {
    if (watch && watch->health().live) loop->stop();
  });
  loop->run();
  return {};
}

Result<Json::Array> read_objects(const std::string& path) {
  std::ifstream file(path);
  if (!file) return invalid("cannot read {}", path);
  Json::Array objects;
  for (std::string line; std::getline(file, line);) {
    Result<Json> object = Json::parse(line);
    if (!object) return failure_of(object);
    objects.push_back(std::move(*object));
  }
  return objects;
}

Result<> read_dump(const std::string& path, Cluster& cluster) {
  const std::vector<ClusterKind> kinds = cluster_kinds(cluster);
  const Result<Json::Array> objects = read_objects(path);
  if (!objects) return failure_of(objects);
  for (const Json& object : *objects) {
    const auto kind = std::ranges::find(kinds, object["kind"].text(), &ClusterKind::kind);
    if (kind == kinds.end()) continue;
    const Result<> stored = kube::decode_safely([&] { kind->store.decode(kube::Value(object))(); });
    if (!stored) return failure_of(stored);
  }
  return {};
}

Json verdicts(Cluster& cluster) {
  Simulation simulation(cluster);
  Json::Object pods;
  for (const Pod* pod : cluster.waiting_pods()) {
    const Fitter fitter(*pod->shape, simulation);
    Json::Object nodes;
    for (const auto& [name, info] : cluster.node_infos()) {
      if (!info.present) continue;
      const auto rejection = fitter.check(info);
      nodes.emplace_back(name.str(), rejection ? name_of(rejection->rule) : "");
    }
    pods.emplace_back(pod->str(), std::move(nodes));
  }
  return pods;
}

Json selector_result(const cel::Expression& selector, const Json& slice) {
  using enum cel::Attribute::Type;
  const std::string_view driver = slice["driver"].text();
  const Json& device = slice["devices"].items().at(0);
  std::vector<cel::Attribute> attributes;
  for (const auto& [key, value] : device["attributes"].members()) {
    const Cut name = cut(key, '/');
    cel::Attribute attribute{name.found ? name.before : driver, name.found ? name.after : name.before};
    const auto& [type, content] = value.members().at(0);
    for (const auto& [word, meaning] :
         {std::pair{"int", Int}, {"bool", Bool}, {"string", String}, {"version", Version}}) {
      if (type == word) attribute.type = meaning;
    }
    attribute.number = content.is_true() ? 1 : content.integer().value_or(0);
    attribute.text = content.text();
    attributes.push_back(std::move(attribute));
  }
  const cel::Capacity memory{driver, "memory", Quantity::parse(device["capacity"]["memory"]["value"].text()).value()};
  const Result<bool> matches = selector.matches({driver, attributes, {&memory, 1}});
  return matches ? Json(*matches) : Json(matches.error().message);
}

Json selector_results(const Json::Array& objects) {
  Json::Object claims;
  for (const Json& claim : objects) {
    if (claim["kind"].text() != "ResourceClaim") continue;
    const Json& request = claim["spec"]["devices"]["requests"].items().at(0)["exactly"];
    const auto selector = cel::Expression::parse(request["selectors"].items().at(0)["cel"]["expression"].text());
    Json results = selector ? Json::object() : Json(selector.error().message);
    for (const Json& slice : objects) {
      if (!selector || slice["kind"].text() != "ResourceSlice") continue;
      results.edit(slice["spec"]["nodeName"].text()) = selector_result(*selector, slice["spec"]);
    }
    claims.emplace_back(claim["metadata"]["namespace"].str() + "/" + claim["metadata"]["name"].str(),
                        std::move(results));
  }
  return claims;
}

Result<Json> answer(const std::vector<std::string>& arguments) {
  const std::string source = arguments.size() == 2 ? arguments[0] : "";
  if (source == "--selectors") return read_objects(arguments[1]).map(selector_results);
  Cluster cluster;
  Result<> read = invalid("usage: feasible_nodes --kubeconfig FILE | --dump FILE | --selectors FILE");
  if (source == "--kubeconfig") read = read_live(arguments[1], cluster);
  if (source == "--dump") read = read_dump(arguments[1], cluster);
  if (!read) return failure_of(read);
  return verdicts(cluster);
}

int run(const std::vector<std::string>& arguments) {
  const Result<Json> output = answer(arguments);
  fmt::print(output ? stdout : stderr, "{}\n", output ? output->dump() : output.error().message);
  return output ? 0 : 1;
}

}  // namespace
}  // namespace plimsoll

int main(int argc, char** argv) { return plimsoll::run({argv + 1, argv + argc}); }  // NOLINT(bugprone-exception-escape)
