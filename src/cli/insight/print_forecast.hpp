#pragma once

#include "dagward/model/json.hpp"

namespace dagward::cli {

void print_forecast(const Json& forecast);

}  // namespace dagward::cli
