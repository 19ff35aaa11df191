// What the status of a request, a buffer or a quota should say. Plain functions of a plan's verdicts.
#pragma once

#include "informers/batch_kinds.h"
#include "scaling/batch/buffer_sizes.h"
#include "scaling/plan/batch_verdicts.h"

namespace plimsoll {

struct StatusEdit {
  struct Condition {
    std::string_view type;
    bool is_true = false;
    std::string_view reason;
    std::string message;
  };

  std::string summary;  // For the log.
  std::vector<Condition> conditions;
  Json::Object fields;  // Null removes one.

  // Absent if nothing would change. Whatever it does not name is kept, and so is the time of a condition that holds.
  std::optional<Json> applied_to(const Json& status, int64_t generation, Time now) const;
};

// For a missing template it is the failure, which is to be written only once the server has confirmed that.
StatusEdit edit_for_request(const RequestVerdict& verdict, const ProvisioningRequest& request, const Json& status);
// For a request that can be neither judged nor failed.
StatusEdit edit_for_unread_templates(const ProvisioningRequest& request, const Json& status);

// Where the pod of a buffer is stored for another process to read.
struct StoredPod {
  Symbol name;
  int64_t generation = 0;
};
Symbol stored_template_name(const Symbol& buffer);
// `stored` is read only for a buffer that was sized from its spec.
StatusEdit edit_for_buffer(const BufferSize& size, const Result<StoredPod>& stored, const BatchSettings& settings);

// The use is null if the plan has none for it.
StatusEdit edit_for_quota(const QuotaUse* use, const StatusCopy& copy);

}  // namespace plimsoll
