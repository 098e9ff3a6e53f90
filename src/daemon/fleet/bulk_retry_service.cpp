// Which of many failed runs a bulk retry takes, and in what order. The command and the web page both rely on this.

#include "daemon/fleet/bulk_retry_service.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

namespace dagward::daemon {
namespace {

using Why = RetryOutcome::Why;

struct RetryCandidate {
  RetryOutcome outcome;
  std::optional<RunId> later_run;  ///< The later run that may do the work of this one.

  [[nodiscard]] bool is_planned() const { return outcome.result == RetryOutcome::Result::Planned; }

  /// Leaves the run out of the retry, unless it has been left out for another reason already.
  void leave_out(Why why, std::string detail) {
    if (!is_planned()) return;
    outcome.result = why < Why::Unfinished ? RetryOutcome::Result::Unchanged : RetryOutcome::Result::Refused;
    outcome.why = why;
    outcome.detail = std::move(detail);
  }
  void leave_to_later_run() {
    leave_out(Why::LaterRun, fmt::format("the later run {} takes over its work", later_run.value()));
  }
  void leave_as_changed(RunState state) {
    leave_out(Why::Changed, fmt::format("it has changed meanwhile, and its state is {}", name_of(state)));
  }
};

RetryCandidate candidate_of(const RunRecord& run) { return {{run.id, run.dag, run.ended_at}}; }

/// Whether the later run takes up where the earlier one left off, if their DAG is one that does so.
bool takes_over_from(const RunRecord& later, const RunRecord& earlier) {
  const auto is_ordinary = [](const RunRecord& run) { return !run.file && !run.backfill && !run.parent; };
  return later.id > earlier.id && later.state != RunState::Cancelled && later.state != RunState::Skipped &&
         is_ordinary(later) && is_ordinary(earlier) && later.params == earlier.params &&
         later.interval_end >= earlier.interval_end;
}

/// Runs that have the same of these do the same work. A called run does its caller's, so it has none.
using Work = std::tuple<std::string, Time, Time, Variables>;

std::optional<Work> work_of(const RunRecord& run) {
  if (run.parent || run.file) return std::nullopt;
  return Work(run.dag, run.interval_start, run.interval_end, run.params);
}

/// Judges the failed runs of one request, which must come newest first. It looks each of their DAGs up once.
class RetryJudge {
 public:
  RetryJudge(DaemonProxy& access, store::Reader& reader) : access_(access), reader_(reader) {}

  /// In a cumulative DAG, only the newest run is needed.
  Answer<> judge(const RunRecord& run, RetryCandidate& candidate) {
    if (auto found = dags_.contains(run.dag) ? Answer<>() : look_up(run.dag); !found) return found;
    const auto& [is_cumulative, latest_runs] = dags_.at(run.dag);
    const auto later =
        std::ranges::find_if(latest_runs, [&](const RunRecord& each) { return takes_over_from(each, run); });
    if (later != latest_runs.end()) candidate.later_run = later->id;
    if (candidate.later_run && is_cumulative) candidate.leave_to_later_run();
    if (!run.ended_at) candidate.leave_out(Why::Unfinished, "its other tasks go on");
    if (const auto work = work_of(run); work && candidate.is_planned()) {
      const RunId chosen = runs_by_work_.try_emplace(*work, run.id).first->second;
      if (chosen != run.id) candidate.leave_out(Why::LaterRun, fmt::format("run {} does the same slot", chosen));
    }
    return {};
  }

 private:
  struct DagFacts {
    bool is_cumulative = false;
    std::vector<RunRecord> latest_runs;  ///< It is empty unless the DAG's runs pick up what earlier ones have left.
  };

  Answer<> look_up(const std::string& id) {
    constexpr std::int64_t kRunsLookedAt = 100;
    constexpr std::int64_t kMostUnfinished = 25'000;
    const auto view = access_.dag_view(id);
    if (!view) return std::unexpected(view.error());
    DagFacts& facts = dags_[id];
    if (!view->definition || view->record.retired_at) return {};
    const auto unfinished =
        access_.read([&] { return reader_.runs({.dag = id, .limit = kMostUnfinished, .unfinished = true}); });
    if (!unfinished) return std::unexpected(unfinished.error());
    for (const RunRecord& run : *unfinished) {
      if (const auto work = work_of(run); work && !run.certain_to_fail) runs_by_work_.emplace(*work, run.id);
    }
    facts.is_cumulative = is_cumulative(*view->definition);
    if (!facts.is_cumulative && std::ranges::none_of(view->definition->tasks, reads_since)) return {};
    auto runs = access_.read([&] { return reader_.runs({.dag = id, .limit = kRunsLookedAt}); });
    if (!runs) return std::unexpected(runs.error());
    facts.latest_runs = std::move(*runs);
    return {};
  }

  DaemonProxy& access_;
  store::Reader& reader_;
  std::map<std::string, DagFacts> dags_;
  std::map<Work, RunId> runs_by_work_;  ///< The runs that are under way, or are to be retried.
};

/// The oldest run goes first, so that older data loads first and a caller reopens the runs that it has called. But the
/// newest run of a DAG that reads `DAGWARD_SINCE` loads all that is left, and would be refused after an older one.
void put_in_retry_order(std::vector<RetryCandidate>& candidates) {
  std::ranges::sort(candidates, {},
                    [](const RetryCandidate& each) { return std::pair(each.later_run.has_value(), each.outcome.run); });
}

std::vector<RetryOutcome> outcomes_of(std::vector<RetryCandidate> candidates) {
  std::vector<RetryOutcome> outcomes;
  outcomes.reserve(candidates.size());
  for (RetryCandidate& each : candidates) outcomes.push_back(std::move(each.outcome));
  return outcomes;
}

class BulkRetryServiceImpl : public api::BulkRetryService {
 public:
  BulkRetryServiceImpl(const ServiceParts& parts, api::RunQueries& runs, api::RunCommands& commands)
      : access_(parts.access), reader_(parts.reader), runs_(runs), commands_(commands) {}

  Answer<std::vector<RetryOutcome>> plan(const std::optional<std::string>& dag, Selectors selectors) override {
    constexpr std::int64_t kRunsAtOnce = 5000;
    selectors.failed = true;
    RunFilter filter{.dag = dag, .limit = kRunsAtOnce, .selectors = std::move(selectors), .undone = true};
    RetryJudge judge(access_, reader_);
    std::vector<RetryCandidate> candidates;
    for (bool has_more = true; has_more;) {
      const auto page = runs_.runs(filter);
      if (!page) return std::unexpected(page.error());
      for (const RunRecord& run : *page) {
        if (const auto judged = judge.judge(run, candidates.emplace_back(candidate_of(run))); !judged)
          return std::unexpected(judged.error());
        filter.before = run.id;
      }
      has_more = std::ssize(*page) == kRunsAtOnce;
    }
    put_in_retry_order(candidates);
    return outcomes_of(std::move(candidates));
  }

  Answer<std::vector<RetryOutcome>> retry(const BulkRetryRequest& request, const std::string& actor) override {
    auto candidates = judge_named_runs(request);
    if (!candidates) return std::unexpected(candidates.error());
    put_in_retry_order(*candidates);
    bool is_unavailable = false;
    for (RetryCandidate& each : *candidates) {
      if (is_unavailable) each.leave_out(Why::Unavailable, "it was not tried");
      if (request.dry_run || !each.is_planned()) continue;
      retry_one(each, request, actor);
      is_unavailable = each.outcome.why == Why::Unavailable;
    }
    return outcomes_of(std::move(*candidates));
  }

 private:
  Answer<std::vector<RetryCandidate>> judge_named_runs(const BulkRetryRequest& request) {
    if (const auto settled = access_.wait_for_earlier_commits(); !settled) return std::unexpected(settled.error());
    std::vector<RunId> ids;
    ids.reserve(request.runs.size());
    for (const auto& [id, ended_at] : request.runs) ids.push_back(id);
    // The runs themselves are read last, so that one which changes meanwhile is seen as changed.
    const auto undone = access_.read([&] { return reader_.runs_among(ids, {.undone = true}); });
    const auto present = undone ? access_.read([&] { return reader_.runs_among(ids, {}); }) : undone;
    if (!present) return std::unexpected(present.error());

    RetryJudge judge(access_, reader_);
    std::vector<RetryCandidate> candidates;
    for (const auto& [id, seen_end] : std::views::reverse(request.runs)) {
      const auto found = present->find(id);
      if (found == present->end()) {
        candidates.emplace_back(RetryOutcome{id}).leave_out(Why::NotAllowed, fmt::format("there is no run {}", id));
        continue;
      }
      const RunRecord& run = found->second;
      RetryCandidate& candidate = candidates.emplace_back(candidate_of(run));
      if (run.ended_at != seen_end) candidate.leave_as_changed(run.state);
      if (run.ended_at ? run.state != RunState::Failed : !run.certain_to_fail)
        candidate.leave_out(Why::NotFailed, "it has not failed");
      if (!undone->contains(id)) candidate.leave_out(Why::MadeGood, "its work has been done or given up since");
      if (const auto judged = judge.judge(run, candidate); !judged) return std::unexpected(judged.error());
    }
    return candidates;
  }

  void retry_one(RetryCandidate& candidate, const BulkRetryRequest& request, const std::string& actor) {
    RetryOutcome& outcome = candidate.outcome;
    const Answer<> retried = commands_.retry(outcome.run, request.from, request.without_files,
                                             {.ended_at = format_time(outcome.ended_at.value())}, actor);
    if (retried) {
      outcome.result = RetryOutcome::Result::Retried;
      return;
    }
    const std::string& message = retried.error().message;
    if (retried.error().kind == Refusal::Kind::Unavailable) return candidate.leave_out(Why::Unavailable, message);
    if (candidate.later_run && message.contains("would load data twice")) return candidate.leave_to_later_run();
    // The retry of its caller, or another person, may have reopened it since it was judged.
    const auto present = access_.read([&] { return reader_.runs_among({outcome.run}, {}); });
    if (present && !present->empty() && present->at(outcome.run).ended_at != outcome.ended_at)
      return candidate.leave_as_changed(present->at(outcome.run).state);
    candidate.leave_out(Why::NotAllowed, message);
  }

  DaemonProxy& access_;
  store::Reader& reader_;
  api::RunQueries& runs_;
  api::RunCommands& commands_;
};

}  // namespace

std::unique_ptr<api::BulkRetryService> make_bulk_retry_service(const ServiceParts& parts, api::RunQueries& runs,
                                                               api::RunCommands& commands) {
  return std::make_unique<BulkRetryServiceImpl>(parts, runs, commands);
}

}  // namespace dagward::daemon
