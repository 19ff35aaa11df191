#include "scaling/batch/buffer_sizes.h"

#include <algorithm>

namespace plimsoll {
namespace {

using AmountsByName = std::map<Symbol, int64_t>;

// Absent if the two have no resource in common.
std::optional<int64_t> copies_within(const AmountsByName& limits, const Resources& requests) {
  std::optional<int64_t> copies;
  for (const auto& [name, limit] : limits) {
    const int64_t each = name == kPodSlots ? 0 : requests.get(name);
    if (each > 0) copies = std::min(copies.value_or(INT64_MAX), std::max<int64_t>(limit, 0) / each);
  }
  return copies;
}

Result<int64_t> count_buffer_pods(const CapacityBuffer& buffer, const PodShape& shape, int target_replicas) {
  std::optional<int64_t> count = buffer.replicas;
  if (buffer.percentage && buffer.target)
    count = std::max(count.value_or(0), ((int64_t{*buffer.percentage} * target_replicas) + 99) / 100);
  if (buffer.limits) {
    const std::optional<int64_t> allowed = copies_within(*buffer.limits, shape.requests);
    if (!allowed) return invalid("its pod requests none of the resources in spec.limits; limit one that it requests");
    return std::min(count.value_or(INT64_MAX), *allowed);
  }
  if (!count) return invalid("it has no size; set spec.replicas or spec.limits, or spec.percentage of a scalableRef");
  return *count;
}

Result<const PodSample*> sample_of_buffer(const ObjectKey& key, const CapacityBuffer& buffer,
                                          const BufferSources& sources) {
  if (!buffer.unreadable.empty()) return invalid("it cannot be read: {}", buffer.unreadable);
  if (const BufferReading* reading = sources.readings.find(key)) {
    if (!reading->problem.empty()) return invalid("{}", reading->problem);
    return &reading->sample;
  }
  if (buffer.target) return invalid("{} was not found in namespace {}", buffer.target->str(), key.ns);
  if (buffer.pod_template.empty()) return invalid("it names no pod; set spec.podTemplateRef or spec.scalableRef");
  const TemplateSample* found = sources.templates.find({key.ns, buffer.pod_template});
  if (found == nullptr) return invalid("PodTemplate {} was not found in namespace {}", buffer.pod_template, key.ns);
  return &found->sample;
}

BufferSize size_from_spec(const ObjectKey& key, const CapacityBuffer& buffer, const BufferSources& sources) {
  const BufferReading* reading = sources.readings.find(key);
  if (reading != nullptr && reading->is_awaited) {
    return {.state = BufferSize::State::Awaited,
            .why = reading->problem.empty() ? "it is being read" : reading->problem};
  }
  const Result<const PodSample*> sample = sample_of_buffer(key, buffer, sources);
  if (!sample) return {.why = sample.error().message};
  const PodShape& shape = (*sample)->shape;
  if (!shape.unreadable.empty()) return {.why = fmt::format("its pod cannot be read: {}", shape.unreadable)};
  const Result<int64_t> count = count_buffer_pods(buffer, shape, reading != nullptr ? reading->target_replicas : 0);
  if (!count) return {.why = count.error().message};
  const auto pods = static_cast<int>(std::min<int64_t>(*count, kMostPlaceholders));
  return {.state = BufferSize::State::Sized,
          .pods = pods,
          .is_capped = pods < *count,
          .before_quotas = pods,
          .sample = *sample};
}

BufferSize size_from_status(const CapacityBuffer::Stated& stated, const StoredTemplate* stored) {
  using enum BufferSize::State;
  if (!stated.is_ready)
    return {.why = "its status gives no template and count; run one process with --capacity-buffer-controller-enabled"};
  if (stored == nullptr) return {NoTemplate, fmt::format("PodTemplate {} was not found", stated.pod_template)};
  if (stored->generation != stated.template_generation) {
    return {NoTemplate, fmt::format("PodTemplate {} has generation {}, and the status names {}", stated.pod_template,
                                    stored->generation, stated.template_generation)};
  }
  if (!stored->shape.unreadable.empty()) {
    return {BadTemplate,
            fmt::format("PodTemplate {} cannot be read: {}", stated.pod_template, stored->shape.unreadable)};
  }
  const auto pods = static_cast<int>(std::clamp<int64_t>(stated.replicas, 0, kMostPlaceholders));
  return {.state = Sized, .pods = pods, .is_capped = pods < stated.replicas, .before_quotas = pods};
}

// `left` has the quotas that older buffers have drawn on.
void draw_on_quotas(const Symbol& ns, const Table<NamespaceQuota>& quotas, std::map<ObjectKey, AmountsByName>& left,
                    BufferSize& size) {
  const Resources& requests = size.sample->shape.requests;
  std::vector<AmountsByName*> covering;
  quotas.for_namespace(ns, [&](const Symbol& name, const NamespaceQuota& quota) {
    if (!quota.scopes.matches(size.sample->scopes)) return;
    covering.push_back(&left.try_emplace({ns, name}, quota.requests).first->second);
    const int64_t allowed = copies_within(*covering.back(), requests).value_or(size.pods);
    if (allowed >= size.pods) return;
    size.pods = static_cast<int>(allowed);
    size.limiting_quota = name;
  });
  for (AmountsByName* amounts : covering) {
    for (auto& [name, amount] : *amounts) amount -= requests.get(name) * size.pods;
  }
}

// A buffer's pods are nobody's, and wait for nothing.
BufferedPods buffered_pods(const CapacityBuffer& buffer, PodShape shape, int pods) {
  shape.controller = {};
  shape.gang = {};
  shape.consumes = {};
  shape.scale_up_delay = {};
  shape.is_gated = shape.is_daemon = shape.is_mirror = false;
  shape.evictable = Evictable::Yes;
  return {buffer.uid, buffer.created, std::move(shape), pods};
}

void hold_buffer(const ObjectKey& key, const CapacityBuffer& buffer, const BufferSize& size, BatchTables& tables) {
  const StoredTemplate* stored = tables.templates.find({key.ns, buffer.stated.pod_template});
  int pods = size.pods;
  if (size.state == BufferSize::State::Awaited) {
    if (const BufferedPods* held = tables.buffers.find(key); held != nullptr && held->uid == buffer.uid) return;
    pods = size_from_status(buffer.stated, stored).pods;  // What the leader before this one held.
  }
  if (pods == 0) {
    tables.buffers.erase(key);
  } else if (size.sample != nullptr) {
    tables.buffers.put(key, buffered_pods(buffer, size.sample->shape, pods));
  } else if (stored != nullptr) {
    tables.buffers.put(key, buffered_pods(buffer, stored->shape, pods));
  }
}

}  // namespace

BufferSizes size_buffers(const BufferSources& sources, const BatchSettings& settings, BatchTables& tables) {
  std::vector<const std::pair<const ObjectKey, CapacityBuffer>*> oldest_first;
  for (const auto& row : sources.specs) {
    if (row.second.is_active) oldest_first.push_back(&row);
  }
  std::ranges::stable_sort(oldest_first, {}, [](const auto* row) { return row->second.created; });

  BufferSizes sizes;
  std::map<ObjectKey, AmountsByName> left;
  for (const auto* row : oldest_first) {
    const auto& [key, buffer] = *row;
    BufferSize& size = sizes[key];
    size = settings.resolves_buffers
               ? size_from_spec(key, buffer, sources)
               : size_from_status(buffer.stated, tables.templates.find({key.ns, buffer.stated.pod_template}));
    if (size.sample != nullptr) draw_on_quotas(key.ns, sources.quotas, left, size);
    if (settings.holds_buffers) hold_buffer(key, buffer, size, tables);
  }
  const auto is_ours = [&](std::string_view ns, std::string_view name) { return sizes.contains({ns, name}); };
  for (const ObjectKey& key : tables.buffers.unlisted(is_ours)) tables.buffers.erase(key);
  return sizes;
}

}  // namespace plimsoll
