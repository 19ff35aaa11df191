// The fields that several answers of `explain` share, each with the way to read it back as text.
#pragma once

#include "inspect/explain.h"
#include "support/json.h"

namespace plimsoll {

// The start of every answer.
Json new_answer(std::string_view kind, std::string_view name);
std::string render_answer(const Json& answer, ExplainAs form, std::string (*as_text)(const Json&));

// {"cpu": "500m"}, without pod slots.
Json amounts_field(const Resources& resources);
std::string amounts_in_words(const Json& amounts);

// Sets hourlyPrice and priceIsEstimate.
void put_price_fields(Json& object, const Price& price);
std::string price_in_words(const Json& object);

}  // namespace plimsoll
