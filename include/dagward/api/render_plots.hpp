#pragma once

#include "dagward/model/answers/plots.hpp"
#include "dagward/model/json.hpp"

namespace dagward::api {

Json render(const DagPlots& plots);

}  // namespace dagward::api
