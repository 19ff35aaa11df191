#include "controller/compare/comparison.h"

#include <ranges>
#include "scaling/plan/plan_json.h"
#include "support/log.h"

namespace plimsoll {
namespace {

constexpr std::array kOutcomeNames{"agreed", "differed", "onlyPlimsoll", "onlyIncumbent"};
constexpr std::array kDirectionNames{"down", "up"};
constexpr size_t kMostPairingsKept = 200;
constexpr size_t kMostLeadsKept = 1000;

// Empty unless both sides made the decision.
std::string_view who_was_sooner(const Pairing& pairing) {
  if (pairing.outcome != Pairing::Outcome::Agreed && pairing.outcome != Pairing::Outcome::Differed) return "";
  return pairing.plimsoll.time < pairing.incumbent.time ? "plimsoll" : "incumbent";
}

Json pairing_json(const Pairing& pairing) {
  const auto side_json = [](const Pairing::Side& side) {
    return Json::object({{"what", side.what},
                         {"time", side.time != kNever ? Json(format_time(side.time)) : Json()},
                         {"hourlyCost", money(side.hourly_cost)}});
  };
  return Json::object({{"direction", kDirectionNames.at(static_cast<size_t>(pairing.direction))},
                       {"outcome", kOutcomeNames.at(static_cast<size_t>(pairing.outcome))},
                       {"subject", pairing.subject},
                       {"plimsoll", side_json(pairing.plimsoll)},
                       {"incumbent", side_json(pairing.incumbent)},
                       {"sooner", who_was_sooner(pairing)}});
}

}  // namespace

Json Comparison::Totals::to_json() const {
  Json json = Json::object();
  for (size_t i = 0; i < outcomes.size(); ++i) json.edit(kOutcomeNames.at(i)) = outcomes.at(i);
  json.edit("plimsollSooner") = plimsoll_sooner;
  json.edit("incumbentSooner") = incumbent_sooner;
  std::vector<Duration> sorted(leads.begin(), leads.end());
  std::ranges::sort(sorted);
  json.edit("medianLeadSeconds") =
      sorted.empty() ? Json() : Json(Json::Number{fmt::format("{:.1f}", to_seconds(sorted[sorted.size() / 2]))});
  json.edit("hourlyCostDifference") = money(cost_difference);
  return json;
}

void Comparison::count(const Pairing& pairing) {
  const char* direction = kDirectionNames.at(static_cast<size_t>(pairing.direction));
  Totals& totals = totals_.at(static_cast<size_t>(pairing.direction));
  ++totals.outcomes.at(static_cast<size_t>(pairing.outcome));
  totals.cost_difference += pairing.plimsoll.hourly_cost - pairing.incumbent.hourly_cost;
  metrics_.add(series::kCompared,
               {{"direction", direction}, {"outcome", kOutcomeNames.at(static_cast<size_t>(pairing.outcome))}});
  metrics_.set(series::kCostDifference, totals.cost_difference, {{"direction", direction}});
  if (const std::string_view sooner = who_was_sooner(pairing); !sooner.empty()) {
    ++(sooner == "plimsoll" ? totals.plimsoll_sooner : totals.incumbent_sooner);
    metrics_.add(series::kSooner, {{"direction", direction}, {"by", std::string(sooner)}});
    if (pairing.plimsoll.time != kNever) totals.leads.push_back(pairing.incumbent.time - pairing.plimsoll.time);
    if (totals.leads.size() > kMostLeadsKept) totals.leads.pop_front();
  }
  std::deque<Json>& kept = pairing.outcome == Pairing::Outcome::Agreed ? agreements_ : disagreements_;
  log::structured("comparison", kept.emplace_back(pairing_json(pairing)));
  if (kept.size() > kMostPairingsKept) kept.pop_front();
}

Time Comparison::follow(const Cluster& cluster, std::span<const Group> groups, const Plan& plan) {
  if (since_ == Time()) {
    since_ = plan.made;
    for (const char* direction : kDirectionNames) {
      for (const char* outcome : kOutcomeNames)
        metrics_.add(series::kCompared, {{"direction", direction}, {"outcome", outcome}}, 0);
      for (const char* side : {"plimsoll", "incumbent"})
        metrics_.add(series::kSooner, {{"direction", direction}, {"by", side}}, 0);
      metrics_.set(series::kCostDifference, 0, {{"direction", direction}});
    }
  }
  has_estimates_ = has_estimates_ || std::ranges::any_of(plan.groups, &Price::is_estimate, &GroupSummary::price);
  Deadline deadline(plan.made);
  std::vector<Pairing> ended = removals_.follow(cluster, groups, plan, deadline);
  if (std::optional<Pairing> growth = growth_.follow(plan, deadline)) ended.push_back(std::move(*growth));
  for (const Pairing& pairing : ended) count(pairing);

  std::vector<Pairing> waiting = removals_.open();
  if (std::optional<Pairing> growth = growth_.open()) waiting.insert(waiting.begin(), std::move(*growth));
  Json::Array open;
  for (const Pairing& pairing : waiting | std::views::take(kMostPairingsKept))
    open.emplace_back(pairing_json(pairing)).erase("outcome");
  std::string text = Json(open).dump();
  if (!ended.empty() || text != published_open_) publish(open);
  published_open_ = std::move(text);
  return deadline.earliest();
}

void Comparison::publish(const Json& open) {
  findings_.set(Json::object({{"version", kComparisonVersion},
                              {"kind", "Comparison"},
                              {"since", format_time(since_)},
                              {"scaleUp", totals_.at(static_cast<size_t>(Direction::Up)).to_json()},
                              {"scaleDown", totals_.at(static_cast<size_t>(Direction::Down)).to_json()},
                              {"hourlyCostDifference", money(totals_[0].cost_difference + totals_[1].cost_difference)},
                              {"priceIsEstimate", has_estimates_},
                              {"disagreements", Json::Array(disagreements_.begin(), disagreements_.end())},
                              {"agreements", Json::Array(agreements_.begin(), agreements_.end())},
                              {"open", open}})
                    .dump());
}

}  // namespace plimsoll
