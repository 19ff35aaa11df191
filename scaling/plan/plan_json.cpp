#include "scaling/plan/plan_json.h"

#include <cmath>

namespace plimsoll {
namespace {

constexpr int kPlanVersion = 1;

Json list_of(const auto& items, const auto& convert) {
  Json::Array list;
  for (const auto& item : items) list.emplace_back(std::invoke(convert, item));
  return list;
}

Json group_json(const Plan& plan, const GroupSummary& group) {
  return Json::object({{"id", group.id.view()},
                       {"from", group.from},
                       {"to", group.to},
                       {"min", group.allowance.min_size},
                       {"max", group.allowance.max_size},
                       {"hourlyPrice", money(group.price.hourly)},
                       {"priceIsEstimate", group.price.is_estimate()},
                       {"pods", list_of(plan.pods_served_by(group.id), &PodRef::str)},
                       {"otherCauses", list_of(plan.other_causes(group.id), std::identity())},
                       {"setAside", group.set_aside},
                       {"scheduledMin", group.allowance.scheduled_size()},
                       {"cannotGrow", group.allowance.no_growth ? group.allowance.no_growth->why.str() : ""},
                       {"cannotShrink", group.allowance.no_shrink ? group.allowance.no_shrink->why.str() : ""}});
}

Json refusal_json(const Refusal& refusal) {
  return Json::object({{"id", refusal.group.view()},
                       {"rule", refusal.rule ? name_of(*refusal.rule) : ""},
                       {"reason", refusal.why.str()}});
}

Json unserved_json(const NoScaleUp& unserved) {
  return Json::object({{"pods", list_of(unserved.pods, &PodRef::str)},
                       {"reason", unserved.str()},
                       {"groups", list_of(unserved.refusals.listed(), refusal_json)}});
}

Json fitting_json(const Fitting& fitting) {
  return Json::object({{"pod", fitting.pod.str()}, {"node", fitting.node.view()}});
}

Json unneeded_json(const UnneededNode& unneeded) {
  return Json::object({{"name", unneeded.node.name.view()},
                       {"group", unneeded.node.group.view()},
                       {"goesNow", !unneeded.waits_for},
                       {"waitsFor", unneeded.waits_for ? unneeded.waits_for->why.str() : ""}});
}

}  // namespace

Json money(double amount) { return Json::Number{fmt::format("{}", (std::round(amount * 1e6) / 1e6) + 0.0)}; }

Json to_json(const Pause& pause) {
  return Json::object({{"scope", name_of(pause.scope)},
                       {"group", pause.group.view()},
                       {"until", pause.until != kNever ? Json(format_time(pause.until)) : Json()},
                       {"reason", pause.reason}});
}

Json to_json(const Plan& plan) {
  const HourlyCost cost = plan.hourly_cost();
  return Json::object(
      {{"version", kPlanVersion},
       {"groups", list_of(plan.groups, [&](const GroupSummary& group) { return group_json(plan, group); })},
       {"pauses", list_of(plan.pauses, [](const Pause& pause) { return to_json(pause); })},
       {"pauseFault", plan.pause_fault},
       {"unserved", list_of(plan.scale_up.unserved, unserved_json)},
       {"notPlanned", list_of(plan.scale_up.skipped, unserved_json)},
       {"fitting", list_of(plan.scale_up.fitting, fitting_json)},
       {"unneededNodes", plan.scale_down ? list_of(plan.scale_down->unneeded, unneeded_json) : Json::Array()},
       {"hourlyCost", Json::object({{"before", money(cost.before)},
                                    {"after", money(cost.before + cost.change)},
                                    {"change", money(cost.change)},
                                    {"isEstimate", cost.is_estimate}})}});
}

}  // namespace plimsoll
