"""The deliberate faults. Each replaces one piece of text that occurs once in its file."""

from typing import NamedTuple


class Mutation(NamedTuple):
    name: str
    file: str
    old: str
    new: str


def _skip(rule: str, call: str) -> Mutation:
    return Mutation(f"no {rule}", "scaling/fit/fitter.cpp", f"= {call})", "= std::optional<Rejection>())")


_RESOURCES = "scaling/fit/node_resources.h"
_SPREAD = "scaling/fit/topology_spread.cpp"
_AFFINITY = "scaling/fit/pod_affinity.cpp"
_BINDING = "scaling/fit/volume_binding.cpp"
_ALLOCATOR = "scaling/devices/allocator.cpp"
_REQUESTS = "informers/pod_requests.cpp"

# The differential test must notice these.
RULES = [
    _skip("NodeUnschedulable", "check_cordon(shape_, info.node)"),
    _skip("TaintToleration", "check_taints(shape_, info.node)"),
    _skip("NodeAffinity", "check_node_affinity(shape_, info.node)"),
    _skip("NodePorts", "check_ports(shape_, info)"),
    _skip("VolumeRestrictions", "volume_restrictions_.check(info)"),
    _skip("NodeVolumeLimits", "volume_limits_.check(info)"),
    _skip("VolumeBinding", "volume_binding_.check(info)"),
    _skip("VolumeZone", "volume_zone_.check(info.node)"),
    _skip("PodTopologySpread", "spread_.check(info.node)"),
    _skip("DynamicResources", "devices_.check(info)"),
    Mutation("no pod count", _RESOURCES, "used.pods() >= total.pods()", "false"),
    Mutation("no CPU", _RESOURCES, "wanted.cpu() > 0", "false"),
    Mutation("no memory", _RESOURCES, "wanted.memory() > 0", "false"),
    Mutation("no other resources", _RESOURCES, "amount > offered - used.get(resource)", "false"),
    Mutation("no sidecars before init containers", _REQUESTS, "while_it_runs = sidecars", "while_it_runs"),
    Mutation("no overhead", _REQUESTS, "add(total, overhead_);", ""),
    Mutation("no pod-level requests", _REQUESTS, "if (!pod_resources_) return {};", "return {};"),
    Mutation("no in-place resize", _REQUESTS, "raise(container->requests, *amounts);", ""),
    Mutation("no pod affinity", _AFFINITY, "= check_affinity(node))", "= std::optional<Rejection>())"),
    Mutation("no first pod of an affine set", _AFFINITY, "!is_first &&", ""),
    Mutation("no anti-affinity", _AFFINITY, "is_occupied(node, *term.topology_key, *term.pods, term.spared)", "false"),
    Mutation("no symmetry", _AFFINITY, "repulsions_ = topology_.repelling(shape_);", ""),
    Mutation("no namespace selectors", "scaling/state/topology.cpp", "if (!query.namespace_selector)", "if (true)"),
    Mutation("no minDomains", _SPREAD, "constraint.spec->min_domains", "1"),
    Mutation("no nodeAffinityPolicy", _SPREAD, "if (constraint.honours_node_affinity)", "if (false)"),
    Mutation("no nodeTaintsPolicy", _SPREAD, "if (constraint.honours_taints)", "if (false)"),
    Mutation("spread counts terminating pods", _SPREAD, ".counts_terminating = false", ".counts_terminating = true"),
    Mutation("no bound volume affinity", _BINDING, "!matches(bound.volume->nodes, node.labels, nullptr)", "false"),
    Mutation("no allowedTopologies", _BINDING, "!matches(storage_class.nodes, node.labels, nullptr)", "false"),
    Mutation("no storage capacity", _BINDING, "!driver->publishes_capacity", "true"),
    Mutation("no ReadWriteOncePod", "scaling/fit/volume_restrictions.cpp", '"ReadWriteOncePod";', '"None";'),
    Mutation(
        "no unused attachments", "scaling/fit/volume_limits.cpp", "volume != nullptr && !volume", "false && !volume"
    ),
    Mutation("no counters", _ALLOCATOR, "used <= *limit", "true"),
    Mutation("no matchAttribute", _ALLOCATOR, "own->has_value_of(*other) == constraint.wants_distinct", "false"),
    Mutation("a selector that fails is false", "scaling/cel/expression.cpp", 'invalid("{}", value.text)', "false"),
]

_WRITER = "cloud/clusterapi/writer.cpp"
_GRPC_WRITER = "cloud/grpc/writer.cpp"
_MANAGEMENT = "cloud/clusterapi/management.cpp"

# The simulation must notice these.
SAFEGUARDS = [
    Mutation("unconditional scale writes", _MANAGEMENT, '{{"resourceVersion", scalable.resource_version.text}}', ""),
    Mutation(
        "a decrement is resent blindly",
        _WRITER,
        "if (is_surplus(fresh.roster, *machine)) co_return Result<>();",
        "co_return co_await management_.write_size(*fresh.roster.scalable, fresh.roster.size() - 1);",
    ),
    Mutation("a second decrement", _WRITER, "if (machine->mark && fresh.roster.is_past(*machine->mark))", "if (false)"),
    Mutation("no UID precondition", "controller/eviction.cpp", '{{"uid", pod.uid}}', "{}"),
    Mutation("a mark is not checked", _MANAGEMENT, "if (stored->goes_first && stored->mark == mark)", "if (true)"),
    Mutation(
        "a landed removal is undone",
        _WRITER,
        "co_return Going;",
        "co_await management_.unmark(*machine); co_return Staying;",
    ),
    Mutation("no wait for a write in doubt", _WRITER, "asked < decrement.in_flight_until", "false"),
    Mutation(
        "a mark is lifted early",
        _WRITER,
        "passed_over ? Result<>() :",
        "fresh.roster.is_past(*machine->mark) ? Result<>() :",
    ),
    Mutation("a pool may ignore the mark", _WRITER, "fresh.roster.has_passed_over(*machine)", "false"),
    Mutation(
        "no fresh read of a node's pods",
        "controller/drain.cpp",
        "for (const Pod& pod : *pods) {",
        "for (const Pod& pod : *pods) { if (!removal_.pod_uids.contains(pod.uid)) continue;",
    ),
    Mutation("no wait after the taint", "controller/drain.cpp", "settings_.delay_after_taint", "0s"),
    Mutation("every cordon is lifted", "controller/node_marks.cpp", "if (ours || upstreams)", "if (true)"),
    Mutation(
        "leftovers stay",
        "controller/autoscaler.cpp",
        "plan.leftovers) remover_.settle(leftover);",
        "plan.leftovers) (void)leftover;",
    ),
    Mutation("a third machine for a pod that never lands", "scaling/up/landing.cpp", "kTries = 2", "kTries = 3"),
    Mutation("no partition gate", "scaling/groups/group_states.cpp", "= !overall.is_good(settings)", "= false"),
    Mutation("only a pass sees a pause", "controller/remover.cpp", "if (hold && (", "if (false && ("),
    Mutation("no wait for a replacement", "controller/drain.cpp", "if (!*replaced) {", "if (false) {"),
    Mutation("detached pods stay", "controller/autoscaler.cpp", "pod_restorer_.start(plan.stranded_pods);", ""),
    Mutation("no limit on evictions", "scaling/down/eviction_limit.cpp", "cost == 0 || cost <= left_", "true"),
    Mutation(
        "a gRPC write is not noted first", _GRPC_WRITER, "outcome = co_await wiring_.log.save(flight_);", "outcome;"
    ),
    Mutation("a gRPC write does not wait", _GRPC_WRITER, "return polled::is_open(write) ||", "return"),
    Mutation("a standby does not wait", "controller/election.cpp", "now() < changed_ + duration", "now() < changed_"),
]
