#pragma once

#include "dagward/model/answers/bulk_retry.hpp"

namespace dagward::api {

/// Decides which of many failed runs are retried, and in what order. Both calls block, and answer in that order.
class BulkRetryService {
 public:
  virtual ~BulkRetryService() = default;

  /// Lists all failed runs that the selectors choose and whose work is still undone. It changes nothing.
  virtual Answer<std::vector<RetryOutcome>> plan(const std::optional<std::string>& dag, Selectors selectors) = 0;
  /// Retries those of the request's runs that need it, and goes on after a refusal. It is safe to repeat.
  virtual Answer<std::vector<RetryOutcome>> retry(const BulkRetryRequest& request, const std::string& actor) = 0;
};

}  // namespace dagward::api
