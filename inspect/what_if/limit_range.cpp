#include "inspect/what_if/limit_range.h"

#include "informers/common_fields.h"
#include "informers/pod_use.h"
#include "inspect/what_if/kinds.h"
#include "support/text.h"

namespace plimsoll {
namespace {

Resources amounts_in(const Json& map) {
  Resources amounts;
  if (map.is_object()) add_resources(amounts, kube::Value(map));
  return amounts;
}

void fill_containers(Json& spec, const char* side, const auto& defaults_for) {
  for (const char* list : {"containers", "initContainers"}) {
    for (Json& container : spec.edit(list).edit_items()) {
      for (const Json defaults = defaults_for(container); const auto& [name, amount] : defaults.members()) {
        if (container["resources"][side][name].is_null()) container.edit("resources").edit(side).edit(name) = amount;
      }
    }
  }
}

// An amount of zero stands for one that is not stated.
std::string why_out_of_bounds(const Json& bounds, const Resources& requests, const Resources& limits) {
  for (const auto& [name, least] : amounts_in(bounds["min"]).all()) {
    const int64_t lowest = limits.get(name) > 0 ? std::min(requests.get(name), limits.get(name)) : requests.get(name);
    if (lowest < least)
      return fmt::format("at least {} {}, not {}", format_amount(name, least), name, format_amount(name, lowest));
  }
  for (const auto& [name, most] : amounts_in(bounds["max"]).all()) {
    if (limits.get(name) == 0) return fmt::format("a limit on {}", name);
    if (const int64_t highest = std::max(requests.get(name), limits.get(name)); highest > most)
      return fmt::format("at most {} {}, not {}", format_amount(name, most), name, format_amount(name, highest));
  }
  for (const auto& [name, ratio] : bounds["maxLimitRequestRatio"].members()) {
    const auto request = static_cast<double>(requests.get(name));
    const auto limit = static_cast<double>(limits.get(name));
    if (request == 0 || limit == 0) return fmt::format("both a request and a limit for {}", name);
    if (limit * 1000 > request * static_cast<double>(read_quantity(kube::Value(ratio)).milli()))
      return fmt::format("a limit on {} of at most {} times the request", name, ratio.text());
  }
  return {};
}

}  // namespace

void check_limit_range(const kube::Value& range) {
  range.for_field("spec", 0, [](const kube::Value& spec) {
    spec.for_field("limits", 0, [](const kube::Value& bounds) {
      Resources ignored;
      for (const char* field : {"min", "max", "default", "defaultRequest", "maxLimitRequestRatio"})
        bounds.for_field(field, 0, [&](const kube::Value& map) { add_resources(ignored, map); });
    });
  });
}

void default_requests_to_limits(Json& spec) {
  fill_containers(spec, "requests", [](const Json& container) { return container["resources"]["limits"]; });
}

void add_range_defaults(const Json& range, Json& spec) {
  for (const Json& bounds : range["spec"]["limits"].items()) {
    if (bounds["type"].text() != "Container") continue;
    // The server completes the range itself in this order, so a maximum alone becomes both limit and request.
    for (const char* field : {"default", "max"})
      fill_containers(spec, "limits", [&](const Json& /*container*/) { return bounds[field]; });
    for (const char* field : {"defaultRequest", "default", "max", "min"})
      fill_containers(spec, "requests", [&](const Json& /*container*/) { return bounds[field]; });
  }
}

std::string why_out_of_range(const Json& range, const Json& spec) {
  std::string refusal;
  const auto check = [&](const Json& bounds, const std::string& who, const Resources& requests,
                         const Resources& limits) {
    const std::string why = why_out_of_bounds(bounds, requests, limits);
    if (refusal.empty() && !why.empty()) refusal = fmt::format("{} asks {} for {}", title_of(range), who, why);
  };
  for (const Json& bounds : range["spec"]["limits"].items()) {
    if (bounds["type"].text() == "Pod") {
      Json bare = spec;
      bare.erase("overhead");
      const PodUse use = use_of(bare);
      check(bounds, "each pod", use.requests, use.limits);
    } else if (bounds["type"].text() == "Container") {
      for_containers(spec, [&](const Json& container) {
        const Json& resources = container["resources"];
        check(bounds, "container " + quote(container["name"].text()), amounts_in(resources["requests"]),
              amounts_in(resources["limits"]));
      });
    }
  }
  return refusal;
}

std::string why_requests_exceed_limits(const Json& spec) {
  std::string refusal;
  for_containers(spec, [&](const Json& container) {
    const Json& resources = container["resources"];
    for (const auto& [name, limit] : resources["limits"].members()) {
      const Json& request = resources["requests"][name];
      if (request.is_null() || read_quantity(kube::Value(request)) <= read_quantity(kube::Value(limit))) continue;
      refusal = fmt::format("container {} requests {} {}, above its limit of {}", quote(container["name"].text()),
                            request.text(), name, limit.text());
    }
  });
  return refusal;
}

}  // namespace plimsoll
