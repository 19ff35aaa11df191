#include "cloud/oci/pool.h"

#include <algorithm>

#include "cloud/device_hints.h"
#include "cloud/schedules.h"
#include "scaling/model/price.h"
#include "support/log.h"
#include "support/text.h"

namespace plimsoll::oci {
namespace {

constexpr Duration kBusyInterval = 5s;
constexpr std::string_view kDevicesTag = "plimsoll-devices";
constexpr std::string_view kUnlaunched = "unlaunched-";

uint64_t version_of(const Hints& hints, std::string_view devices) {
  std::string text;
  for (const auto& [name, amount] : hints.capacity.all()) text += fmt::format("{}={}\n", name, amount);
  for (const auto& [key, value] : hints.labels) text += fmt::format("{}={}\n", key, value);
  std::vector<Taint> taints = hints.default_taints;
  for (const Taint& taint : hints.taints) put_taint(taints, taint);
  for (const Taint& taint : taints) text += taint.str() + "\n";
  return stable_hash(text.append(devices));
}

}  // namespace

Pool::Pool(PoolRef ref, Api& api, const Settings& settings, Executor& executor, std::function<void()> on_change)
    : ref(std::move(ref)),
      api_(api),
      settings_(settings),
      executor_(executor),
      on_change_(std::move(on_change)),
      pool_api_((this->ref.kind == PoolKind::NodePool ? PoolApi::for_node_pool : PoolApi::for_instance_pool)(
          api, settings, this->ref.id)),
      turns_(executor),
      poller_(executor, [this] { return poll(); }) {}

Task<Duration> Pool::poll() {
  if (is_managed) {
    const Turns::Turn turn = co_await turns_.take();
    std::ignore = co_await reread();
  }
  const auto is_steady = [](const PoolMember& member) {
    return member.state == PoolMember::State::Running || member.state == PoolMember::State::Stopped;
  };
  const bool busy =
      health_.is_failing() || state_.live() != state_.size || !std::ranges::all_of(state_.members, is_steady);
  co_return std::min(settings_.refresh_interval, busy ? kBusyInterval : Duration::max());
}

// The caller holds the turn. After a failure the last good reading stays.
Task<Result<>> Pool::reread() {
  const Group before = group();
  const std::string problem_before = problem();
  const bool is_first = !has_been_tried();
  const Time began = executor_.now();
  Result<PoolState> fresh = co_await pool_api_->read();
  if (fresh) {
    take_reading(std::move(*fresh));
    read_tags();
    co_await refresh_hints();
    health_.note_success();
  } else {
    health_.note_failure(fresh.error());
  }
  tried_ = began;
  if (is_first || group() != before || problem() != problem_before) on_change_();
  if (!fresh) co_return failure_of(fresh);
  co_return Result<>();
}

void Pool::take_reading(PoolState fresh) {
  if (!fresh.lists_members) fresh.members = std::move(state_.members);
  // Such a pool is set aside, and its missing instances must not be counted out.
  if (fresh.size > Group::kLargest) fresh.failed_launches = 0;
  state_ = std::move(fresh);
  read_size_ = state_.size;
  has_rested_ = has_rested_ || (!state_.is_changing() && api_.may_write());
  polled::follow_reading(writes_, executor_.now(), [this](const PendingWrite& write) { return evidence_for(write); });
  const auto is_unshown_resize = [](const PendingWrite& write) { return !write.is_removal() && !write.target_shown; };
  if (std::ranges::any_of(writes_, is_unshown_resize)) state_.failed_launches = 0;
  allow_for_writes();
  first_seen_.follow(instances(), executor_.now());
}

polled::Evidence Pool::evidence_for(const PendingWrite& write) const {
  using enum PendingWrite::Listed;
  if (!write.is_removal()) return {state_.etag.empty() || state_.etag != resized_etag_};
  if (!state_.lists_members) return {write.target_shown, write.listed};
  const PoolMember* member = state_.member(write.instance.view());
  if (member == nullptr) return {true, No};
  if (member->state != PoolMember::State::Leaving) return {false, Live};
  // Once OCI shows the instance leaving and no work is under way, its size can be believed again, whatever work
  // follows.
  return {(write.target_shown && write.listed == Leaving) || !state_.is_changing(), Leaving};
}

void Pool::allow_for_writes() {
  state_.size = polled::target_with(writes_, state_.size);
  for (PoolMember& member : state_.members) {
    const PendingWrite* removal = polled::removal_of(writes_, member.id);
    if (removal != nullptr && polled::counts_as_made(*removal)) member.state = PoolMember::State::Leaving;
  }
}

// The instance is empty for a resize.
void Pool::note_accepted(const Symbol& instance, int to) {
  const Time now = executor_.now();
  const Time until = now + (instance.empty() ? polled::kLongestFlight : polled::kLongestRemoval);
  polled::add_write(writes_, {instance, state_.size, to, now, until, PendingWrite::Standing::Accepted});
  allow_for_writes();
  poller_.hurry();
  on_change_();
}

// One that this process has asked for, since its last resize.
bool Pool::is_removing() const {
  return std::ranges::any_of(writes_, [](const PendingWrite& write) {
    return write.is_removal() && polled::counts_as_made(write) && !write.settled &&
           write.listed != PendingWrite::Listed::No;
  });
}

Task<> Pool::refresh_hints() {
  const Launch& launch = state_.launch;
  std::string problem = launch.problem;
  if (problem.empty() && listed_shape_["shape"].text() != launch.shape) {
    const Result<Json::Array> shapes =
        co_await api_.list(Service::Compute, "/shapes?compartmentId=" + url_escape(launch.compartment));
    listed_shape_ = shapes ? Json::object({{"shape", launch.shape}}) : Json();
    for (const Json& shape : shapes.value_or(Json::Array())) {
      if (shape["shape"].text() == launch.shape) listed_shape_ = shape;
    }
    // A flexible shape's size is in the pool, so the list matters only if it may have GPUs.
    if (!shapes && (launch.shape_config.is_null() || launch.shape.find("GPU") != std::string::npos))
      problem = shapes.error().message;
  }
  std::vector<std::string> warnings;
  hints_ = problem.empty() ? hints_for(launch, listed_shape_, warnings) : invalid("{}", problem);
  const std::string_view devices = state_.tags[kDevicesTag].text();
  if (hints_) add_device_hints(*hints_, devices, fmt::format("tag {}", kDevicesTag), warnings);
  hints_version_ = hints_ ? std::optional(version_of(*hints_, devices)) : std::nullopt;
  if (!hints_) warnings.push_back("set aside unless one of its nodes has been seen: " + hints_.error().message);
  for (const std::string& warning : warnings) warn(warning);
}

void Pool::read_tags() {
  // OCI allows no dot in the key of a tag.
  constexpr std::string_view kTag = "plimsoll-hourly-price";
  const Json& tag = state_.tags[kTag];
  const Result<double> price = parse_price(tag.text());
  price_ = price ? std::optional(*price) : std::nullopt;
  if (!price && !tag.is_null()) warn(fmt::format("ignoring tag {}: {}", kTag, price.error().message));
  ScheduleSource source{"tag", "plimsoll-"};
  for (const auto& [key, value] : state_.tags.members()) source.entries.emplace_back(key, value.text());
  schedules_ = read_schedules(source);
}

// Once each, whatever request id it carries.
void Pool::warn(const std::string& message) {
  if (warned_.emplace(message.substr(0, message.find("opc-request-id"))).second)
    log::warning("node group {}: {}", ref.id, message);
}

std::vector<Instance> Pool::instances() const {
  using enum PoolMember::State;
  std::vector<Instance> found;
  for (const PoolMember& member : state_.members) {
    Instance& instance = found.emplace_back(
        Instance{.id = member.id, .provider_id = member.id, .created = member.created, .failure = member.failure});
    polled::lay_over(writes_, instance);
    if (member.state == Failed || member.state == Leaving)
      instance.status = member.state == Failed ? Instance::Status::Failed : Instance::Status::Leaving;
    if (member.state == Stopped) instance.pinned = "its instance has been stopped";
  }
  // Named by the place in the pool that each would have had, so that the rest keep their names when the size falls.
  for (int place = state_.size - state_.failed_launches + 1; state_.failed_launches > 0 && place <= state_.size;
       ++place) {
    found.push_back({.id = fmt::format("{}{}/{}", kUnlaunched, place, ref.id),
                     .status = Instance::Status::Failed,
                     .failure = state_.launch_failure});
  }
  for (Instance& instance : found) {
    instance.first_seen = first_seen_.of(instance.id, executor_.now()) + api_.clock_lead();
    if (!state_.lists_members) instance.pinned = "OCI does not list its pool's nodes";
    if (health_.is_failing()) instance.pinned = "its pool cannot be read";
  }
  return found;
}

Group Pool::group() const {
  Group group{ref.id,
              ref.min,
              ref.max,
              state_.size,
              instances(),
              settings_.defaults,
              hints_.value_or(Hints()),
              hints_ ? "" : hints_.error().message,
              stable_hash(ref.id),
              hints_version_};
  group.price = price_;
  group.schedules = schedules_;
  group.listing_may_lag = true;
  group.keeps_target = health_.is_failing() ? "it cannot be read" : state_.why_listing_may_be_short();
  group.set_aside_if_absurd();
  for (const char* lifecycle :
       {"STOPPING", "STOPPED", "TERMINATING", "TERMINATED", "INACTIVE", "DELETING", "DELETED"}) {
    if (state_.lifecycle == lifecycle) group.set_aside = fmt::format("the pool is {}", lifecycle);
  }
  if (!health_.has_worked()) group.set_aside = "it cannot be read: " + problem();
  return group;
}

Task<Result<>> Pool::resize(int from, int to) {
  const Turns::Turn turn = co_await turns_.take();
  const Result<> outcome = co_await change_size(from, to);
  if (to < from || !failed_with(outcome, ErrorKind::Invalid)) co_return outcome;
  const Result<> read = co_await reread();  // The last try may have landed, and lost its reply.
  co_return read&& state_.size == to ? Result<>() : outcome;
}

// The caller holds the turn.
Task<Result<>> Pool::change_size(int from, int to) {
  constexpr int kAttempts = 3;
  Result<Answer> written;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    const Result<> read = co_await reread();
    if (!read && attempt > 0 && to > from) co_return still_in_doubt(read.error());
    if (!read) co_return read;
    if (attempt > 0 && state_.size == to) co_return Result<>();
    Result<> allowed = may_write_size(from, to);
    if (allowed && to < from) allowed = co_await may_lower(to);
    if (!allowed) co_return allowed;
    written = co_await pool_api_->write_size(state_, to);
    if (written) {
      state_.failed_launches = to < from ? std::max(0, state_.failed_launches - (from - to)) : 0;
      resized_etag_ = state_.etag;
      note_accepted({}, to);
      co_return Result<>();
    }
    if (!failed_with(written, ErrorKind::Conflict) && !failed_with(written, ErrorKind::Unknown)) break;
  }
  if (failed_with(written, ErrorKind::Busy) && (state_.is_changing() || !api_.may_write()))
    co_return failure_of(written);
  // Reads work and this write keeps failing, so the fault is the pool's, and another should be tried.
  co_return fail(failed_with(written, ErrorKind::Conflict) ? ErrorKind::Conflict : ErrorKind::Invalid, "{}",
                 written.error().message);
}

Result<> Pool::may_write_size(int from, int to) const {
  if (state_.size != from) return fail(ErrorKind::Conflict, "its size is {} now", state_.size);
  // Someone may have raised it behind a removal of ours, and to OCI this increase would then be a decrease.
  if (to > from && read_size_ > to) return fail(ErrorKind::Conflict, "its size reads as {}", read_size_);
  // A size that is written now could be lowered once more by that removal.
  if (is_removing() && state_.is_changing()) return fail(ErrorKind::Busy, "a removal is still under way");
  return {};
}

Task<Result<>> Pool::may_lower(int to) {
  const std::string_view doubt = state_.why_listing_may_be_short();
  if (!doubt.empty()) co_return fail(ErrorKind::Busy, "{}", doubt);
  const Result<int> real = co_await pool_api_->count_real(state_);
  if (!real) co_return failure_of(real);
  // These show as leaving, though the size no longer allows for it.
  const auto kept = std::ranges::count_if(writes_, [](const PendingWrite& write) {
    return write.is_removal() && write.settled && write.listed == PendingWrite::Listed::Live;
  });
  if (*real + kept > to)
    co_return fail(ErrorKind::Busy, "it has {} instances, and a lower size would cost one", *real + kept);
  co_return Result<>();
}

// All that failed launches have in common is the size, so one write takes out this one and those after it. It goes no
// further down than the plan did, which has checked the listing against the Nodes.
Task<Result<>> Pool::drop_failed_launches(Symbol instance) {
  const int place = parse_size(cut(instance.view().substr(kUnlaunched.size()), '/').before).value_or(0);
  if (place > state_.size) co_return Result<>();
  const int lowered = std::max({state_.size - state_.failed_launches, place - 1, ref.min});
  if (lowered >= state_.size) co_return fail(ErrorKind::Busy, "the pool has changed since the plan was made");
  co_return co_await change_size(state_.size, lowered);
}

bool Pool::is_gone(const Symbol& instance) const {
  const PoolMember* member = state_.member(instance.view());
  return member == nullptr || member->state == PoolMember::State::Leaving;
}

// Nothing on an instance shows that its removal has been asked for, except that the pool is at work.
bool Pool::may_be_removing_unseen() const {
  return state_.is_changing() && (!has_rested_ || state_.live() >= state_.size);
}

Task<Result<>> Pool::remove(Provider::Victim victim, std::function<Task<Result<>>()> last_check) {
  const Symbol& instance = victim.instance;
  constexpr int kAttempts = 3;
  const Time asked = executor_.now();
  const Turns::Turn turn = co_await turns_.take();
  Result<Answer> written;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    const Result<> read = co_await reread();
    if (!read) co_return read;
    if (instance.view().starts_with(kUnlaunched)) co_return co_await drop_failed_launches(instance);
    if (!state_.lists_members) co_return fail(ErrorKind::Unsettled, "OCI does not list the pool's nodes");
    if (is_gone(instance)) co_return Result<>();
    if (state_.size <= ref.min) co_return fail(ErrorKind::Busy, "the pool is at its minimum size");
    // A predecessor's removal may be about to lower the size.
    if (!is_removing() && may_be_removing_unseen())
      co_return fail(ErrorKind::Unsettled, "the pool is changing, and may already be removing an instance");
    Result<> allowed;
    // A reading that is retried takes up to a minute, in which a pod that ignores the taint may have come.
    if (victim.check_again && executor_.now() > asked + 2s) allowed = co_await victim.check_again();
    if (allowed) allowed = co_await last_check();
    if (!allowed) co_return allowed;
    written = co_await pool_api_->remove(state_, instance.str(), victim.drained, victim.check_again);
    if (written) {
      note_accepted(instance, state_.size - 1);
      co_return Result<>();
    }
    if (const Time now = executor_.now(); failed_with(written, ErrorKind::Unknown)) {
      polled::add_write(writes_, {instance, state_.size, state_.size - 1, now, now + polled::kLongestFlight,
                                  PendingWrite::Standing::Doubted});
    }
    if (!failed_with(written, ErrorKind::Conflict)) break;
  }
  co_return failure_of(written);
}

Task<Result<Provider::Fate>> Pool::release(Symbol instance, bool is_leftover) {
  if (instance.view().starts_with(kUnlaunched)) co_return Provider::Fate::Staying;
  const Turns::Turn turn = co_await turns_.take();
  const Result<> read = co_await reread();
  if (!read) co_return failure_of(read);
  if (!state_.lists_members) co_return fail(ErrorKind::Busy, "OCI does not list the pool's nodes");
  if (is_gone(instance)) co_return Provider::Fate::Going;
  if (polled::removal_of(writes_, instance) != nullptr || may_be_removing_unseen())
    co_return fail(ErrorKind::Busy, "the pool may be removing it");
  if (is_leftover && !first_leftover_) first_leftover_ = executor_.now();
  if (is_leftover && executor_.now() < first_leftover_.value_or(Time()) + polled::kLongestFlight)
    co_return fail(ErrorKind::Busy, "an earlier leader's request to remove it may still arrive");
  co_return Provider::Fate::Staying;
}

}  // namespace plimsoll::oci
