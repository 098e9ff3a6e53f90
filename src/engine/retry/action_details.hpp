#pragma once

// How a `retry` or a `mark` is worded among the run's actions. `before` and `now` are the run's trees.

#include "dagward/engine/retry_request.hpp"

namespace dagward::engine {

/// `remade` has the tasks that run again only because the run's folder has lost their files.
std::string retry_detail(const RetryRequest& request, const std::vector<std::string>& remade, const Tree& before,
                         const Tree& now);

std::string mark_detail(const std::string& task, const Tree& before, const Tree& now);

}  // namespace dagward::engine
