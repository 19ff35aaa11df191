#include "cloud/oci/node_links.h"

#include <arpa/inet.h>
#include <algorithm>

#include "cloud/polled/fresh_nodes.h"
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

// An IPv6 address has many spellings.
std::string canonical_address(std::string_view text) {
  in6_addr address{};
  std::array<char, INET6_ADDRSTRLEN> spelling{};
  if (inet_pton(AF_INET6, std::string(text).c_str(), &address) != 1) return std::string(text);
  return inet_ntop(AF_INET6, &address, spelling.data(), spelling.size());
}

Symbol twins(const Symbol& one, const Symbol& other) {
  return fmt::format("nodes {} and {} may be the same machine; delete the stale Node", one, other);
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
  Facts facts{.name = metadata.name,
              .instance = ocid_in(metadata, "instance-id"),
              .pool = ocid_in(metadata, "instancepool-id"),
              .created = metadata.created};
  if (const auto node_pool = metadata.annotation("oci.oraclecloud.com/node-pool-id")) facts.pool = *node_pool;
  object.for_field("spec", 2, [&](const kube::Value& spec) {
    std::string_view id = spec.text_of("providerID", 3);
    remove_prefix(id, "oci://");
    if (!id.empty() && id.find("://") == std::string_view::npos) facts.instance = id;
  });
  object.for_field("status", 3, [&](const kube::Value& status) {
    status.for_field("addresses", 5, [&](const kube::Value& address) {
      if (facts.instance.empty() && address.text_of("type", 1).ends_with("IP"))
        facts.addresses.push_back(canonical_address(address.text_of("address", 2)));
    });
    status.for_field("conditions", 4, [&](const kube::Value& condition) {
      if (condition.text_of("type", 1) == "Ready") facts.ready = condition.text_of("status", 2) == "True";
    });
  });
  return facts;
}

struct NodeLinks::Index {
  explicit Index(const Table<Facts>& nodes) {
    for (const auto& [key, node] : nodes) {
      if (node.instance.empty()) {
        nameless.push_back(&node);
      } else {
        by_instance[node.instance].push_back(&node);
      }
      for (const std::string& address : node.addresses) by_address.emplace(address, &node);
    }
  }

  std::map<std::string_view, std::vector<const Facts*>> by_instance;
  std::multimap<std::string_view, const Facts*> by_address;
  std::vector<const Facts*> nameless;
  std::map<const Facts*, int> claims;
};

// On OCI's clock.
Time NodeLinks::creation_of(const Facts& node) const {
  return node.created - workload_.clock_lead() + api_.clock_lead();
}

const NodeLinks::Facts* NodeLinks::link_by_name(Instance& instance, const Index& index) const {
  const auto named = index.by_instance.find(instance.provider_id);
  if (named == index.by_instance.end()) return nullptr;
  const std::vector<const Facts*>& nodes = named->second;
  if (nodes.size() > 1) instance.doubt = twins(nodes[0]->name, nodes[1]->name);
  return *std::ranges::max_element(nodes, {}, &Facts::ready);
}

const NodeLinks::Facts* NodeLinks::link_by_address(Instance& instance, const Index& index) const {
  const auto addresses = addresses_.find(instance.provider_id);
  if (addresses == addresses_.end()) return nullptr;
  const auto earlier = linked_.find(instance.provider_id);
  const Facts* found = nullptr;
  const Facts* dead = nullptr;
  for (const std::string& address : addresses->second.known) {
    for (auto [entry, end] = index.by_address.equal_range(address); entry != end; ++entry) {
      const Facts* node = entry->second;
      const bool was_its_own = earlier != linked_.end() && earlier->second == node->name;
      const bool is_younger = instance.created != Time() && creation_of(*node) + 1s > instance.created;
      if (!node->ready && !is_younger && !was_its_own) {
        dead = node;
      } else if (found == nullptr || node == found) {
        found = node;
      } else {
        instance.doubt = twins(found->name, node->name);
        if (node->ready) found = node;
      }
    }
  }
  if (found == nullptr && dead != nullptr)
    instance.doubt = fmt::format("it has the address of node {}, which may be an earlier machine's", dead->name);
  return found;
}

// For an instance that no Node names, and that has no ready Node of its own.
void NodeLinks::weigh_strangers(Instance& instance, const Pool& pool, const Index& index) {
  if (index.nameless.empty()) return;
  if (pool.ref.kind == PoolKind::InstancePool) {
    unidentified_[instance.provider_id] = pool.state().compartment;
    const auto addresses = addresses_.find(instance.provider_id);
    if (instance.doubt.empty() && (addresses == addresses_.end() || !addresses->second.complete))
      instance.doubt = "its addresses are not known, so it may be one of the nodes without a provider id";
  }
  const Time born = instance.created != Time() ? instance.created : instance.first_seen;
  for (const Facts* node : index.nameless) {
    if (!instance.doubt.empty()) return;
    const bool may_be_its_own = node->pool == pool.ref.id || creation_of(*node) + 1s > born;
    if (may_be_its_own && !index.claims.contains(node))
      instance.doubt = fmt::format("node {} names no instance, and may be its own", node->name);
  }
}

void NodeLinks::link(std::vector<Group>& groups) {
  struct Link {
    Instance* instance;
    const Pool* pool;
    const Facts* node;
  };
  Index index(nodes_);
  std::vector<Link> links;
  for (Group& group : groups) {
    for (Instance& instance : group.instances) {
      if (instance.provider_id.empty()) continue;
      const Facts* node = link_by_name(instance, index);
      if (node == nullptr) node = link_by_address(instance, index);
      if (node != nullptr && instance.status != Instance::Status::Leaving) ++index.claims[node];
      links.push_back({&instance, &pools_.at(group.id), node});
    }
  }
  std::map<std::string, Symbol> linked;
  unidentified_.clear();
  for (const auto& [instance, pool, node] : links) {
    const std::string& id = instance->provider_id;
    const bool is_leaving = instance->status == Instance::Status::Leaving;
    // The address of an instance that is leaving may already be another's.
    if (node != nullptr && (!is_leaving || !index.claims.contains(node))) {
      instance->node_name = node->name;
      instance->node_is_certain = true;
    } else if (linked_.contains(id) && nodes_.named(linked_.at(id)) == nullptr) {
      instance->node_name = linked_.at(id);
    }
    linked[id] = instance->node_name;
    if (is_leaving) continue;
    if (node == nullptr || (node->instance.empty() && (!node->ready || index.claims.at(node) > 1)))
      weigh_strangers(*instance, *pool, index);
  }
  linked_ = std::move(linked);
  note_unlisted_nodes(groups);
  std::erase_if(addresses_, [&](const auto& entry) { return !linked_.contains(entry.first); });
  work_.notify();
}

void NodeLinks::note_unlisted_nodes(std::vector<Group>& groups) const {
  for (const auto& [key, node] : nodes_) {
    if (!node.ready || node.instance.empty() || linked_.contains(node.instance)) continue;
    if (const auto group = std::ranges::find(groups, Symbol(node.pool), &Group::id); group != groups.end())
      group->keeps_target = fmt::format("its node {} is ready, and OCI does not list that instance", node.name);
  }
}

Task<Result<>> NodeLinks::check_is_current() {
  const auto identity = [](const Facts& node) { return std::tie(node.instance, node.addresses); };
  return polled::check_cache_of_nodes(workload_, nodes_, decode, +identity);
}

// Addresses are read again for as long as they lead to no ready Node, since a VNIC or an address may be added later.
Task<> NodeLinks::investigate() {
  Executor& executor = workload_.executor();
  for (std::string problem;;) {
    if (unidentified_.empty()) co_await work_.wait();
    const auto wanted = unidentified_;
    for (const auto& entry : wanted) {
      Result<Addresses> read = co_await read_addresses(entry.first, entry.second);
      if (!read) {
        if (std::exchange(problem, read.error().message).empty())
          log::warning("cannot read the addresses of instance {}: {}", entry.first, problem);
      } else if (std::exchange(addresses_[entry.first], *read) != *read) {
        on_change_();
      }
    }
    if (settings_.marks_non_members) co_await mark_non_members();
    if (!wanted.empty()) co_await sleep_for(executor, std::min<Duration>(settings_.refresh_interval, 10s));
  }
}

Task<Result<NodeLinks::Addresses>> NodeLinks::read_addresses(std::string instance, std::string compartment) {
  const Result<Json::Array> attachments = co_await api_.list(
      Service::Compute,
      fmt::format("/vnicAttachments?compartmentId={}&instanceId={}", url_escape(compartment), url_escape(instance)));
  if (!attachments) co_return failure_of(attachments);
  std::vector<std::string> found;
  bool is_attaching = false;
  for (const Json& attachment : *attachments) {
    is_attaching = is_attaching || attachment["lifecycleState"].text() == "ATTACHING";
    if (attachment["lifecycleState"].text() != "ATTACHED") continue;
    const Result<Answer> vnic =
        co_await api_.get(Service::Compute, "/vnics/" + url_escape(attachment["vnicId"].text()));
    if (!vnic) co_return failure_of(vnic);
    found.push_back(vnic->body["privateIp"].str());
    found.push_back(vnic->body["publicIp"].str());
    for (const Json& address : vnic->body["ipv6Addresses"].items()) found.push_back(canonical_address(address.text()));
  }
  std::erase(found, "");
  // An instance that is still starting has none yet.
  const bool complete = !found.empty() && !is_attaching;
  co_return Addresses{std::move(found), complete};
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
