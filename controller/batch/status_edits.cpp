#include "controller/batch/status_edits.h"

#include <algorithm>

#include "informers/batch_decoders.h"
#include "support/text.h"

namespace plimsoll {
namespace {

constexpr std::string_view kAwaitingNodes = "AwaitingNodes";
constexpr size_t kMaxConditionBytes = 4096;

// Returns whether it changed.
bool set_condition(Json& status, const StatusEdit::Condition& wanted, int64_t generation, Time now) {
  const std::string_view value = wanted.is_true ? "True" : "False";
  const std::string message = shorten(wanted.message, kMaxConditionBytes);
  Json::Array& conditions = status.edit("conditions").edit_items();
  const auto found = std::ranges::find(conditions, wanted.type, [](const Json& each) { return each["type"].text(); });
  Json& condition = found != conditions.end() ? *found : conditions.emplace_back(Json::object({{"type", wanted.type}}));
  if (condition["status"].text() != value) {
    condition.edit("lastTransitionTime") = format_time(now);
  } else if (condition["reason"].text() == wanted.reason && condition["message"].text() == message &&
             condition["observedGeneration"].integer() == generation) {
    return false;
  }
  condition.edit("status") = value;
  condition.edit("reason") = wanted.reason;
  condition.edit("message") = message;
  condition.edit("observedGeneration") = generation;
  return true;
}

StatusEdit accept_with(StatusEdit::Condition condition, const Json& status) {
  StatusEdit edit{
      fmt::format("{} is {} ({}): {}", condition.type, condition.is_true, condition.reason, condition.message)};
  const Json* accepted = find_condition(status, "Accepted");
  if (accepted == nullptr || (*accepted)["status"].text() != "True")
    edit.conditions.push_back({"Accepted", true, "Accepted", "the autoscaler has taken up the request"});
  edit.conditions.push_back(std::move(condition));
  return edit;
}

std::string describe_size(const BufferSize& size) {
  std::string text = fmt::format("{} pod{}", size.pods, size.pods == 1 ? "" : "s");
  if (!size.limiting_quota.empty()) {
    return fmt::format("{} of {}, which is all that ResourceQuota {} leaves", text, size.before_quotas,
                       size.limiting_quota);
  }
  return size.is_capped ? text + ", which is the most that a buffer may have" : text;
}

StatusEdit::Condition provisioning_condition(const BufferSize& size) {
  using enum BufferSize::State;
  if (size.state == NoTemplate) return {"Provisioning", false, "FailedToGetPodTemplate", size.why};
  if (size.state == BadTemplate) return {"Provisioning", false, "FailedToMakeFakePods", size.why};
  if (size.state != Sized) return {"Provisioning", false, "NotReadyForProvisioning", size.why};
  if (size.pods == 0) return {"Provisioning", false, "BufferIsEmpty", "it comes to " + describe_size(size)};
  return {"Provisioning", true, "FakePodsInjected", "room is planned for " + describe_size(size)};
}

void add_resolution(StatusEdit& edit, const BufferSize& size, const Result<StoredPod>& stored, bool is_held_here) {
  const bool is_sized = size.state == BufferSize::State::Sized;
  const bool is_stored = is_sized && stored;
  if (is_sized && !stored) edit.summary += "; its pod is not stored: " + stored.error().message;
  // The process that holds the room needs no stored template, but any other does.
  const bool is_ready = is_stored || (is_sized && is_held_here);
  edit.conditions.push_back(
      {"ReadyForProvisioning", is_ready, is_ready ? "AttributesSetSuccessfully" : "error", edit.summary});
  const bool is_limited = !size.limiting_quota.empty();
  edit.conditions.push_back({"LimitedByQuotas", is_limited, "ResourceQuotasAllocated",
                             is_limited ? describe_size(size) : "no ResourceQuota cuts it"});
  edit.fields = {{"podTemplateRef", is_stored ? Json::object({{"name", stored->name.view()}}) : Json()},
                 {"podTemplateGeneration", is_stored ? Json(stored->generation) : Json()},
                 {"replicas", is_sized ? Json(size.pods) : Json()},
                 {"provisioningStrategy", kActiveCapacity}};
}

// Exact, unlike the amounts that are written for people.
std::string exact_quantity(const Symbol& name, int64_t amount) {
  if (name == kCpu) return format_amount(kCpu, amount);
  const bool in_bytes = name == kMemory || name == kEphemeralStorage || name.view().starts_with("hugepages-");
  const char* suffix = "";
  for (const char* larger : {"Ki", "Mi", "Gi", "Ti"}) {
    if (!in_bytes || amount == 0 || amount % 1024 != 0) break;
    amount /= 1024;
    suffix = larger;
  }
  return fmt::format("{}{}", amount, suffix);
}

}  // namespace

std::optional<Json> StatusEdit::applied_to(const Json& status, int64_t generation, Time now) const {
  Json edited = status;
  bool changed = false;
  for (const Condition& condition : conditions) changed = set_condition(edited, condition, generation, now) || changed;
  for (const auto& [name, value] : fields) {
    if (status[name].dump() == value.dump()) continue;
    changed = true;
    if (value.is_null()) {
      edited.erase(name);
    } else {
      edited.edit(name) = value;
    }
  }
  return changed ? std::optional(std::move(edited)) : std::nullopt;
}

StatusEdit edit_for_request(const RequestVerdict& verdict, const ProvisioningRequest& request, const Json& status) {
  using enum RequestVerdict::State;
  const auto set = [&](std::string_view type, bool is_true, std::string_view reason) {
    return accept_with({type, is_true, reason, verdict.why.str()}, status);
  };
  switch (verdict.state) {
    case Found: {
      const Json* before = find_condition(status, "Provisioned");
      const bool was_bought = request.class_name == kAtomicScaleUpClass && before != nullptr &&
                              (*before)["reason"].text() == kAwaitingNodes;
      return set("Provisioned", true, was_bought ? "CapacityIsProvisioned" : "CapacityIsFound");
    }
    case AwaitingNodes:
      return set("Provisioned", false, kAwaitingNodes);
    case NoCapacity:
      return set("Provisioned", false, "CapacityIsNotFound");
    case Refused:
      return set("Failed", true, "CapacityIsNotFound");
    case TemplateMissing:
      return set("Failed", true, request.provisioned ? "FailedToBookCapacity" : "FailedToCreatePods");
    case Expired:
      return set("Failed", true, "Expired");
    case BookingConsumed:
      return set("BookingExpired", true, "CapacityBookingConsumed");
    case BookingExpired:
      return set("BookingExpired", true, "CapacityReservationTimeExpired");
    case Booked:
      break;
  }
  return {};
}

StatusEdit edit_for_unread_templates(const ProvisioningRequest& request, const Json& status) {
  if (request.provisioned) return {};
  return accept_with({"Provisioned", false, "FailedToCheckCapacity",
                      "the autoscaler cannot read PodTemplates; its role needs get, list and watch on podtemplates"},
                     status);
}

Symbol stored_template_name(const Symbol& buffer) {
  constexpr size_t kLongestStem = 224;  // A name has at most 253 characters.
  std::string stem = buffer.str();
  if (stem.size() > kLongestStem) {
    stem.resize(stem.find_last_not_of(".-", kLongestStem - 18) + 1);
    stem += fmt::format("-{:016x}", stable_hash(buffer.view()));
  }
  return fmt::format("capacitybuffer-{}-pod-template", stem);
}

StatusEdit edit_for_buffer(const BufferSize& size, const Result<StoredPod>& stored, const BatchSettings& settings) {
  StatusEdit edit{size.state == BufferSize::State::Sized ? describe_size(size) : size.why};
  if (size.state == BufferSize::State::Awaited) {
    edit.conditions.push_back({"ReadyForProvisioning", false, "error", size.why});
    return edit;
  }
  if (settings.resolves_buffers) add_resolution(edit, size, stored, settings.holds_buffers);
  if (settings.holds_buffers) edit.conditions.push_back(provisioning_condition(size));
  return edit;
}

StatusEdit edit_for_quota(const QuotaUse* use, const StatusCopy& copy) {
  constexpr std::string_view kValid = "cluster-autoscaler.kubernetes.io/valid";
  if (!copy.fault.empty()) {
    return {"it binds nothing: " + copy.fault,
            {{kValid, false, "ValidationFailed", copy.fault},
             {"Reconciled", false, "ReconciliationFailed", "it is not valid, and binds nothing"}},
            {{"used", Json()}, {"observedGeneration", copy.generation}}};
  }
  if (use == nullptr) return {};
  Json used = Json::object();
  std::vector<std::string> parts;
  for (const auto& [name, amount] : use->used) {
    used.edit(name.view()) = exact_quantity(name, amount);
    parts.push_back(fmt::format("{} {}", name, format_amount(name, amount)));
  }
  return {"its nodes use " + join(parts, ", "),
          {{kValid, true, "ValidationSucceeded", "it is valid"},
           {"Reconciled", true, "ReconciliationSucceeded", "status.used counts the nodes that it selects"}},
          {{"used", Json::object({{"resources", used}})}, {"observedGeneration", copy.generation}}};
}

}  // namespace plimsoll
