#pragma once

#include "dagward/api/render.hpp"

namespace dagward::api {

/// Adds the fields that only a run's own page needs to the JSON of its graph, which has its nodes already.
void add_page_details(const RunGraph& graph, Json& json);

/// Gives the seconds of what has ended, or null.
Json seconds_in(const TimeTaken& taken);

}  // namespace dagward::api
