// What the size of a CapacityBuffer is worked out from.
#pragma once

#include "scaling/model/batch.h"
#include "scaling/model/namespace_quota.h"

namespace plimsoll {

constexpr std::string_view kActiveCapacity = "buffer.x-k8s.io/active-capacity";

// The pod that a buffer holds copies of.
struct PodSample {
  PodShape shape;
  Labels scopes;     // The scopes of ResourceQuotas that it is in. Only PriorityClass has a value.
  std::string text;  // A pod template in JSON, spelt so that equal templates have equal texts.

  bool operator==(const PodSample&) const = default;
};

struct ScalableRef {
  Symbol group;  // Empty for the core group.
  Symbol kind;
  Symbol name;

  std::string str() const { return fmt::format("{} {}", kind, name); }
  bool operator==(const ScalableRef&) const = default;
};

struct CapacityBuffer {
  // What its status says, which may be the work of another process.
  struct Stated {
    bool is_ready = false;
    Symbol pod_template;
    int64_t template_generation = 0;
    int64_t replicas = 0;

    bool operator==(const Stated&) const = default;
  };

  std::string uid;
  Time created;
  bool is_active = true;  // Any other strategy is someone else's.
  Symbol pod_template;
  std::optional<ScalableRef> target;
  std::optional<int> replicas;
  std::optional<int> percentage;
  std::optional<std::map<Symbol, int64_t>> limits;  // In the scheduler's units.
  Stated stated;
  std::string unreadable;  // What is wrong with it, if it could not be decoded.

  bool operator==(const CapacityBuffer&) const = default;
};

// What no watch tells of a buffer: its target, or its template after admission.
struct BufferReading {
  bool is_awaited = false;  // There is no answer yet, so the buffer stays as it was.
  std::string problem;
  PodSample sample;
  int target_replicas = 0;

  bool operator==(const BufferReading&) const = default;
};

// A core PodTemplate, whole.
struct TemplateSample {
  PodSample sample;
  std::string resource_version;
  Symbol owning_buffer;
  std::string owner_uid;

  bool operator==(const TemplateSample&) const = default;
};

struct BufferSources {
  Table<CapacityBuffer> specs;
  Table<TemplateSample> templates;
  Table<NamespaceQuota> quotas;
  // By buffer. One with a target needs an entry. One with a template and no entry takes the template as it is.
  Table<BufferReading> readings;
};

}  // namespace plimsoll
