#include "inspect/snapshot_file/group_codec.h"

#include "controller/stored_fields.h"

namespace plimsoll {
namespace stored {

template <>
struct Fields<Instance> {
  static void each(Instance& instance, auto&& field) {
    field("id", instance.id);
    field("providerID", instance.provider_id);
    field("node", instance.node_name);
    field("created", instance.created);
    field("firstSeen", instance.first_seen);
    field("holdsPlaceSince", instance.holds_place_since);
    field("status", instance.status);
    field("failure", instance.failure);
    field("outdated", instance.outdated);
    field("marked", instance.marked);
    field("pinned", instance.pinned);
    field("nodeIsCertain", instance.node_is_certain);
    field("nodeDeleted", instance.node_deleted);
    field("doubt", instance.doubt);
  }
};

template <>
struct Fields<Origins> {
  static void each(Origins& origins, auto&& field) {
    field("resources", origins.resources);
    field("labels", origins.labels);
    field("taints", origins.taints);
    field("devices", origins.devices);
    field("others", origins.others);
  }
};

template <>
struct Fields<Hints> {
  static void each(Hints& hints, auto&& field) {
    field("capacity", hints.capacity);
    field("reserved", hints.reserved);
    field("labels", hints.labels);
    field("defaultLabels", hints.default_labels);
    field("taints", hints.taints);
    field("defaultTaints", hints.default_taints);
    field("zones", hints.zones);
    field("attachLimits", hints.attach_limits);
    field("devices", hints.devices);
    field("origins", hints.origins);
  }
};

template <>
struct Fields<GroupOptions> {
  static void each(GroupOptions& options, auto&& field) {
    field("utilizationThreshold", options.utilization_threshold);
    field("gpuUtilizationThreshold", options.gpu_utilization_threshold);
    field("unneededTime", options.unneeded_time);
    field("unreadyTime", options.unready_time);
    field("provisionTime", options.provision_time);
    field("startupTime", options.startup_time);
    field("ignoreDaemonUtilization", options.ignore_daemon_utilization);
  }
};

template <>
struct Fields<Group> {
  static void each(Group& group, auto&& field) {
    field("id", group.id);
    field("min", group.min_size);
    field("max", group.max_size);
    field("target", group.target);
    field("instances", group.instances);
    field("hints", group.hints);
    field("hintsProblem", group.hints_problem);
    field("specVersion", group.spec_version);
    field("hintsVersion", group.hints_version);
    field("setAside", group.set_aside);
    field("rollingOut", group.rolling_out);
    field("price", group.price);
    field("scheduleFault", group.schedules.fault);
    field("clockLead", group.clock_lead);
    field("listingMayLag", group.listing_may_lag);
    field("keepsTarget", group.keeps_target);
    field("otherScaler", group.other_scaler);
    field("cannotShrink", group.cannot_shrink);
    field("shrinkStop", group.shrink_stop);
    field("shrinkResumed", group.shrink_resumed);
  }
};

}  // namespace stored

Json encode_group(const Group& group, const GroupOptions& defaults) {
  Json json = stored::Codec::write(group);
  json.edit("options") = stored::Codec::write_changes(group.options, defaults);
  if (!group.schedules.no_scale_down.empty()) json.edit("noScaleDown") = group.schedules.no_scale_down.str();
  if (!group.schedules.min_size.empty()) json.edit("minSizeSchedule") = group.schedules.min_size.str();
  return json;
}

Group decode_group(const Json& json, const GroupOptions& defaults) {
  auto group = stored::Codec::get<Group>(json);
  group.options = defaults;
  stored::Codec::read(json["options"], group.options);
  const auto read_schedule = [&](std::string_view key, Schedule& schedule, Schedule::Form form) {
    const Result<Schedule> parsed = Schedule::parse(json[key].text(), form);
    schedule = parsed.value_or(Schedule());
    if (!parsed) group.schedules.fault = fmt::format("its {} in the snapshot: {}", key, parsed.error().message);
  };
  read_schedule("noScaleDown", group.schedules.no_scale_down, Schedule::Form::Plain);
  read_schedule("minSizeSchedule", group.schedules.min_size, Schedule::Form::WithSizes);
  group.set_aside_if_absurd();
  return group;
}

}  // namespace plimsoll
