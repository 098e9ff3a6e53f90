#include "daemon/history/task_trends.hpp"

#include <algorithm>
#include <numeric>
#include <random>

#include "daemon/history/level_shift.hpp"
#include "dagward/engine/usual_values.hpp"
#include "dagward/model/definition/instances.hpp"

namespace dagward::daemon {
namespace {

// What it costs to read is counted in results of tasks. To find a run's rows costs as much as several of those.
constexpr std::size_t kCostOfFindingRun = 5;
constexpr std::size_t kCostAtOnce = 10'000;
/// The DAGs share this evenly.
constexpr std::size_t kUsualCost = 120'000;
/// Each DAG has `kEnoughRuns` of its runs read all the same, unless that would cost more than this.
constexpr std::size_t kHighestCost = 500'000;
constexpr std::size_t kEnoughRuns = 40;
constexpr std::size_t kFewestRuns = 12;
constexpr std::size_t kMostLatestRuns = 10;
/// A DAG that seldom runs is compared with this many earlier successes, however old.
constexpr std::int64_t kFewestEarlierRuns = 10;
/// The instances after these count only towards their task, since a matrix may have new names in every run.
constexpr TaskIndex kMostSingleInstances = 100;
/// If more of a task's instances have changed than this, the task stands for them.
constexpr std::ptrdiff_t kMostNamedInstances = 3;
constexpr std::size_t kMostPointsOfTrend = 100;
constexpr double kSmallestSlowdownInSeconds = 1;

struct SampledRun {
  const std::string* dag = nullptr;
  RunId id = 0;
  std::size_t runs = 1;  ///< How many runs it stands for.
  std::size_t cost = 0;
};

/// The older runs are cut into equal stretches, and one is picked from each. A fixed stride could fall in step with
/// the time of day, so the pick is random, but the same in each report.
void sample(SampledRun model, std::span<const RunId> ids, std::size_t most, std::vector<SampledRun>& sampled) {
  const std::size_t latest = std::min(most / 3, kMostLatestRuns);
  const std::size_t older = ids.size() > most ? ids.size() - latest : 0;
  const std::size_t stretches = older > 0 ? most - latest : 0;
  std::minstd_rand random(static_cast<std::uint_fast32_t>(ids.front()));
  for (std::size_t stretch = 0; stretch < stretches; ++stretch) {
    const std::size_t start = stretch * older / stretches;
    const std::size_t length = ((stretch + 1) * older / stretches) - start;
    sampled.push_back({model.dag, ids[start + (random() % length)], length, model.cost});
  }
  for (const RunId id : ids.subspan(older)) sampled.push_back({model.dag, id, 1, model.cost});
}

/// Returns the runs to read, DAG by DAG and oldest first.
std::vector<SampledRun> sample_runs(store::HistoryQueries& queries, const std::map<std::string, store::DagRuns>& dags) {
  std::vector<RunId> newest;
  std::vector<RunId> oldest_of_seldom;
  const auto has_run = [](const store::DagRuns& runs) { return std::ssize(runs.comparable) > runs.comparable_before; };
  const auto is_seldom = [](const store::DagRuns& runs) { return runs.comparable_before < kFewestEarlierRuns; };
  for (const auto& [dag, runs] : dags) {
    if (!has_run(runs)) continue;
    newest.push_back(std::ranges::max(runs.comparable));
    if (is_seldom(runs)) oldest_of_seldom.push_back(std::ranges::min(runs.comparable));
  }
  if (newest.empty()) return {};
  std::vector<std::size_t> costs = queries.sizes_of(newest);
  for (std::size_t& cost : costs) cost += kCostOfFindingRun;
  const std::size_t fewest =
      std::clamp(kHighestCost / std::reduce(costs.begin(), costs.end()), kFewestRuns, kEnoughRuns);
  std::vector<std::vector<RunId>> earlier = queries.successes_before(oldest_of_seldom, kFewestEarlierRuns);
  auto next_cost = costs.begin();
  auto next_earlier = earlier.begin();
  std::vector<SampledRun> sampled;
  for (const auto& [dag, runs] : dags) {
    if (!has_run(runs)) continue;
    std::vector<RunId> ids = is_seldom(runs) ? std::move(*next_earlier++) : std::vector<RunId>();
    ids.insert(ids.end(), runs.comparable.begin(), runs.comparable.end());
    std::ranges::sort(ids);
    const std::size_t cost = *next_cost++;
    sample({.dag = &dag, .cost = cost}, ids, std::max(fewest, kUsualCost / costs.size() / cost), sampled);
  }
  return sampled;
}

Trend trend_of(const std::string& dag, const std::string& task, const std::string& output, const LevelShift& shift,
               std::span<const Reading> readings) {
  Trend trend{dag, task, output, shift.was, shift.now, shift.first.at, shift.first.run};
  // The latest readings are always kept, since a change that has only just come is in those alone.
  const std::size_t stride = 1 + (readings.size() / (kMostPointsOfTrend - kMostLatestRuns));
  for (std::size_t i = 0; i < readings.size(); ++i) {
    if (i % stride == 0 || i + kMostLatestRuns >= readings.size())
      trend.points.push_back({readings[i].run, readings[i].at, readings[i].value});
  }
  return trend;
}

/// Keeps either a task that fans out or its instances, whichever says more, since both show the same change.
void drop_repeats(std::vector<Trend>& trends) {
  struct Family {
    bool has_changed = false;
    std::ptrdiff_t instances = 0;
  };
  std::map<std::pair<std::string, std::string>, Family> families;
  const auto family = [&](const Trend& trend) -> Family& {
    return families[{std::string(family_of(trend.task)), trend.output}];
  };
  const auto is_instance = [](const Trend& trend) { return family_of(trend.task) != trend.task; };
  for (const Trend& trend : trends) {
    family(trend).instances += is_instance(trend) ? 1 : 0;
    family(trend).has_changed |= !is_instance(trend);
  }
  std::erase_if(trends, [&](const Trend& trend) {
    const auto [has_changed, instances] = family(trend);
    return has_changed && instances > 0 && is_instance(trend) == (instances > kMostNamedInstances);
  });
}

/// The readings of one DAG's tasks. A task that fans out has the duration of its longest instance and the sums of
/// their outputs, as in the web page's plots.
class DagReadings {
 public:
  void add(const SampledRun& run, const store::TaskResult& result) {
    add_to(family_of(result.task), run, result);
    if (result.place && *result.place < kMostSingleInstances) add_to(result.task, run, result);
  }

  /// Adds the DAG's trends to the report, and forgets its readings.
  void conclude(const std::string& dag, PeriodReport& report) {
    std::vector<Trend> slower;
    std::vector<Trend> fallen;
    for (const auto& [task, series] : std::exchange(tasks_, {})) {
      const auto rise = find_rise(series.seconds, report.since);
      if (rise && rise->now - rise->was >= kSmallestSlowdownInSeconds)
        slower.push_back(trend_of(dag, task, "", *rise, series.seconds));
      for (const auto& [output, readings] : series.outputs) {
        const auto fall = find_fall(readings, report.since);
        if (fall && fall->was > 0 && !engine::counts_trouble(output))
          fallen.push_back(trend_of(dag, task, output, *fall, readings));
      }
    }
    drop_repeats(slower);
    drop_repeats(fallen);
    std::ranges::move(slower, std::back_inserter(report.slower));
    std::ranges::move(fallen, std::back_inserter(report.fallen));
  }

 private:
  template <class T>
  using ByName = std::map<std::string, T, std::less<>>;

  struct Series {
    std::vector<Reading> seconds;
    ByName<std::vector<Reading>> outputs;
  };

  template <class T>
  static T& entry_of(ByName<T>& entries, std::string_view name) {
    const auto found = entries.find(name);
    return found != entries.end() ? found->second : entries[std::string(name)];
  }

  void add_to(std::string_view task, const SampledRun& run, const store::TaskResult& result) {
    const auto value_in = [&](std::vector<Reading>& readings) -> double& {
      if (readings.empty() || readings.back().run != run.id)
        readings.push_back({0, result.started_at, run.id, run.runs});
      return readings.back().value;
    };
    Series& series = entry_of(tasks_, task);
    double& seconds = value_in(series.seconds);
    seconds = std::max(seconds, std::chrono::duration<double>(result.took).count());
    for (const auto& [output, number] : result.numbers) {
      double& sum = value_in(entry_of(series.outputs, output));
      sum = std::clamp(sum + number, std::numeric_limits<double>::lowest(), std::numeric_limits<double>::max());
    }
  }

  ByName<Series> tasks_;
};

}  // namespace

void add_trends(store::HistoryQueries& queries, const std::map<std::string, store::DagRuns>& dags,
                PeriodReport& report) {
  const std::vector<SampledRun> sampled = sample_runs(queries, dags);
  DagReadings readings;
  const std::string* dag = nullptr;
  for (std::span<const SampledRun> rest = sampled; !rest.empty();) {
    std::vector<RunId> ids;
    for (std::size_t cost = 0; ids.size() < rest.size() && cost < kCostAtOnce;) {
      cost += rest[ids.size()].cost;
      ids.push_back(rest[ids.size()].id);
    }
    queries.each_result(ids, [&](const store::TaskResult& result) {
      const SampledRun& run = rest[result.run];
      if (dag != nullptr && dag != run.dag) readings.conclude(*dag, report);
      dag = run.dag;
      readings.add(run, result);
    });
    rest = rest.subspan(ids.size());
  }
  if (dag != nullptr) readings.conclude(*dag, report);
  std::ranges::sort(report.slower, {}, [](const Trend& trend) { return std::pair(trend.was / trend.now, -trend.now); });
  std::ranges::sort(report.fallen, {}, [](const Trend& trend) { return std::pair(trend.now / trend.was, -trend.was); });
}

}  // namespace dagward::daemon
