#include "scaling/groups/outlook.h"

#include <algorithm>

#include "scaling/groups/learning.h"

namespace plimsoll {
namespace {

// A CSI driver labels its node some time after the node is ready.
constexpr Duration kDriverLabelGrace = 2min;

void finish_starting(Simulation& simulation, const Host& host, const NodeTemplate& node_template) {
  simulation.replace_node(host, matured(host.node, node_template.node()));
  for (const Pod* daemon : node_template.host().pods) {
    const auto is_same = [&](const Pod* pod) {
      return daemon->shape->is_mirror
                 ? pod->shape->is_mirror
                 : pod->shape->ns == daemon->shape->ns && pod->shape->controller == daemon->shape->controller;
    };
    if (std::ranges::none_of(host.pods, is_same)) simulation.place(*daemon, host);
  }
}

void expect_driver_labels(Simulation& simulation, const Host& host, const Survey& survey, Deadline& deadline) {
  const auto on_node = [&](const Symbol& key) { return host.node.labels.has(key); };
  if (std::ranges::all_of(survey.zone_aliases, on_node) || deadline.passed(host.node.created + kDriverLabelGrace))
    return;
  Node node = host.node;
  add_zone_aliases(node.labels, survey.zone_aliases);
  simulation.replace_node(host, std::move(node));
}

// An evicted pod would hold back its own replacement, by anti-affinity or an exclusive volume, only until it has
// stopped.
void drop_evicted_pods(Simulation& simulation, const Host& host) {
  if (find_taint(host.node.taints, kToBeDeletedTaint) == nullptr) return;
  for (const Pod* pod : std::vector(host.pods)) {
    if (pod->terminating()) simulation.unplace(*pod, host);
  }
}

bool is_nominated(const Pod& pod, const Cluster& cluster) {
  return !pod.nominated_node.empty() && cluster.host(pod.nominated_node) != nullptr;
}

}  // namespace

std::vector<const Pod*> pending_pods(const Cluster& cluster) {
  std::vector<const Pod*> pods;
  for (const Pod* pod : cluster.waiting_pods()) {
    if (pod->unschedulable && !pod->shape->belongs_to_node() && !is_nominated(*pod, cluster)) pods.push_back(pod);
  }
  std::ranges::stable_sort(pods, std::greater(), [](const Pod* pod) { return pod->shape->priority.value_or(0); });
  return pods;
}

Outlook look_ahead(Simulation& simulation, const Survey& survey, Deadline& deadline) {
  Outlook outlook;
  absl::flat_hash_set<const Host*> not_existing;
  for (const GroupView& view : survey.groups) {
    std::vector<const Host*> coming;
    for (const Member& member : view.members) {
      if (member.host == nullptr) continue;
      drop_evicted_pods(simulation, *member.host);
      if (member.state == MemberState::Leaving || member.state == MemberState::Failed) {
        not_existing.insert(member.host);
      } else if (member.state == MemberState::Starting && view.node_template && !member.host->node.cordoned) {
        finish_starting(simulation, *member.host, *view.node_template);
        not_existing.insert(coming.emplace_back(member.host));
      } else if (member.state == MemberState::Ready) {
        expect_driver_labels(simulation, *member.host, survey, deadline);
      }
    }
    // No pod needs more than one, and one that stays empty stands for all the rest.
    const int64_t useful = std::min<int64_t>(view.upcoming, std::ssize(simulation.cluster().waiting_pods()) + 1);
    for (int i = 0; i < useful && view.node_template; ++i)
      coming.push_back(&simulation.add_copy(view.node_template->host()));
    if (!coming.empty()) outlook.coming.push_back({&view, std::move(coming)});
  }

  const Cluster& cluster = simulation.cluster();
  for (const auto& [name, host] : cluster.hosts()) {
    if (host.present && !host.node.cordoned && !host.node.deleted && !not_existing.contains(&host))
      outlook.existing.push_back(&host);
  }
  for (const Pod* pod : cluster.waiting_pods()) {
    if (is_nominated(*pod, cluster)) simulation.place(*pod, *cluster.host(pod->nominated_node));
  }
  return outlook;
}

}  // namespace plimsoll
