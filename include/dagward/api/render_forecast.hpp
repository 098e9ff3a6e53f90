#pragma once

#include "dagward/model/answers/forecast.hpp"
#include "dagward/model/json.hpp"

namespace dagward::api {

inline constexpr std::int64_t kUsualForecastLimit = 1000;
inline constexpr std::int64_t kLargestForecastLimit = 100'000;

/// Each list that grows with the DAGs is cut to `limit` items, and has its `total` beside them.
Json render(const Forecast& forecast, std::int64_t limit);

}  // namespace dagward::api
