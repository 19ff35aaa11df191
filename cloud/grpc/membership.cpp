#include "cloud/grpc/membership.h"

#include <algorithm>

#include "cloud/polled/fresh_nodes.h"
#include "informers/common_fields.h"
#include "informers/decoders.h"
#include "support/text.h"

namespace plimsoll::grpc {
namespace {

constexpr Duration kRecentAnswer = 30s;
constexpr Duration kLongestReadyWithoutMachine = 10min;

// Ids with one scheme would be equal if they were of one machine.
bool are_comparable(const Symbol& instance, const Symbol& provider_id) {
  const size_t end = instance.view().find("://");
  return end != std::string_view::npos && provider_id.view().starts_with(instance.view().substr(0, end + 3));
}

NodeDescription description_of(const Metadata& metadata, const kube::Value& object) {
  NodeDescription node{.name = std::string(metadata.name), .labels = metadata.labels};
  for (const auto& [key, value] : metadata.annotations) node.annotations.emplace_back(key, value);
  object.for_field("spec", 2, [&](const kube::Value& spec) { node.provider_id = spec.text_of("providerID", 3); });
  return node;
}

// A removed Node's instance may be listed for a while yet. If this one is in truth another, its place counts as
// unfilled.
void stand_in_for_removed(std::vector<Instance*>& running, const PendingWrites& writes) {
  for (const PendingWrite& write : writes) {
    if (running.empty() || !write.instance.view().starts_with(kByNode) || write.listed == PendingWrite::Listed::Live ||
        !polled::counts_as_made(write))
      continue;
    running.front()->id = write.instance;
    running.erase(running.begin());
  }
}

}  // namespace

Membership::Membership(kube::Client& workload, Service& service, const Groups& groups, std::function<void()> on_change)
    : workload_(workload),
      service_(service),
      groups_(groups),
      on_change_(std::move(on_change)),
      informer_(workload, {.resource = kube::kNodes, .protobuf = true}, Informer::Need::Required,
                table_store(nodes_, decode), on_change_) {}

Membership::Facts Membership::decode(const kube::Value& object) {
  const Node node = decode_any_node(object);
  return {node.name, node.uid, node.provider_id, node.created, node.kubelet_ready, node.has_removal_taint()};
}

NodeSign Membership::sign_of(const Symbol& node) const {
  const Facts* facts = nodes_.named(node);
  if (facts == nullptr) return NodeSign::Gone;
  return facts->ready ? NodeSign::Ready : NodeSign::Unready;
}

void Membership::note_removed(const Symbol& node, bool is_certain) {
  const Facts* facts = nodes_.named(node);
  if (facts == nullptr) return;
  Claim& claim = claims_[facts->uid];
  claim.is_spent = true;
  claim.removed = is_certain ? kNever : workload_.server_time();
}

void Membership::match() {
  absl::flat_hash_map<Symbol, GroupId> listed;
  for (const auto& [id, group] : groups_) {
    if (!group.listed) continue;
    for (const ListedInstance& instance : group.instances()) listed.emplace(instance.id, id);
  }
  auto earlier = std::exchange(claims_, {});
  linked_.clear();
  unlisted_.clear();
  for (const auto& [key, node] : nodes_) {
    auto instance = listed.find(node.provider_id);
    if (instance == listed.end()) instance = listed.find(node.name);
    if (instance != listed.end()) {
      linked_[instance->first] = node.name;
      claims_[node.uid] = {.group = instance->second, .is_spent = true};
      continue;
    }
    unlisted_.push_back(node);
    // A write in doubt may never have been sent. A Node that stays ready shows that, and is asked about anew.
    auto claim = earlier.extract(node.uid);
    if (claim && !(node.ready && claim.mapped().removed < workload_.server_time() - kLongestReadyWithoutMachine))
      claims_.insert(std::move(claim));
  }
  unlisted_by_claim_.clear();
  unclaimed_.clear();
  for (const Facts& node : unlisted_) {
    const auto claim = claims_.find(node.uid);
    (claim != claims_.end() ? unlisted_by_claim_[claim->second.group] : unclaimed_).push_back(&node);
  }
}

bool Membership::is_unlinked(const ListedInstance& instance) const {
  using enum ListedInstance::State;
  return (instance.state == Running || instance.state == Creating) && !linked_.contains(instance.id);
}

bool Membership::has_unexplained_places(const NodeGroup& group) const {
  const auto may_have_joined = [&](const ListedInstance& instance) {
    return instance.state == ListedInstance::State::Running && is_unlinked(instance);
  };
  return group.listed && (group.live() < group.target() || std::ranges::any_of(group.instances(), may_have_joined));
}

// Those in service come first. One whose machine is known to have gone, or to be going, is left out.
std::vector<const Membership::Facts*> Membership::unlisted_nodes_of(const GroupId& group) const {
  std::vector<const Facts*> found;
  const auto own = unlisted_by_claim_.find(group);
  if (own == unlisted_by_claim_.end()) return found;
  for (const Facts* node : own->second) {
    if (!claims_.at(node->uid).is_spent || (node->ready && !node->leaving)) found.push_back(node);
  }
  std::ranges::stable_sort(found, {}, [](const Facts* node) { return std::pair(!node->ready, node->leaving); });
  return found;
}

void Membership::stand_in(Instance& instance, const Facts& node) {
  instance.id = fmt::format("{}{}", kByNode, node.name);
  instance.provider_id = node.provider_id.str();
  instance.first_seen = node.created;  // The instance that it stands for may be another's.
  instance.node_name = node.name;
  instance.node_is_certain = true;
}

void Membership::link(Group& group, const NodeGroup& read, const PendingWrites& writes) const {
  std::vector<Instance*> open;
  std::vector<Instance*> running;
  for (size_t i = 0; i < read.instances().size(); ++i) {
    Instance& instance = group.instances[i];
    if (const auto node = linked_.find(instance.id); node != linked_.end() && node->second == instance.id) {
      instance.node_name = instance.id;
      instance.node_is_certain = true;
    }
    if (!is_unlinked(read.instances()[i]) || polled::removal_of(writes, instance.id) != nullptr) continue;
    (read.instances()[i].state == ListedInstance::State::Running ? running : open).push_back(&instance);
  }
  if (open.empty() && running.empty() && read.live() >= read.target()) return;
  std::ranges::stable_sort(running, {}, &Instance::first_seen);

  Symbol doubt;
  for (const Facts* node : unclaimed_) {
    if (!doubt.empty() || running.empty()) break;
    if (!are_comparable(running.front()->id, node->provider_id))
      doubt = fmt::format("the server has not said whose node {} is", node->name);
  }
  for (const Facts* node : unlisted_nodes_of(group.id)) {
    const auto may_be_its_own = [&](const Instance* each) {
      return !claims_.at(node->uid).is_spent && !are_comparable(each->id, node->provider_id);
    };
    const auto instance = std::ranges::find_if(running, may_be_its_own);
    const bool has_place = instance != running.end();
    // A list from a cache may show an instance as being created long after it has joined.
    if (has_place || node->ready || std::ranges::any_of(open, may_be_its_own))
      doubt = fmt::format("node {} is of this group, and may be its own", node->name);
    if (has_place) {
      stand_in(**instance, *node);
      running.erase(instance);
    } else if (node->ready && !node->leaving) {
      group.keeps_target = fmt::format("its node {} is ready, and the server does not list that instance", node->name);
    }
  }
  stand_in_for_removed(running, writes);
  std::ranges::copy(running, std::back_inserter(open));
  for (Instance* instance : open) instance->doubt = doubt;
}

Task<> Membership::ask() {
  match();
  if (std::ranges::none_of(groups_, [&](const auto& entry) { return has_unexplained_places(entry.second); })) co_return;
  std::set<Symbol> names;
  for (const Facts& node : unlisted_) {
    const auto claim = claims_.find(node.uid);
    if (claim == claims_.end() || claim->second.ask_again <= workload_.server_time()) names.insert(node.name);
  }
  std::ignore = co_await ask_about(std::move(names));  // What is left unanswered is a doubt.
}

Task<Result<>> Membership::ask_afresh() {
  const auto identity = [](const Facts& node) { return std::tie(node.uid, node.provider_id); };
  const Result<> current = co_await polled::check_cache_of_nodes(workload_, nodes_, decode, +identity);
  if (!current) co_return current;
  match();
  std::set<Symbol> names;
  for (const Facts& node : unlisted_) {
    const auto claim = claims_.find(node.uid);
    if (claim == claims_.end() ||
        (claim->second.group.empty() && claim->second.asked + kRecentAnswer < workload_.server_time()))
      names.insert(node.name);
  }
  co_return co_await ask_about(std::move(names));
}

Task<Result<>> Membership::ask_about(std::set<Symbol> names) {
  constexpr size_t kAtATime = 8;
  if (names.empty()) co_return Result<>();
  const Result<std::vector<NodeDescription>> nodes = co_await describe_each(std::move(names));
  if (!nodes) co_return failure_of(nodes);
  Result<> outcome;
  const std::function<Task<>(size_t)> each = [&](size_t i) { return ask_about_one((*nodes)[i], outcome); };
  co_await run_each(workload_.executor(), nodes->size(), kAtATime, each);
  on_change_();
  co_return outcome;
}

Task<> Membership::ask_about_one(const NodeDescription& node, Result<>& outcome) {
  if (!outcome) co_return;
  const Answer<GroupId> group = co_await service_.group_of(node);
  // Some servers answer with an error for a provider id that is not their cloud's.
  const bool is_foreign = !group && !node.provider_id.empty() &&
                          (group.error().code == Code::Unknown || group.error().error().kind == ErrorKind::Invalid);
  if (!group && !is_foreign) outcome = fail(ErrorKind::Unreachable, "{}", group.error().error().message);
  const Facts* facts = nodes_.named(node.name);
  if (facts == nullptr || (!group && !is_foreign)) co_return;
  const Time now = workload_.server_time();
  Claim claim{group.value_or(GroupId()), now};
  if (claim.group.empty())
    claim.ask_again = now + std::max(kRecentAnswer, group ? now - facts->created : Duration(10min));
  if (Claim& kept = claims_[facts->uid]; !kept.is_spent) kept = claim;
}

Task<Result<std::vector<NodeDescription>>> Membership::describe_each(std::set<Symbol> names) {
  Collection collection{.resource = kube::kNodes, .protobuf = true};
  if (names.size() == 1) collection.field_selector = "metadata.name=" + names.begin()->str();
  const std::function decoder = [names](const kube::Value& object) {
    const Metadata metadata = read_metadata(object);
    return names.contains(metadata.name) ? description_of(metadata, object) : NodeDescription();
  };
  Result<std::vector<NodeDescription>> nodes = co_await list_now(workload_, collection, decoder);
  if (!nodes) co_return failure_of(nodes, "cannot read the Nodes");
  std::erase_if(*nodes, [](const NodeDescription& node) { return node.name.empty(); });
  co_return nodes;
}

Task<Result<std::optional<NodeDescription>>> Membership::describe(Symbol name) {
  std::set<Symbol> names{name};
  const Result<std::vector<NodeDescription>> nodes = co_await describe_each(std::move(names));
  if (!nodes) co_return failure_of(nodes);
  co_return nodes->empty() ? std::nullopt : std::optional(nodes->front());
}

Task<std::optional<NodeDescription>> Membership::describe_any(GroupId group) {
  if (groups_.at(group).live() == 0) co_return std::nullopt;
  match();
  const auto is_member = [&](const auto& entry) {
    const auto claim = claims_.find(entry.second.uid);
    return entry.second.ready && claim != claims_.end() && claim->second.group == group;
  };
  const auto member = std::ranges::find_if(nodes_, is_member);
  if (member == nodes_.end()) co_return std::nullopt;
  const Result<std::optional<NodeDescription>> node = co_await describe(member->second.name);
  co_return node.value_or(std::nullopt);
}

}  // namespace plimsoll::grpc
