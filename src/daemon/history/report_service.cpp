#include "daemon/history/report_service.hpp"

#include <algorithm>

#include "daemon/history/failure_tally.hpp"
#include "daemon/history/report_wording.hpp"
#include "daemon/history/task_trends.hpp"

namespace dagward::daemon {
namespace {

/// Trends are judged against this much time before the period, which has each day of the week in it.
constexpr Duration kLeadIn = std::chrono::days(8);

bool is_chosen(const ChosenDags& dags, const std::string& dag) {
  return !dags || std::ranges::binary_search(*dags, dag);
}

/// Keeps the entries of the chosen DAGs, with the largest `measure` first.
template <class Entry>
std::vector<Entry> ranked(std::vector<Entry> entries, const ChosenDags& dags, auto measure) {
  std::erase_if(entries, [&](const Entry& entry) { return !is_chosen(dags, entry.dag); });
  std::ranges::sort(entries, {}, [&](const Entry& entry) {
    return std::pair(-std::invoke(measure, entry), std::string_view(entry.dag));
  });
  return entries;
}

/// Slots that are too many to count outrank any number of them.
std::int64_t rank_of(std::optional<std::int64_t> slots) {
  return slots.value_or(std::numeric_limits<std::int64_t>::max());
}

/// Sums up each DAG's gaps, which come oldest first, by their reason.
std::vector<Gap> summed(const std::vector<Gap>& gaps) {
  std::vector<Gap> sums;
  std::map<std::pair<std::string_view, SpanState>, std::size_t> places;
  for (const Gap& gap : gaps) {
    const auto [place, is_first] = places.try_emplace({gap.dag, gap.why}, sums.size());
    if (is_first) {
      sums.push_back(gap);
      continue;
    }
    Gap& sum = sums[place->second];
    sum.last = gap.last;
    sum.slots = sum.slots && gap.slots ? std::optional(*sum.slots + *gap.slots) : std::nullopt;
  }
  return sums;
}

class ReportServiceImpl : public api::ReportService {
 public:
  explicit ReportServiceImpl(const ServiceParts& parts) : access_(parts.access), queries_(parts.web_connection) {}

  Answer<ChosenDags> chosen_dags(const Selectors& selectors) override { return access_.chosen_dags(selectors); }

  Answer<PeriodReport> report(Time since, const ChosenDags& dags) override {
    PeriodReport report{.since = since};
    const auto gaps = access_.ask([&](engine::Engine& engine, Instant now) -> Answer<std::vector<Gap>> {
      report.until = now.wall;
      if (since > now.wall) return refuse(Refusal::Kind::Invalid, "'since' is in the future");
      if (since < now.wall - kLongestDuration - 1h)
        return refuse(Refusal::Kind::Invalid, "'since' is over ten years ago");
      return engine.gaps(std::nullopt, {.from = format_time(since)});
    });
    if (!gaps) return std::unexpected(gaps.error());
    report.gaps = ranked(summed(*gaps), dags, [](const Gap& gap) { return rank_of(gap.slots); });
    return access_.read([&] {
      add_history(dags, report);
      report.summary = summary_of(report);
      return std::move(report);
    });
  }

 private:
  void add_history(const ChosenDags& dags, PeriodReport& report) {
    const Interval period{report.since, report.until};
    auto by_dag = queries_.runs(period.start - kLeadIn, period);
    std::erase_if(by_dag, [&](const auto& each) { return !is_chosen(dags, each.first); });
    std::vector<RunId> failed;
    std::vector<LateSlots> late;
    for (const auto& [dag, runs] : by_dag) {
      report.runs += runs.count;
      failed.insert(failed.end(), runs.failed.begin(), runs.failed.end());
      if (runs.late.slots > 0) late.push_back(runs.late);
    }
    report.failed_runs = std::ssize(failed);
    report.late = ranked(std::move(late), dags, &LateSlots::longest);
    report.overdue = ranked(queries_.overdue_dags(period), dags, &OverdueDag::longest);
    report.missed = ranked(queries_.missed_slots(period.start), dags,
                           [](const MissedSlots& missed) { return rank_of(missed.count); });

    FailureTally tally;
    const auto count = [&](store::StoredFailure failure) {
      if (is_chosen(dags, failure.dag)) tally.add(std::move(failure));
    };
    queries_.each_failed_attempt(period, count);
    // Runs that were made together lie together on the disk.
    std::ranges::sort(failed);
    queries_.each_failure_of(failed, count);
    report.failures = tally.groups();
    report.retried = tally.retried_tasks(by_dag);

    add_trends(queries_, by_dag, report);
    // This is read last, since retention may be at work meanwhile.
    if (const auto removed = queries_.removed_until(); removed >= period.start) report.removed_until = removed;
  }

  DaemonProxy& access_;
  store::HistoryQueries queries_;
};

}  // namespace

std::unique_ptr<api::ReportService> make_report_service(const ServiceParts& parts) {
  return std::make_unique<ReportServiceImpl>(parts);
}

Answer<std::vector<std::string>> report_lines_for(api::ReportService& reports, Time since, const ChosenDags& dags) {
  const auto report = reports.report(since, dags);
  if (!report) return std::unexpected(report.error());
  return lines_of(*report);
}

}  // namespace dagward::daemon
