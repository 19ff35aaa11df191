#include "scaling/batch/requests.h"

#include <algorithm>

namespace plimsoll {
namespace {

constexpr Duration kBookingTime = 10min;
constexpr Duration kRequestLifetime = 7 * 24h;

using RequestState = RequestVerdict::State;

bool is_our_request(const ProvisioningRequest& request, const BatchSettings& settings) {
  const Symbol& instance = settings.processor_instance;
  if (request.class_name == kAtomicScaleUpClass) return instance.empty();
  if (request.class_name == kCheckCapacityClass) return request.processor_instance == instance;
  // An older way to name the instance.
  return !instance.empty() && request.class_name.view() == fmt::format("{}{}", instance, kCheckCapacityClass);
}

template <typename T>
std::vector<std::pair<ObjectKey, const T*>> oldest_first(const Table<T>& table) {
  std::vector<std::pair<ObjectKey, const T*>> rows;
  for (const auto& [key, value] : table) rows.emplace_back(key, &value);
  std::ranges::stable_sort(rows, {}, [](const auto& row) { return row.second->created; });
  return rows;
}

class RequestReader {
 public:
  RequestReader(const Pass& pass, const Record& record, DemandList& demand)
      : pass_(pass), record_(record), demand_(demand) {}

  void add(const ObjectKey& key, const ProvisioningRequest& request) {
    RequestVerdict verdict{{HolderRef::Kind::Request, key, request.uid}};
    std::vector<const PodShape*> shapes;
    for (const auto& [name, count] : request.pod_sets) {
      verdict.pods += std::clamp<int64_t>(count, 0, INT32_MAX);
      const StoredTemplate* stored = pass_.cluster.batch.templates.find({key.ns, name});
      shapes.push_back(stored != nullptr ? &stored->shape : nullptr);
      if (stored == nullptr) verdict.missing_template = name;
    }
    std::vector<int64_t> counts;
    counts.reserve(request.pod_sets.size());
    for (const auto& set : request.pod_sets) counts.push_back(std::max<int64_t>(set.count, 0));
    if (is_settled(request, verdict) || (request.provisioned && is_consumed(key, shapes, counts, verdict))) {
      demand_.verdicts.push_back(std::move(verdict));
      return;
    }
    DemandItem& item = demand_.items.emplace_back(DemandItem{.origin = Origin::Request,
                                                             .all_or_nothing = !request.provisioned,
                                                             .holder = verdict.request,
                                                             .is_final = request.no_retry && !may_buy(request)});
    item.buys_from = !request.provisioned && may_buy(request) ? next_order(request) : kNever;
    for (size_t i = 0; i < shapes.size(); ++i)
      demand_.placeholders.make(verdict.request, request.created, *shapes[i], counts[i], item.pods);
  }

 private:
  static bool may_buy(const ProvisioningRequest& request) { return request.class_name == kAtomicScaleUpClass; }

  // Fills in the verdict, if so.
  bool is_settled(const ProvisioningRequest& request, RequestVerdict& verdict) const {
    const auto settle = [&](RequestState state, Sentence why) {
      verdict.state = state;
      verdict.why = std::move(why);
      return true;
    };
    if (request.provisioned && pass_.deadline.passed(*request.provisioned + kBookingTime))
      return settle(RequestState::BookingExpired, "its room has been booked for 10 minutes");
    if (!request.provisioned && pass_.deadline.passed(request.created + kRequestLifetime))
      return settle(RequestState::Expired, "it was not provisioned within 7 days");
    if (!verdict.missing_template.empty())
      return settle(RequestState::TemplateMissing, {"its PodTemplate {} does not exist", verdict.missing_template});
    if (verdict.pods <= std::min<int64_t>(kMostPlaceholders, demand_.placeholders.left())) return false;
    RequestState state = request.no_retry && !may_buy(request) ? RequestState::Refused : RequestState::NoCapacity;
    if (request.provisioned) state = RequestState::Booked;
    if (verdict.pods > kMostPlaceholders) {
      return settle(state, {"it asks for {} pods, and the limit for one request is {}; split it", verdict.pods,
                            kMostPlaceholders});
    }
    return settle(state, {"older requests use up the limit of {} pods in all", Placeholders::kMost});
  }

  // Takes the consumers that have been placed off the counts. Fills in the verdict if none is left.
  bool is_consumed(const ObjectKey& key, std::span<const PodShape* const> shapes, std::vector<int64_t>& counts,
                   RequestVerdict& verdict) {
    for (const PodShape* consumer : consumers_of(key)) {
      // Admission may have added to it, and then it is taken for one of the first set that has any left.
      size_t set = counts.size();
      for (size_t i = counts.size(); i-- > 0;) {
        const bool is_alike = shapes[i]->requests == consumer->requests;
        if (counts[i] > 0 && (is_alike || set == counts.size() || shapes[set]->requests != consumer->requests)) set = i;
      }
      if (set < counts.size()) --counts[set];
    }
    if (std::ranges::any_of(counts, [](int64_t count) { return count > 0; })) return false;
    verdict.state = RequestState::BookingConsumed;
    verdict.why = "as many pods have been placed as it asked for";
    return true;
  }

  const std::vector<const PodShape*>& consumers_of(const ObjectKey& key) {
    if (!std::exchange(has_read_consumers_, true)) {
      pass_.cluster.for_each_pod([&](const Pod& pod) {
        const RequestMark* mark = pod.shape->consumes.get();
        if (mark != nullptr && !pod.node.empty() && !pod.terminating())
          consumers_[{pod.shape->ns, mark->name}].push_back(pod.shape.get());
      });
    }
    return consumers_[key];
  }

  Time next_order(const ProvisioningRequest& request) const {
    const auto found = record_.request_orders.find(request.uid);
    if (found == record_.request_orders.end()) return {};
    const BatchSettings& settings = pass_.settings.batch;
    return found->second.last +
           growing_pause(found->second.orders, 1, settings.request_back_off, settings.longest_request_back_off);
  }

  const Pass& pass_;
  const Record& record_;
  DemandList& demand_;
  bool has_read_consumers_ = false;
  std::map<ObjectKey, std::vector<const PodShape*>> consumers_;
};

void add_requests(const Pass& pass, Record& record, DemandList& demand) {
  auto requests = oldest_first(pass.cluster.batch.requests);
  std::erase_if(requests, [&](const auto& row) {
    return row.second->is_closed || !is_our_request(*row.second, pass.settings.batch);
  });
  std::erase_if(record.request_orders, [&](const auto& entry) {
    return std::ranges::none_of(requests, [&](const auto& row) { return row.second->uid == entry.first; });
  });
  std::ranges::stable_partition(requests, [](const auto& row) { return row.second->provisioned.has_value(); });
  RequestReader reader(pass, record, demand);
  for (const auto& [key, request] : requests) reader.add(key, *request);
}

void add_buffers(const Pass& pass, DemandList& demand) {
  for (const auto& [key, buffer] : oldest_first(pass.cluster.batch.buffers)) {
    const HolderRef holder{HolderRef::Kind::Buffer, key, buffer->uid};
    const int pods = std::min(buffer->pods, kMostPlaceholders);
    if (pass.cluster.is_expendable(buffer->shape)) {
      demand.buffers.push_back(
          {.buffer = holder, .unserved = pods, .why = "its priority is below --expendable-pods-priority-cutoff"});
    } else if (pods > demand.placeholders.left()) {
      demand.buffers.push_back(
          {.buffer = holder,
           .unserved = pods,
           .why = {"requests and older buffers use up the limit of {} pods in all", Placeholders::kMost}});
    } else if (pods > 0) {
      DemandItem& item = demand.items.emplace_back(DemandItem{.origin = Origin::Buffer, .holder = holder});
      demand.placeholders.make(holder, buffer->created, buffer->shape, pods, item.pods);
    } else {
      demand.buffers.push_back({.buffer = holder});
    }
  }
}

}  // namespace

void add_holders(const Pass& pass, Record& record, DemandList& demand) {
  if (pass.settings.batch.serves_requests) add_requests(pass, record, demand);
  if (pass.settings.batch.holds_buffers) add_buffers(pass, demand);
}

std::optional<Reason<NoScaleUpReason>> why_left_to_request(const Pod& pod, const Pass& pass) {
  const RequestMark* mark = pod.shape->consumes.get();
  if (mark == nullptr || !pass.settings.batch.serves_requests) return std::nullopt;
  const ProvisioningRequest* request = pass.cluster.batch.requests.find({pod.shape->ns, mark->name});
  if (request != nullptr && !request->is_closed)
    return {{NoScaleUpReason::ConsumesRequest, {"its room is a matter for ProvisioningRequest {}", mark->name}}};
  // Otherwise a pod that lost its node would wait for ever.
  const Symbol& class_name = mark->class_name.empty() && request != nullptr ? request->class_name : mark->class_name;
  if (class_name.empty() || class_name == kAtomicScaleUpClass) return std::nullopt;
  return {{NoScaleUpReason::ConsumesRequest,
           {"it consumes ProvisioningRequest {}, whose class {} buys no node here", mark->name, class_name}}};
}

}  // namespace plimsoll
