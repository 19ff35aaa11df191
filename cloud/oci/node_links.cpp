#include "cloud/oci/node_links.h"

#include <algorithm>

#include "informers/common_fields.h"
#include "support/log.h"
#include "support/text.h"

namespace plimsoll::oci {
namespace {

constexpr std::string_view kPoolAnnotation = "oci.oraclecloud.com/instancepool-id";

// An OCID is too long for one label, so it comes in two; or else in an annotation.
std::string ocid_in(const Metadata& metadata, std::string_view name) {
  const Symbol prefix = metadata.labels.get(fmt::format("{}_prefix", name));
  const Symbol suffix = metadata.labels.get(fmt::format("{}_suffix", name));
  if (!prefix.empty() && !suffix.empty()) return fmt::format("{}.{}", prefix, suffix);
  return std::string(metadata.annotation(fmt::format("oci.oraclecloud.com/{}", name)).value_or(""));
}

}  // namespace

NodeLinks::NodeLinks(kube::Client& workload, Api& api, const Settings& settings, const Pools& pools,
                     std::function<void()> on_change)
    : workload_(workload),
      api_(api),
      settings_(settings),
      pools_(pools),
      on_change_(std::move(on_change)),
      work_(workload.executor()),
      informer_(workload, {.resource = kube::kNodes, .protobuf = true}, Informer::Need::Required,
                table_store(nodes_, decode), on_change_) {
  scope_.spawn(investigate());
}

NodeLinks::Facts NodeLinks::decode(const kube::Value& object) {
  const Metadata metadata = read_metadata(object);
  Facts facts{ocid_in(metadata, "instance-id"), ocid_in(metadata, "instancepool-id")};
  if (const auto node_pool = metadata.annotation("oci.oraclecloud.com/node-pool-id")) facts.pool = *node_pool;
  object.for_field("spec", 2, [&](const kube::Value& spec) {
    std::string_view id = spec.text_of("providerID", 3);
    remove_prefix(id, "oci://");
    if (!id.empty()) facts.instance = id;
  });
  object.for_field("status", 3, [&](const kube::Value& status) {
    status.for_field("addresses", 5, [&](const kube::Value& address) {
      if (facts.instance.empty() && address.text_of("type", 1).ends_with("IP"))
        facts.addresses.emplace_back(address.text_of("address", 2));
    });
  });
  return facts;
}

Symbol NodeLinks::node_at(const std::string& instance) const {
  const auto known = addresses_.find(instance);
  if (known == addresses_.end()) return {};
  for (const auto& [key, facts] : nodes_) {
    if (std::ranges::find_first_of(facts.addresses, known->second) != facts.addresses.end()) return key.name;
  }
  return {};
}

void NodeLinks::link(std::vector<Group>& groups) {
  std::map<std::string_view, Symbol> by_instance;
  bool some_have_no_id = false;
  for (const auto& [key, facts] : nodes_) {
    if (!facts.instance.empty()) by_instance[facts.instance] = key.name;
    some_have_no_id = some_have_no_id || facts.instance.empty();
  }
  std::map<std::string, Symbol> linked;
  unidentified_.clear();
  for (Group& group : groups) {
    const Pool& pool = pools_.at(group.id);
    for (Instance& instance : group.instances) {
      const std::string& id = instance.provider_id;
      if (id.empty()) continue;
      instance.node_name = by_instance.contains(id) ? by_instance.at(id) : node_at(id);
      if (instance.node_name.empty() && linked_.contains(id)) instance.node_name = linked_.at(id);
      linked[id] = instance.node_name;
      if (!instance.node_name.empty() || !some_have_no_id || addresses_.contains(id) ||
          pool.ref.kind == PoolKind::NodePool)
        continue;
      instance.pinned = "its addresses are not known, so it may be one of the nodes without a provider id";
      unidentified_[id] = pool.state().compartment;
    }
  }
  linked_ = std::move(linked);
  std::erase_if(addresses_, [&](const auto& entry) { return !linked_.contains(entry.first); });
  work_.notify();
}

Task<> NodeLinks::investigate() {
  Executor& executor = workload_.executor();
  for (std::string problem;;) {
    if (unidentified_.empty()) co_await work_.wait();
    const auto wanted = unidentified_;
    for (const auto& entry : wanted) {
      const Result<> read = co_await read_addresses(entry.first, entry.second);
      if (!read && std::exchange(problem, read.error().message).empty())
        log::warning("cannot read the addresses of instance {}: {}", entry.first, problem);
    }
    if (!wanted.empty()) on_change_();
    if (settings_.marks_non_members) co_await mark_non_members();
    if (!wanted.empty()) co_await sleep_for(executor, std::min<Duration>(settings_.refresh_interval, 10s));
  }
}

Task<Result<>> NodeLinks::read_addresses(std::string instance, std::string compartment) {
  const Result<Json::Array> attachments = co_await api_.list(
      Service::Compute,
      fmt::format("/vnicAttachments?compartmentId={}&instanceId={}", url_escape(compartment), url_escape(instance)));
  if (!attachments) co_return failure_of(attachments);
  std::vector<std::string> found;
  for (const Json& attachment : *attachments) {
    if (attachment["lifecycleState"].text() != "ATTACHED") continue;
    const Result<Answer> vnic =
        co_await api_.get(Service::Compute, "/vnics/" + url_escape(attachment["vnicId"].text()));
    if (!vnic) co_return failure_of(vnic);
    found.push_back(vnic->body["privateIp"].str());
    found.push_back(vnic->body["publicIp"].str());
  }
  // An instance that is still starting has none yet.
  if (!found.empty()) addresses_[instance] = std::move(found);
  co_return Result<>();
}

// The mark is for other tools. It is never trusted here, since a node may turn out to be a member later.
Task<> NodeLinks::mark_non_members() {
  const auto is_settled = [](const auto& entry) {
    return entry.second.group().set_aside.empty() && entry.second.state().live() == entry.second.state().size;
  };
  if (!informer_.synced() || !unidentified_.empty() || pools_.empty() || !std::ranges::all_of(pools_, is_settled))
    co_return;
  std::set<Symbol> outsiders;
  for (const auto& [key, facts] : nodes_) {
    if (facts.pool.empty()) outsiders.insert(key.name);
  }
  for (const auto& [instance, node] : linked_) outsiders.erase(node);
  for (const Symbol& name : outsiders) {
    const std::string path = kube::kNodes.object("", name.view());
    Result<Json> node = co_await workload_.send(kube::Request::get(path).in_background());
    if (!node) continue;
    node->edit("metadata").edit("annotations").edit(kPoolAnnotation) = "non_pool_member";
    std::ignore = co_await workload_.send(kube::Request::put(path, *node).in_background());  // Best effort.
  }
}

}  // namespace plimsoll::oci
