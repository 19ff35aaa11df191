#include "controller/election.h"

#include <algorithm>

#include "kube/resource.h"
#include "support/log.h"
#include "support/text.h"

namespace plimsoll {

Election::Election(kube::Client& client, ElectionSettings settings, Listener listener)
    : client_(client),
      settings_(std::move(settings)),
      listener_(std::move(listener)),
      path_(kube::kLeases.object(settings_.ns, settings_.name)) {
  scope_.spawn(campaign());
}

Task<> Election::campaign() {
  Executor& executor = client_.executor();
  for (std::string problem; !holds();) {
    const Result<> acquired = co_await acquire_or_renew();
    if (holds()) break;
    if (!acquired && std::exchange(problem, acquired.error().message) != acquired.error().message) {
      log::info("standing by for Lease {}/{}: {}", settings_.ns, settings_.name, problem);
    }
    co_await sleep_for(executor,
                       std::chrono::duration_cast<Duration>(settings_.retry_period * (1 + (1.2 * executor.random()))));
  }
  log::info("became the leader as {}", settings_.identity);
  listener_.on_elected();

  while (holds()) {
    co_await sleep_until(executor, std::min(executor.now() + settings_.retry_period, safe_until_.load()));
    if (!holds()) break;
    if (listener_.is_stuck && listener_.is_stuck()) {
      log::error("the loop is stuck, so Lease {}/{} is left to expire", settings_.ns, settings_.name);
      break;
    }
    const Result<> renewed = co_await acquire_or_renew();
    if (!renewed) log::warning("cannot renew Lease {}/{}: {}", settings_.ns, settings_.name, renewed.error().message);
    if (!is_ours()) safe_until_ = Time();
  }
  safe_until_ = Time();
  listener_.on_lost();
}

Task<Result<>> Election::acquire_or_renew() {
  if (holds()) {
    const Result<> renewed = co_await claim();
    if (renewed) co_return renewed;
  }
  const Result<> fresh = co_await read();
  if (!fresh) co_return fresh;
  // The holder's clock may differ from ours, so its Lease runs from when we last saw the record change.
  const Json& spec = lease_["spec"];
  const std::chrono::seconds duration(
      std::clamp<int64_t>(spec["leaseDurationSeconds"].integer().value_or(0), 0, INT32_MAX));
  if (!is_ours() && !spec["holderIdentity"].text().empty() && client_.executor().now() < changed_ + duration) {
    co_return fail(ErrorKind::Busy, "it is held by {}", quote(spec["holderIdentity"].text()));
  }
  co_return co_await claim();
}

Task<Result<>> Election::read() {
  Result<Json> lease = co_await client_.send(kube::Request::get(path_).lasting(settings_.renew_deadline / 2));
  if (failed_with(lease, ErrorKind::NotFound)) lease = Json();
  if (!lease) co_return failure_of(lease);
  if ((*lease)["spec"].dump() != lease_["spec"].dump()) changed_ = client_.executor().now();
  lease_ = std::move(*lease);
  co_return Result<>();
}

Task<Result<>> Election::claim() {
  const Time sent = client_.executor().now();
  Json lease = lease_;
  if (lease_.is_null()) lease.edit("metadata") = Json::object({{"name", settings_.name}, {"namespace", settings_.ns}});
  Json& spec = lease.edit("spec");
  if (!is_ours()) {
    spec.edit("holderIdentity") = settings_.identity;
    spec.edit("acquireTime") = format_micro_time(sent);
    spec.edit("leaseTransitions") = lease_.is_null() ? 0 : lease_["spec"]["leaseTransitions"].integer().value_or(0) + 1;
  }
  spec.edit("renewTime") = format_micro_time(sent);
  spec.edit("leaseDurationSeconds") = std::chrono::ceil<std::chrono::seconds>(settings_.lease_duration).count();
  kube::Request request = lease_.is_null() ? kube::Request::post(kube::kLeases.collection(settings_.ns), lease)
                                           : kube::Request::put(path_, lease);
  Result<Json> written = co_await client_.send(std::move(request).lasting(settings_.renew_deadline / 2));
  if (!written) co_return failure_of(written);
  lease_ = std::move(*written);
  changed_ = sent;
  // Rivals count from when the record last changed.
  if (!is_ours() || lease_["spec"]["renewTime"].text() != lease["spec"]["renewTime"].text())
    co_return invalid("the server changed the Lease; {} that does so", kube::kWebhookAdvice);
  // Counted from before the request left, which is before any rival can have seen it.
  safe_until_ = sent + settings_.renew_deadline;
  co_return Result<>();
}

Task<> Election::resign() {
  scope_.stop();
  safe_until_ = Time();
  // A renewal that was abandoned just now may still land first, hence the second try.
  for (int attempt = 0; attempt < 2; ++attempt) {
    const Result<> fresh = co_await read();
    if (!fresh || !is_ours()) co_return;
    Json& spec = lease_.edit("spec");
    spec.edit("holderIdentity") = "";
    spec.edit("leaseDurationSeconds") = 1;
    const Result<Json> written =
        co_await client_.send(kube::Request::put(path_, lease_).lasting(settings_.renew_deadline / 2));
    if (written) log::info("released Lease {}/{}", settings_.ns, settings_.name);
    if (!failed_with(written, ErrorKind::Conflict)) co_return;
  }
}

}  // namespace plimsoll
