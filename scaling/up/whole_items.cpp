#include "scaling/up/whole_items.h"

#include <algorithm>

#include "scaling/up/buying.h"
#include "scaling/up/open_bets.h"
#include "support/text.h"

namespace plimsoll {
namespace {

class ItemTrial {
 public:
  ItemTrial(const DemandItem& item, OrderBook& book)
      : item_(item), book_(book), nodes_(book.promisable()), placer_(book.simulation, item.pods) {}

  PodBatches open_batches() { return placer_.open_batches(); }
  bool is_complete() { return open_batches().empty(); }
  size_t placed() const { return placements().size(); }
  bool has_bought() const { return !purchases_.empty(); }
  // The limit on one pass would not have stopped it, had nothing been bought before it.
  bool came_late() const {
    return std::ranges::any_of(book_.pass.states.groups,
                               [&](const GroupState& group) { return quota_.taken(group) > 0; });
  }

  // The scheduler cannot use one yet, though it is about to open.
  bool uses_held_node() const {
    return std::ranges::any_of(placements(), [](const Placer::Placement& each) { return each.node_info->node.held; });
  }

  void use_free_nodes() {
    if (item_.holder) {
      fill({.existing = nodes_.existing});
      if (is_complete() || nodes_.groups.empty()) return;
      // A booking keeps what is ready, or a later request would be promised that too.
      const bool is_booking = item_.origin == Origin::Request && !item_.all_or_nothing;
      if (!is_booking) placer_.rewind(start_);
    }
    // What a node turns out to be has been settled by the first item to use it.
    UpcomingNodes unclaimed = nodes_;
    for (auto& [group, infos] : unclaimed.groups)
      std::erase_if(infos, [](const NodeInfo* info) { return info->runs_workload(); });
    assume_useful_variants(placer_, unclaimed, book_.landings);
    fill(nodes_);
  }

  void buy() {
    if (is_complete()) return;
    before_buying_ = placer_.mark();
    ScaleUpTrial trial(placer_, book_.pass.states, book_.quota);
    buy_in(trial);
    purchases_ = trial.purchases();
  }

  void cancel_purchases() { go_back_to(before_buying_); }
  void cancel_all() { go_back_to(start_); }

  // The first is the one to tell.
  std::vector<NoScaleUp> explain() { return book_.explain(open_batches()); }

  // Returns, by group, the nodes that its pods wait for.
  std::map<GroupId, int> commit(HeldRoom& held) {
    book_.note_purchases(item_, purchases_, placements(), quota_);
    const auto awaits_node = [&](const Placer::Placement& each) { return book_.awaited_from(each.node_info); };
    const bool waits = item_.all_or_nothing && (has_bought() || std::ranges::any_of(placements(), awaits_node));
    if (!item_.holder) book_.note_fitting(placements_beside(purchases_, placements()), waits);
    book_.offer(purchases_);
    absl::flat_hash_set<const NodeInfo*> counted;
    std::map<GroupId, int> awaited;
    for (const auto& [batch, pod, info] : placements()) {
      const GroupState* group = book_.awaited_from(info);
      if (group != nullptr && counted.insert(info).second) ++awaited[group->id()];
      awaiting_ += group != nullptr ? 1 : 0;
      if (book_.pass.cluster.waiting_pods().contains(pod) && !item_.holder) continue;
      if (group != nullptr) {
        held.awaiting_nodes.push_back(pod);
      } else {
        held.on_ready_nodes.emplace_back(pod, info->node.name);
      }
    }
    if (item_.holder && awaited.empty() && !book_.pods.empty()) {
      for (const Pod* pod : item_.pods) book_.pods.erase(pod->uid);
    }
    return awaited;
  }
  int awaiting() const { return awaiting_; }

 private:
  std::span<const Placer::Placement> placements() const { return placer_.placements_since(start_); }

  OrderKind buy_in(ScaleUpTrial& trial) const {
    ExpanderChain expanders = book_.expanders();
    // Not as all or nothing, so that what stops the last pods can be seen.
    return buy_nodes({}, trial, expanders, book_.pass.settings.balance, Ordering::AtOnce);
  }

  void fill(const UpcomingNodes& nodes) {
    BuyAfresh afresh;
    if (item_.buys_from != kNever && !book_.expanders().is_random())
      afresh = [this](ScaleUpTrial& trial) { return buy_in(trial); };
    const PurchaseMemory memory{book_.pods, book_.waves};
    use_free_room(placer_, find_free_nodes(placer_, book_.pass.states, nodes), {book_.pass, book_.quota, afresh},
                  &memory);
  }

  void go_back_to(Placer::Mark mark) {
    placer_.rewind(mark);
    book_.quota = quota_;
    purchases_.clear();
  }

  const DemandItem& item_;
  OrderBook& book_;
  const UpcomingNodes nodes_;
  const RemainingQuota quota_ = book_.quota;
  Placer placer_;
  const Placer::Mark start_ = placer_.mark();
  Placer::Mark before_buying_ = start_;
  std::vector<Purchase> purchases_;
  int awaiting_ = 0;  // Pods.
};

bool meets_pass_limit(const NoScaleUp& left) { return left.reason.code == NoScaleUpReason::PassLimit; }

Sentence why_left(NoScaleUp left, bool all_or_nothing) {
  if (all_or_nothing && meets_pass_limit(left))
    return "it needs more new nodes than --max-nodes-per-scaleup allows at once";
  left.pods.clear();
  return Sentence([left = std::move(left)] { return left.str(); });
}

Sentence awaited_text(const std::map<GroupId, int>& awaited) {
  return Sentence([awaited] {
    std::vector<std::string> parts;
    parts.reserve(awaited.size());
    for (const auto& [group, nodes] : awaited)
      parts.push_back(fmt::format("{} node{} of {}", nodes, nodes == 1 ? "" : "s", group));
    return "waiting for " + join(parts, " and ");
  });
}

void serve_buffer(const HolderRef& holder, const DemandItem& item, OrderBook& book, HeldRoom& held) {
  ItemTrial trial(item, book);
  trial.use_free_nodes();
  if (item.buys_from != kNever) trial.buy();
  BufferVerdict verdict{.buffer = holder, .unserved = static_cast<int>(item.pods.size() - trial.placed())};
  if (std::vector<NoScaleUp> left = trial.explain(); !left.empty()) {
    book.plan.is_cut_short = book.plan.is_cut_short || meets_pass_limit(left.front());
    verdict.why = why_left(std::move(left.front()), false);
  }
  trial.commit(held);
  verdict.awaited = trial.awaiting();
  verdict.ready = static_cast<int>(trial.placed()) - verdict.awaited;
  book.plan.buffers.push_back(std::move(verdict));
}

// Empty if every pod has a place.
Sentence why_no_capacity(const DemandItem& item, ItemTrial& trial, OrderBook& book) {
  if (trial.is_complete()) return {};
  const size_t pods = item.pods.size();
  if (item.buys_from == kNever) {
    if (trial.open_batches().front()->fitter().fits_nowhere()) return why_left(trial.explain().front(), true);
    return {"the nodes have room for only {} of its {} pods", trial.placed(), pods};
  }
  trial.buy();
  if (trial.is_complete()) return {};
  NoScaleUp left = std::move(trial.explain().front());
  if (meets_pass_limit(left) && trial.came_late()) {
    book.plan.is_cut_short = true;
    return "others have used up --max-nodes-per-scaleup, and it is planned next";
  }
  return {"only {} of its {} pods could have a node, so none is bought; {}", trial.placed(), pods,
          why_left(std::move(left), true)};
}

void serve_request(const HolderRef& holder, const DemandItem& item, OrderBook& book, HeldRoom& held) {
  using enum RequestVerdict::State;
  RequestVerdict& verdict =
      book.plan.requests.emplace_back(RequestVerdict{.request = holder, .pods = std::ssize(item.pods)});
  ItemTrial trial(item, book);
  trial.use_free_nodes();
  if (!item.all_or_nothing) {
    verdict.state = Booked;
    verdict.why = {"room is booked for {} of the {} pods that have yet to be placed", trial.placed(), item.pods.size()};
    trial.commit(held);
    return;
  }
  verdict.why = why_no_capacity(item, trial, book);
  if (!verdict.why.empty()) {
    verdict.state = item.is_final ? Refused : NoCapacity;
    trial.cancel_all();
    return;
  }
  // It keeps what it has, since the rest can be bought soon.
  const bool must_wait = trial.has_bought() && !book.pass.deadline.passed(item.buys_from);
  if (must_wait) trial.cancel_purchases();
  const std::map<GroupId, int> awaited = trial.commit(held);
  for (const auto& [group, nodes] : awaited) verdict.awaited_nodes += nodes;
  if (must_wait) {
    verdict.state = NoCapacity;
    verdict.why = {"the nodes that were ordered for it are not enough; more are ordered at {}", item.buys_from};
  } else if (awaited.empty() && trial.uses_held_node()) {
    verdict.state = AwaitingNodes;
    verdict.why = "waiting for its nodes to be opened to pods";
  } else {
    verdict.state = awaited.empty() ? Found : AwaitingNodes;
    verdict.why = awaited.empty() ? "every pod fits nodes that are ready" : awaited_text(awaited);
  }
}

void refuse_gang(const DemandItem& item, Sentence why, Refusals refusals, ScaleUpPlan& plan) {
  plan.unserved.push_back({{NoScaleUpReason::GangIncomplete, std::move(why)}, refs_of(item.pods), std::move(refusals)});
}

}  // namespace

bool serve_gang(const DemandItem& item, bool follows_failure, OrderBook& book, HeldRoom& held) {
  ScaleUpPlan& plan = book.plan;
  if (follows_failure) {
    refuse_gang(item, {"its gang {} does not get its minimum of members", item.gang}, {}, plan);
    return false;
  }
  ItemTrial trial(item, book);
  trial.use_free_nodes();
  const size_t told = plan.unserved.size();
  size_t on_hold = 0;
  for (PodBatch* batch : trial.open_batches()) on_hold += book.drop_held_pods(*batch);
  if (item.all_or_nothing && on_hold > 0) {
    const Sentence why = plan.unserved.back().reason.why;
    plan.unserved.resize(std::min(told, plan.unserved.size()));
    trial.cancel_all();
    refuse_gang(item, {"a member of its gang {} is on hold: {}", item.gang, why}, {}, plan);
    return false;
  }
  trial.buy();
  std::vector<NoScaleUp> left = trial.explain();
  if (left.empty() || !item.all_or_nothing) {
    trial.commit(held);
    for (NoScaleUp& pods : left) (meets_pass_limit(pods) ? plan.skipped : plan.unserved).push_back(std::move(pods));
    return left.empty();
  }
  const size_t placed = trial.placed();
  trial.cancel_all();
  NoScaleUp& first = left.front();
  if (meets_pass_limit(first) && trial.came_late()) {
    plan.skipped.push_back({first.reason, refs_of(item.pods)});
    return false;
  }
  Sentence why("its gang {} needs {} more pods at once, and only {} could have a node, so none is bought", item.gang,
               item.pods.size(), placed);
  if (first.refusals.empty()) why = {"{}; {}", why, why_left(first, true)};
  refuse_gang(item, std::move(why), std::move(first.refusals), plan);
  return false;
}

void serve_holder(const DemandItem& item, OrderBook& book, HeldRoom& held) {
  if (!item.holder) return;
  (item.holder->kind == HolderRef::Kind::Buffer ? serve_buffer : serve_request)(*item.holder, item, book, held);
}

}  // namespace plimsoll
