#include "daemon/service/backfill_fingerprint.hpp"

#include <fmt/core.h>

#include <functional>
#include <iterator>

namespace dagward::daemon {

std::string fingerprint_of(BackfillId last, const BackfillPlans& plans) {
  std::string text;
  for (const PlannedBackfill& plan : plans) {
    text += plan.backfill.record.dag + ':';
    for (const Interval slot : plan.slots)
      fmt::format_to(std::back_inserter(text), "{},", slot.end.time_since_epoch().count());
  }
  return fmt::format("{}-{:x}", last, std::hash<std::string>()(text));
}

Answer<> check_fingerprint(const std::string& seen, BackfillId last, const Answer<BackfillPlans>& plans) {
  if (last != 0 && !seen.starts_with(fmt::format("{}-", last))) {
    return refuse(Refusal::Kind::Conflict,
                  fmt::format("backfill {} has been started since the preview, so no other was", last));
  }
  if (!plans) return std::unexpected(plans.error());
  if (fingerprint_of(last, *plans) == seen) return {};
  return refuse(Refusal::Kind::Conflict, "the slots to run have changed since the preview; look at them again");
}

}  // namespace dagward::daemon
