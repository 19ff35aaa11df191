// Reads a group's bounds, options and scale-from-zero hints. An error names the annotation and its value.
#pragma once

#include "cloud/clusterapi/objects.h"

namespace plimsoll::clusterapi {

// `end` is "min" or "max".
std::string size_annotation(const Settings& settings, std::string_view end);

// A maximum of zero means that the object is not a group.
Result<Bounds> read_bounds(const Scalable& scalable, const Settings& settings);

// A value that cannot be read leaves the default, and adds to the warnings. A threshold above 1 is used, with one.
GroupOptions read_options(const Scalable& scalable, const Settings& settings, std::vector<std::string>& warnings);

std::optional<double> read_price(const Scalable& scalable, std::vector<std::string>& warnings);

// Annotations win over the template, which may be null. Malformed list entries are skipped and add to the warnings.
Result<Hints> read_hints(const Scalable& scalable, const MachineTemplate* machine_template, const Settings& settings,
                         std::vector<std::string>& warnings);

// Changes whenever the object itself would lead to different nodes.
uint64_t spec_version(const Scalable& scalable);

}  // namespace plimsoll::clusterapi
