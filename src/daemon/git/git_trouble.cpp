#include "daemon/git/git_trouble.hpp"

#include "daemon/host/log.hpp"
#include "dagward/engine/signature.hpp"

namespace dagward::daemon {
namespace {

constexpr int kRoundsOfGrace = 5;
constexpr Duration kLongestGitGrace = 5min;

const IncidentKey kGitIncident{"", IncidentKind::Broken, "git"};

}  // namespace

bool GitTrouble::note(const std::string& problem, Duration every, SteadyTime now) {
  // Git's words may differ from one try to the next, as in the time that a connection took to fail.
  const bool is_new = engine::signature_of(problem) != engine::signature_of(problem_);
  if (is_new && !problem.empty()) log::warning(problem);
  if (problem_.empty()) since_ = now;
  problem_ = problem;
  const bool has_lasted =
      !problem.empty() && now - since_ >= kRoundsOfGrace * std::min(every, kLongestGitGrace / kRoundsOfGrace);
  const bool was_well = std::exchange(is_well_, problem.empty());
  return std::exchange(has_lasted_, has_lasted) != has_lasted || was_well != is_well_ || is_new;
}

void GitTrouble::tell(engine::Engine& engine, bool may_open, Instant now) const {
  if (is_well_) engine.resolve_incident(kGitIncident, "the DAGs are up to date again", now);
  if (!has_lasted_ || !may_open) return;
  engine.raise_incident(kGitIncident,
                        {.summary = "new commits do not go live",
                         .cause = problem_,
                         .notes = {"The DAGs go on as they were, and the daemon keeps trying."},
                         .steps = {{"Try now", "dagward reload"}, {"Check everything", "dagward doctor"}}},
                        now);
}

}  // namespace dagward::daemon
