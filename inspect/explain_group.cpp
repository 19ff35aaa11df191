// `explain group`: what a new node would be, and where each value came from.
#include <fmt/ranges.h>

#include "inspect/explain_fields.h"
#include "inspect/layout.h"
#include "inspect/origins.h"
#include "scaling/groups/device_kinds.h"
#include "scaling/groups/holds.h"
#include "scaling/groups/node_template.h"
#include "scaling/model/group_name.h"
#include "support/text.h"

namespace plimsoll {
namespace {

const char* price_origin(const Price& price) {
  if (price.is_estimate()) return "an estimate by the --price-per-* flags";
  return price.source == Price::Source::Flag ? "--price" : "the price that the group states";
}

Json template_values(const GroupSummary& group, const Hints& hints) {
  const TemplateOrigins origins{group, hints};
  const NodeInfo& info = group.node_template->node_info();
  Json::Array values;
  const auto add = [&](const char* type, const Symbol& key, std::string value, const Symbol& source) {
    values.push_back(
        Json::object({{"type", type}, {"key", key.view()}, {"value", std::move(value)}, {"source", source.view()}}));
  };
  for (const auto& [name, amount] : info.node.allocatable.all())
    add("resource", name, format_amount(name, amount), origins.of_resource(name));
  for (const auto& [key, value] : info.node.labels) {
    if (key == kZoneLabel && !group.basis.zones.empty()) {
      add("label", key, fmt::format("{}", fmt::join(group.basis.zones, " or ")),
          "the zones that the group spans, the likeliest first");
    } else if (key != kHostnameLabel) {
      add("label", key, value.str(), origins.of_label(key));
    }
  }
  for (const Taint& taint : info.node.taints) {
    if (!group.basis.doubts(taint.key, true)) add("taint", taint.key, taint.str(), origins.of_taint(taint.key));
  }
  for (const auto& [driver, limit] : info.attach_limits) {
    add("volumes", driver, std::to_string(limit),
        group.basis.node.empty() ? Symbol("the csi-driver annotation") : group.basis.node);
  }
  std::map<Symbol, size_t> taken;
  for (const DeviceUse& use : info.devices.uses) ++taken[info.devices.pools[use.pool]->driver];
  for (const Boxed<DevicePool>& pool : info.devices.pools) {
    for (const DeviceKind& kind : kinds_of({pool})) add("devices", kind.driver, kind.str(), origins.of_pool(pool));
  }
  for (const auto& [driver, count] : taken)
    add("taken", {}, fmt::format("{} of {}", counted(count, "device"), driver), "the claims of DaemonSets");
  for (const Pod* pod : info.pods) {
    const PodShape& shape = *pod->shape;
    add("taken", {}, amounts_in_words(amounts_field(shape.requests)),
        shape.is_mirror ? "static pods on " + group.basis.node.str()
                        : fmt::format("DaemonSet {}/{}", shape.ns, shape.controller.name));
  }
  return values;
}

Json group_answer(const GroupSummary& group, const Hints& hints) {
  Json answer = new_answer("Group", group.id.view());
  answer.edit("from") = group.from;
  answer.edit("to") = group.to;
  answer.edit("min") = group.allowance.min_size;
  answer.edit("max") = group.allowance.max_size;
  answer.edit("ready") = group.nodes.ready;
  answer.edit("cannotGrow") = group.refusal ? group.refusal->why.str() : "";
  answer.edit("cannotShrink") = group.allowance.no_shrink ? group.allowance.no_shrink->why.str() : "";
  if (const auto& open = group.allowance.scheduled)
    answer.edit("scheduledMin") = Json::object({{"size", open->size}, {"reason", describe_window(*open).str()}});
  put_price_fields(answer, group.price);
  answer.edit("priceSource") = price_origin(group.price);
  answer.edit("template") = group.node_template ? template_values(group, hints) : Json::Array();
  Json::Array& left_out = answer.edit("leftOut").edit_items();
  for (const LeftOut& trait : group.basis.left_out) {
    left_out.push_back(Json::object({{"type", trait.is_taint ? "taint" : "label"},
                                     {"key", trait.key.view()},
                                     {"value", trait.value.view()},
                                     {"reason", trait.because()}}));
  }
  return answer;
}

std::string heading_of_value(const Json& value) {
  const std::string_view type = value["type"].text();
  if (type == "resource") return value["key"].str();
  if (type == "label") return "label " + value["key"].str();
  return type == "volumes" ? "volumes of " + value["key"].str() : std::string(type);
}

std::string group_in_words(const Json& answer) {
  std::string text =
      line_of(fmt::format("Group {} has a target of {} (from {} to {}), with {} ready.", answer["name"].text(),
                          answer["from"].text(), answer["min"].text(), answer["max"].text(), answer["ready"].text()));
  if (answer["to"].text() != answer["from"].text())
    text += fmt::format("The target would now become {}.\n", answer["to"].text());
  if (!answer["cannotGrow"].text().empty())
    text += line_of(fmt::format("It cannot grow: {}.", answer["cannotGrow"].text()));
  if (!answer["cannotShrink"].text().empty())
    text += line_of(fmt::format("It cannot shrink: {}.", answer["cannotShrink"].text()));
  if (const Json& scheduled = answer["scheduledMin"]; !scheduled.is_null())
    text += line_of(fmt::format("It has a minimum of {} {}.", scheduled["size"].text(), scheduled["reason"].text()));
  Rows devices{{"DEVICES FROM", "VALUE"}};  // Their values are too long to have a column after them.
  const auto add_table = [&](Rows rows, const Json& values, std::string_view last_column) {
    for (const Json& value : values.items()) {
      if (value["type"].text() == "devices") {
        devices.push_back({value[last_column].str(), value["value"].str()});
      } else {
        rows.push_back({heading_of_value(value), value["value"].str(), value[last_column].str()});
      }
    }
    if (!values.items().empty()) text += "\n" + table_of(rows);
  };
  add_table({{"A NEW NODE", "VALUE", "FROM"}, {"hourly price", price_in_words(answer), answer["priceSource"].str()}},
            answer["template"], "source");
  if (devices.size() > 1) text += "\n" + table_of(devices);
  add_table({{"LEFT OUT", "VALUE", "BECAUSE"}}, answer["leftOut"], "reason");
  return text;
}

}  // namespace

Result<std::string> explain_group(Snapshot& snapshot, std::string_view name, ExplainAs form) {
  std::vector<const Group*> named;
  std::vector<std::string> ids;
  for (const Group& group : snapshot.groups) {
    ids.push_back(group.id.str());
    if (names_group(name, group.id)) named.push_back(&group);
  }
  if (named.size() != 1) {
    return invalid("{} names {}; the ids are: {}", quote(name), counted(named.size(), "group"),
                   ids.empty() ? "none" : shorten(join(ids, ", "), 2000));
  }
  const GroupId id = named.front()->id;
  const Hints hints = named.front()->hints;
  return render_answer(group_answer(snapshot.plan(Question()).group(id), hints), form, group_in_words);
}

}  // namespace plimsoll
