// Turns each CapacityBuffer into a shape and a count, from tables alone.
//
// The stores of informers/batch_kinds.h fill all of the sources but `readings`, which informers/batch_samples.h makes.
#pragma once

#include "scaling/model/buffer.h"
#include "scaling/settings.h"

namespace plimsoll {

struct BufferSize {
  enum class State {
    Sized,
    Awaited,      // Something is still being read. It holds what it held before.
    NotReady,     // Its spec comes to nothing, or its status does not say what it comes to.
    NoTemplate,   // The template that its status names is missing, or of another generation.
    BadTemplate,  // That template cannot be read.
  };

  State state = State::NotReady;
  std::string why;  // Unless it is sized.
  int pods = 0;
  bool is_capped = false;  // At kMostPlaceholders.
  Symbol limiting_quota;   // The ResourceQuota that cut it, if one did.
  int before_quotas = 0;
  const PodSample* sample = nullptr;  // In the sources. Null unless it was sized from its spec.
};

// It has an entry for each buffer that is ours.
using BufferSizes = std::map<ObjectKey, BufferSize>;

// Goes by the specs if `resolves_buffers` is set, and by the statuses if not. With `holds_buffers` it also makes
// `tables.buffers` equal to those that have pods.
BufferSizes size_buffers(const BufferSources& sources, const BatchSettings& settings, BatchTables& tables);

}  // namespace plimsoll
