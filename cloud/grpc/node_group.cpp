#include "cloud/grpc/node_group.h"

#include <algorithm>

#include "cloud/grpc/node_template.h"
#include "support/text.h"

namespace plimsoll::grpc {
namespace {

template <typename T>
void keep_answer(Answer<T> answer, T& kept, polled::ReadHealth& health) {
  if (answer) {
    kept = std::move(*answer);
    health.note_success();
  } else {
    health.note_failure(answer.error().error());
  }
}

}  // namespace

NodeGroup::NodeGroup(GroupId id, Service& service, const Settings& settings, Executor& executor)
    : id(std::move(id)),
      turns(executor),
      service_(service),
      executor_(executor),
      health_(fmt::format("node group {}", this->id)),
      options_health_(fmt::format("the options of {}", this->id)),
      options_{settings.defaults},
      template_health_(fmt::format("the template of {}", this->id)),
      price_health_(fmt::format("the price of {}", this->id)) {}

Task<Result<>> NodeGroup::read(Time refreshed) {
  const Answer<int> target = co_await service_.target(id);
  Answer<std::vector<ListedInstance>> instances;
  if (target) instances = co_await service_.instances(id);
  if (!target || !instances) {
    health_.note_failure((target ? instances.error() : target.error()).error());
    co_return fail(ErrorKind::Unreachable, "{}", health_.problem());
  }
  health_.note_success();
  read_at_ = refreshed;
  target_ = *target;
  instances_ = std::move(*instances);
  // Some servers list them in the order of a Go map, and each new order would wake the loop.
  std::ranges::sort(instances_, {}, &ListedInstance::id);
  first_seen_.follow(report({}).instances, executor_.now());
  co_return Result<>();
}

Task<> NodeGroup::read_options() {
  Answer<ServerOptions> options = co_await service_.options(id);
  keep_answer(std::move(options), options_, options_health_);
}

Task<> NodeGroup::read_template_and_price(std::function<Task<std::optional<NodeDescription>>()> sample) {
  constexpr Duration kInterval = 1min;
  if (executor_.now() >= template_due_) {
    Answer<std::optional<Hints>> hints = co_await service_.node_template(id);
    if (hints) template_due_ = executor_.now() + kInterval;
    keep_answer(std::move(hints), hints_, template_health_);
  }
  if (executor_.now() < price_due_) co_return;
  std::optional<NodeDescription> node;
  if (hints_) {
    node = NodeDescription{.name = "template", .labels = hints_->default_labels};
  } else {
    node = co_await sample();
  }
  if (!node) co_return;
  price_due_ = executor_.now() + kInterval;
  Answer<std::optional<double>> price = co_await service_.hourly_price(*node);
  keep_answer(std::move(price), price_, price_health_);
}

std::vector<Problem> NodeGroup::problems() const {
  std::vector<Problem> found;
  for (const polled::ReadHealth* part : {&health_, &options_health_, &template_health_, &price_health_}) {
    if (part->is_failing())
      found.push_back({fmt::format("node group {}: {}", id, part->problem()), "see the gRPC server's log"});
  }
  return found;
}

int NodeGroup::live() const {
  return static_cast<int>(std::ssize(instances_) -
                          std::ranges::count(instances_, ListedInstance::State::Deleting, &ListedInstance::state));
}

bool NodeGroup::awaits_machines() const {
  return live() < target_ ||
         std::ranges::count(instances_, ListedInstance::State::Creating, &ListedInstance::state) > 0;
}

void NodeGroup::follow(PendingWrites& writes, Duration lead, const NodeLookup& look_up) const {
  const auto judge = [&](const PendingWrite& write) { return evidence_for(write, look_up); };
  if (health_.has_worked()) polled::follow_reading(writes, read_at_ + lead, judge);
}

polled::Evidence NodeGroup::evidence_for(const PendingWrite& write, const NodeLookup& look_up) const {
  using enum PendingWrite::Listed;
  using Standing = PendingWrite::Standing;
  const bool has_arrived = write.to > write.from ? target_ >= write.to : target_ <= write.to;
  // Once the server has said yes, any change is its or a later one.
  const bool was_accepted = write.standing == Standing::Accepted || write.standing == Standing::Ignored;
  const bool has_moved = was_accepted && target_ != write.from;
  polled::Evidence evidence{write.target_shown || has_arrived || has_moved, No, live() > target_};
  if (std::string_view node = write.instance.view(); remove_prefix(node, kByNode)) {
    // Nothing tells which instance is its own. So it has gone if its Node has, or if their number has fallen.
    const NodeSign sign = look_up(node);
    evidence.node_remains = sign != NodeSign::Gone;
    const bool has_stopped = sign == NodeSign::Gone || (was_accepted && sign == NodeSign::Unready);
    // Without the server's word, a Node that is still ready says that it was another's.
    const bool has_fallen =
        !write.settled && evidence.shows_target && !evidence.has_surplus && (was_accepted || sign != NodeSign::Ready);
    if (write.listed == Live && !has_stopped && !has_fallen) evidence.listed = Live;
  } else if (const auto found = std::ranges::find(instances_, write.instance, &ListedInstance::id);
             found != instances_.end()) {
    evidence.listed = found->state == ListedInstance::State::Deleting ? Leaving : Live;
  }
  return evidence;
}

std::string NodeGroup::why_set_aside() const {
  if (!listed) return "the server no longer lists it";
  if (health_.is_down()) return "it cannot be read: " + health_.problem();
  if (listed->min_size < 0 || listed->min_size > listed->max_size) {
    return fmt::format("the server gives it a minimum size of {} and a maximum of {}; correct them there",
                       listed->min_size, listed->max_size);
  }
  if (options_.zero_or_max)
    return "the server wants it scaled all at once (zeroOrMaxNodeScaling), which is not supported";
  return {};
}

Group NodeGroup::report(Duration lead) const {
  using enum ListedInstance::State;
  Group group{.id = id,
              .min_size = listed ? std::max(listed->min_size, 0) : 0,
              .max_size = listed ? std::max(listed->max_size, 0) : 0,
              .target = target_,
              .options = options_.options,
              .hints = hints_.value_or(Hints()),
              .spec_version = stable_hash(id.view()),
              .set_aside = why_set_aside(),
              .price = price_,
              .listing_may_lag = true};
  if (hints_) group.hints_version = version_of(*hints_);
  if (!group.hints.give_size()) {
    group.hints_problem = template_health_.is_failing()
                              ? template_health_.problem()
                              : "the server gives no template with CPU and memory; give it one, or add a node by hand";
  }
  if (options_health_.is_failing() || !options_health_.has_worked()) group.keeps_target = "its options cannot be read";
  if (health_.is_failing()) group.keeps_target = "it cannot be read";
  group.instances.reserve(instances_.size());
  for (const ListedInstance& listing : instances_) {
    Instance& instance =
        group.instances.emplace_back(Instance{.id = listing.id,
                                              .provider_id = listing.id.str(),
                                              .first_seen = first_seen_.of(listing.id, executor_.now()) + lead,
                                              .failure = listing.failure});
    if (listing.state == Failed) instance.status = Instance::Status::Failed;
    if (listing.state == Deleting) instance.status = Instance::Status::Leaving;
    if (!group.keeps_target.empty()) instance.pinned = fmt::format("{}: {}", id, group.keeps_target);
  }
  group.set_aside_if_absurd();
  return group;
}

}  // namespace plimsoll::grpc
