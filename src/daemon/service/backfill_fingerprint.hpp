#pragma once

// A fingerprint ties the start of a backfill to its preview.

#include "dagward/model/answers/views.hpp"

namespace dagward::daemon {

/// `last` is the DAG's latest backfill. With it in the fingerprint, one preview can start only one backfill.
std::string fingerprint_of(BackfillId last, const BackfillPlans& plans);

/// Refuses, and says what has changed, unless the plans have the fingerprint that was `seen`.
Answer<> check_fingerprint(const std::string& seen, BackfillId last, const Answer<BackfillPlans>& plans);

}  // namespace dagward::daemon
