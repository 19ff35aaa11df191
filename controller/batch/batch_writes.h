// The writes of the batch features: a status, and the stored template of a buffer. Each is conditional on the version
// that the pass saw.
#pragma once

#include "controller/batch/paced_writer.h"
#include "controller/batch/status_edits.h"

namespace plimsoll {

// Absent if the status says all that already. With `unless_template`, the write is made only if the server does not
// have that PodTemplate. The kind and the client must outlive it.
std::optional<WantedWrite> status_write(kube::Client& client, const BatchKind& kind, const ObjectKey& key,
                                        StatusEdit edit, Symbol unless_template = {});

// Makes the template, or replaces the one that is `stored`.
WantedWrite template_write(kube::Client& client, const BatchKind& buffers, const ObjectKey& buffer,
                           const std::string& buffer_uid, const PodSample& sample, const TemplateSample* stored);

}  // namespace plimsoll
