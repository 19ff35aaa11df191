// The file that `plimsoll snapshot` prints: one JSON object, with the API objects under "items".
//
// It holds what the provider reported, and not the provider's own objects, so it reads the same for every cloud.
#pragma once

#include "inspect/documents.h"
#include "inspect/snapshot.h"
#include "scaling/model/buffer.h"

namespace plimsoll {

// The snapshot must come from a LiveReader, and no plan have been made on it. The objects are listed anew, since the
// cache does not keep them. The text comes in pieces, perhaps on another thread.
Result<> write_snapshot(const Snapshot& snapshot, const BufferSources& buffers, const GroupOptions& defaults,
                        const kube::ListObjects& list, const std::function<void(std::string_view)>& write);

// Makes an empty snapshot under the settings that the file holds, and says which defaults the groups then have.
using MakeSnapshot = std::function<Result<std::unique_ptr<Snapshot>>(const PublishedSettings&, GroupOptions& defaults)>;
Result<std::unique_ptr<Snapshot>> read_snapshot(const InputFile& file, const MakeSnapshot& make);

}  // namespace plimsoll
