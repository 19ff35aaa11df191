#include "scaling/model/surge.h"

#include "support/json.h"
#include "support/text.h"

namespace plimsoll {

std::optional<SurgeMark> SurgeMark::parse(std::string_view annotation) {
  const Json json = Json::parse(annotation).value_or(Json());
  if (json["version"].integer() != 1 || json["replicaSet"].text().empty() || json["hash"].text().empty())
    return std::nullopt;
  return SurgeMark{json["replicaSet"].text(), json["replicaSetUID"].str(), json["hash"].text(),
                   std::max(parse_size(json["awaits"].text()).value_or(1), 1),
                   parse_time(json["deadline"].text()).value_or(Time())};
}

std::string SurgeMark::str() const {
  return Json::object({{"version", 1},
                       {"replicaSet", replica_set.view()},
                       {"replicaSetUID", replica_set_uid},
                       {"hash", hash.view()},
                       {"awaits", awaits},
                       {"deadline", format_micro_time(deadline)}})
      .dump();
}

}  // namespace plimsoll
