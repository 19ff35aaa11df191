#include "controller/resizer.h"

namespace plimsoll {

std::vector<const Resize*> Resizer::under_way() const {
  std::vector<const Resize*> resizes;
  resizes.reserve(under_way_.size());
  for (const Resize& resize : under_way_) resizes.push_back(&resize);
  return resizes;
}

void Resizer::stop() {
  scope_.stop();
  for (const Resize& resize : under_way_) {
    if (unanswered_.erase(&resize) > 0)
      record_answer(wiring_.record, resize, fail(ErrorKind::Unknown, "abandoned"), wiring_.workload.server_time());
  }
}

Task<> Resizer::run(std::list<Resize>::iterator resize) {
  record_request(wiring_.record, *resize);
  unanswered_.insert(&*resize);
  const Result<> answer = co_await wiring_.provider.resize(resize->group, resize->from, resize->to);
  unanswered_.erase(&*resize);
  record_answer(wiring_.record, *resize, answer, wiring_.workload.server_time());
  if (answer) {
    wiring_.reporter.grew(*resize);
  } else if (const ErrorKind kind = answer.error().kind;
             kind == ErrorKind::Invalid || kind == ErrorKind::Forbidden || kind == ErrorKind::NotFound) {
    co_await back_off_after(*resize, answer.error());
  } else {
    // A stale plan or an API server that is down is no reason to shun the group.
    wiring_.reporter.failed_to_grow(*resize, answer.error(), false);
    if (kind != ErrorKind::Conflict) co_await sleep_for(wiring_.workload.executor(), 2s);
  }
  under_way_.erase(resize);
  wiring_.on_done();
}

Task<> Resizer::back_off_after(const Resize& resize, Error error) {
  // An admission policy answers 403 too, and no grant mends that.
  Result<> permitted;
  if (error.kind == ErrorKind::Forbidden) permitted = co_await wiring_.permissions.check_growth(resize.group);
  if (!permitted) error.message = fmt::format("{}: {}", permitted.error().message, error.message);
  wiring_.reporter.failed_to_grow(resize, error, true);
  record_refusal(wiring_.record, resize, error, !permitted, back_off_, wiring_.workload.server_time());
}

void Resizer::lower(const TargetDecrease& decrease) {
  record_request(wiring_.record, decrease);
  if (lowering_.insert(decrease.group).second) scope_.spawn(run(decrease));
}

Task<> Resizer::run(TargetDecrease decrease) {
  const Result<> answer = co_await wiring_.provider.resize(decrease.group, decrease.from, decrease.to);
  record_answer(wiring_.record, decrease, answer, wiring_.workload.server_time());
  wiring_.reporter.lowered(decrease, answer);
  if (!answer) co_await sleep_for(wiring_.workload.executor(), 30s);
  lowering_.erase(decrease.group);
  wiring_.on_done();
}

}  // namespace plimsoll
