#include "worker/attempt/judge_exit.hpp"

#include "worker/files/tree_check.hpp"

namespace dagward::worker {
namespace {

bool may_have_missed_log_match(const Job& job, const TaskEnd& end) {
  return end.has_lost_output && !job.fail_if_log_matches.empty() && end.exit_code &&
         claims_success(job, *end.exit_code);
}

}  // namespace

Judgement judge_exit(const Job& job, const TaskEnd& end, OutputFile& outputs, const std::optional<RunDir>& run_dir,
                     bool has_log_match) {
  if (end.reason) return {end.reason, end.cause};
  const std::string cut_off = end.exit_code ? leftover_cause(end.leftovers, job, *end.exit_code) : "";
  // A leftover that was killed may have written half a line, which must not count as an output.
  if (end.exit_code == 0 && cut_off.empty()) outputs.lines().finish_normally();
  if (has_log_match) return {Reason::LogMatch};
  if (outputs.was_replaced()) return {Reason::BadOutput, "it removed or replaced DAGWARD_OUTPUT; append to it with >>"};
  if (!outputs.lines().problem().empty()) return {Reason::BadOutput, outputs.lines().problem()};
  if (!cut_off.empty()) return {Reason::Leftover, cut_off};
  if (may_have_missed_log_match(job, end)) {
    return {Reason::Lost,
            "its container's output was cut off for a while, so 'fail_if_log_matches' has not seen all of it"};
  }
  if (job.if_no_run_dir == IfNoRunDir::Fail && end.exit_code && claims_success(job, *end.exit_code) && run_dir &&
      run_dir->was_deleted_with_all_others())
    return {Reason::Lost,
            "the home's runs/ was deleted while it ran, with the files that earlier tasks had left for it"};
  // A script whose files vanish may find nothing to do, and exit with 0.
  if (std::string loss = loss_of(job.tree); !loss.empty()) return {Reason::Lost, std::move(loss)};
  if (end.exit_code == 0) return {};
  return {end.signal ? Reason::Signal : Reason::Exit};
}

}  // namespace dagward::worker
