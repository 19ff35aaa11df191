#include "scaling/up/passed_over.h"

#include "scaling/up/refusal.h"

namespace plimsoll {
namespace {

constexpr size_t kMostAskedInAPass = 200;
constexpr size_t kMostAskedForAnOrder = 20;

Refusal not_chosen(const GroupState& group, const GroupState& chosen, const std::string& expanders) {
  return {group.id(),
          Obstacle::NotChosen,
          {"it could have taken the pod, at {} an hour for a node; the expander {} preferred {}, at {}",
           format_price(group.price.hourly), expanders, chosen.id(), format_price(chosen.price.hourly)}};
}

}  // namespace

void explain_passed_over(OrderBook& book) {
  const Pass& pass = book.pass;
  std::vector<Resize>& resizes = book.plan.resizes;
  if (resizes.empty()) return;
  std::vector<const GroupState*> others;
  others.reserve(pass.states.groups.size());
  for (const GroupState& group : pass.states.groups) others.push_back(&group);
  if (others.size() == 1) return;
  // A group that could not grow is the likelier subject of a question than one that never suited the pod.
  std::ranges::stable_partition(others, [](const GroupState* group) {
    return group->allowance.no_growth || group->target >= group->allowance.max_size;
  });
  book.simulation.rewind(0);
  const RemainingQuota quota(pass.cluster, pass.states, pass.settings.limits, 0);
  const std::string expanders = book.expanders().str();
  const size_t each = std::min({others.size(), kMostAskedForAnOrder, kMostAskedInAPass / resizes.size()});
  for (Resize& resize : resizes) {
    const Pod* pod =
        resize.pods.empty() ? nullptr : pass.cluster.pod({resize.pods.front().ns, resize.pods.front().name});
    if (pod == nullptr) continue;
    resize.unexamined = static_cast<int>(std::ranges::count_if(
        std::span(others).subspan(each), [&](const GroupState* group) { return book.quota.taken(*group) == 0; }));
    if (each == 0) continue;
    const Fitter fitter(*pod->shape, book.simulation);
    for (const GroupState* group : std::span(others).first(each)) {
      if (group->id() == resize.group) continue;
      std::optional<Refusal> refusal = refusal_of(*group, pod->shape, fitter, book.simulation, quota);
      if (!refusal && book.quota.taken(*group) > 0) continue;  // It was chosen too.
      resize.passed_over.push_back(refusal ? std::move(*refusal)
                                           : not_chosen(*group, *pass.states.find(resize.group), expanders));
    }
  }
}

}  // namespace plimsoll
