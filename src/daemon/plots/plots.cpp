#include "daemon/plots/plots.hpp"

#include <algorithm>
#include <numeric>
#include <ranges>
#include <unordered_map>

#include "daemon/plots/output_comparison.hpp"
#include "dagward/engine/usual_values.hpp"
#include "dagward/model/answers/time_taken.hpp"
#include "dagward/model/text.hpp"

namespace dagward::daemon {
namespace {

constexpr std::size_t kPlottedRuns = 100;

PlottedRun place_of(const RunRecord& run) {
  const bool is_at_slot = run.backfill || run.repeats_slot || (run.is_for_slot && run.trigger != Trigger::Manual) ||
                          run.trigger == Trigger::Schedule;
  return {run.id, is_at_slot ? run.interval_end : run.created_at, is_at_slot, engine::loads_history(run)};
}

/// Gives nothing while the task has not ended.
std::optional<PointState> point_state_of(const TaskCounts& counts) {
  using enum TaskState;
  const auto count = [&](TaskState state) { return counts.at(std::to_underlying(state)); };
  if (count(Pending) + count(Waiting) + count(Running) > 0) return std::nullopt;
  if (count(Failed) > 0) return PointState::Failed;
  return count(Success) == std::reduce(counts.begin(), counts.end()) ? PointState::Success : PointState::Partial;
}

PointState point_state_of(RunState state) {
  if (state == RunState::Success) return PointState::Success;
  return state == RunState::Failed ? PointState::Failed : PointState::Partial;
}

double plotted_seconds(Duration span) { return std::chrono::duration<double>(std::max(span, Duration())).count(); }

/// Holds the runs that one request has read, and makes each plot from them.
class Plotter {
 public:
  Plotter(store::WebPageQueries& queries, const Dag* definition, const PlotFilter& filter)
      : queries_(queries), definition_(definition), filter_(filter), search_(lower_ascii(filter.search)) {
    read_runs();
  }

  DagPlots make() {
    DagPlots plots;
    for (const ReadRun& run : runs_) {
      if (run.is_shown) plots.runs.push_back(run.place);
    }
    const bool has_ended_run =
        std::ranges::any_of(runs_, [](const ReadRun& run) { return run.is_shown && run.summary.record.ended_at; });
    if (search_.empty() && has_ended_run) add(plots.durations, [&] { return plot_of_whole_run(); });
    for (const Subject& task : list_tasks()) add_plots_of(task, plots);
    if (definition_ != nullptr && definition_->tasks.size() > kMostOutlinedTasks)
      plots.tasks_left_out = static_cast<std::int64_t>(definition_->tasks.size() - kMostOutlinedTasks);
    return plots;
  }

 private:
  struct ReadRun {
    PlottedRun place;
    bool is_shown = false;  ///< The others only say what was usual before the first that is shown.
    RunSummary summary;
    std::unordered_map<std::string, std::size_t> positions;  ///< Where each task is in `summary`.

    [[nodiscard]] const TaskSummary* find(const std::string& task) const {
      const auto found = positions.find(task);
      return found == positions.end() ? nullptr : &summary.tasks[found->second];
    }
  };

  /// What there is to plot of one task.
  struct Subject {
    std::string task;
    std::set<std::string> outputs;
    std::int64_t outputs_left_out = 0;
    bool has_duration = false;
    bool has_memory = false;
  };

  using ValueOf = std::function<std::optional<double>(const TaskSummary&)>;

  void read_runs() {
    std::vector<PlottedRun> places;
    std::ranges::transform(queries_.runs_to_plot(filter_.dag, kPlottedRuns + engine::kRememberedSuccesses),
                           std::back_inserter(places), place_of);
    std::ranges::sort(places, {}, [](const PlottedRun& run) { return std::pair(run.at, run.id); });
    std::vector<RunId> ids;
    for (std::size_t index = 0; index < places.size(); ++index) {
      const PlottedRun& place = places[index];
      const bool is_shown = index + kPlottedRuns >= places.size();
      auto summary = is_shown || !place.loads_history ? queries_.summary(place.id, true) : std::nullopt;
      if (!summary) continue;
      ReadRun& run = runs_.emplace_back(place, is_shown, std::move(*summary));
      for (const TaskSummary& task : run.summary.tasks) run.positions.emplace(task.id, run.positions.size());
      ids.push_back(place.id);
    }
    marks_ = queries_.marked_tasks(ids);
  }

  /// The tasks come in the order of the latest run, and then those that only earlier runs had.
  [[nodiscard]] std::vector<Subject> list_tasks() const {
    std::vector<Subject> subjects;
    std::unordered_map<std::string, std::size_t> positions;
    for (const ReadRun& run : std::views::reverse(runs_)) {
      if (!run.is_shown) break;
      for (const TaskSummary& task : run.summary.tasks) {
        const auto [position, is_new] = positions.try_emplace(task.id, subjects.size());
        if (is_new) subjects.push_back({task.id});
        if (!point_state_of(task.counts)) continue;
        Subject& subject = subjects[position->second];
        for (const auto& [name, value] : task.outputs) subject.outputs.insert(name);
        subject.outputs_left_out = std::max(subject.outputs_left_out, task.outputs_left_out);
        subject.has_duration = subject.has_duration || task.longest;
        subject.has_memory = subject.has_memory || task.peak_memory;
      }
    }
    return subjects;
  }

  void add_plots_of(const Subject& subject, DagPlots& plots) {
    const std::string& id = subject.task;
    const bool is_wanted = lower_ascii(id).contains(search_);
    plots.outputs_left_out += subject.outputs_left_out;
    for (const std::string& output : subject.outputs) {
      if (is_wanted || lower_ascii(output).contains(search_))
        add(plots.outputs, [&] { return plot_of_output(id, output); });
    }
    const ValueOf seconds = [](const TaskSummary& task) { return task.longest.transform(plotted_seconds); };
    const ValueOf bytes = [](const TaskSummary& task) {
      return task.peak_memory.transform([](Bytes peak) { return static_cast<double>(peak); });
    };
    if (is_wanted && subject.has_duration) add(plots.durations, [&] { return plot_of_task(id, seconds); });
    if (is_wanted && subject.has_memory) add(plots.memory, [&] { return plot_of_task(id, bytes); });
  }

  /// Counts a plot, but makes it only if the list has room. The plot loses the points of the runs that are not shown.
  void add(PlotList& list, const std::function<Plot()>& make_plot) const {
    if (list.total++ >= filter_.limit) return;
    Plot& plot = list.plots.emplace_back(make_plot());
    std::erase_if(plot.points, [&](const PlotPoint& point) { return !run_of(point).is_shown; });
    // A backfill stands for the present only where there is nothing else.
    for (const PlotPoint& point : plot.points) {
      if (!run_of(point).place.loads_history) plot.latest = point.run;
    }
    if (plot.latest == 0) plot.latest = plot.points.back().run;
  }

  [[nodiscard]] const ReadRun& run_of(const PlotPoint& point) const {
    return *std::ranges::find(runs_, point.run, [](const ReadRun& run) { return run.place.id; });
  }

  [[nodiscard]] const Task* spec_of(const std::string& task) const {
    if (definition_ == nullptr) return nullptr;
    const auto found = std::ranges::find(definition_->tasks, task, &Task::id);
    return found == definition_->tasks.end() ? nullptr : &*found;
  }

  [[nodiscard]] Plot plot_of_whole_run() const {
    Plot plot;
    for (const ReadRun& run : runs_) {
      const RunRecord& record = run.summary.record;
      if (!record.ended_at) continue;
      PlotPoint& point = plot.points.emplace_back(record.id, point_state_of(record.state));
      if (const auto took = time_taken(record).ended) point.value = plotted_seconds(*took);
    }
    return plot;
  }

  [[nodiscard]] Plot plot_of_task(const std::string& id, const ValueOf& value_of) const {
    const Task* spec = spec_of(id);
    Plot plot{.task = id, .fans_out = spec != nullptr && spec->fans_out()};
    for (const ReadRun& run : runs_) {
      const TaskSummary* task = run.find(id);
      if (const auto state = task == nullptr ? std::nullopt : point_state_of(task->counts))
        plot.points.push_back({run.place.id, *state, value_of(*task)});
    }
    return plot;
  }

  Plot plot_of_output(const std::string& id, const std::string& output) {
    Plot plot = plot_of_task(id, [&](const TaskSummary& task) {
      const auto found = task.outputs.find(output);
      return found == task.outputs.end() ? std::nullopt : std::optional(found->second);
    });
    plot.output = output;
    std::vector<OutputEvent> events;
    for (PlotPoint& point : plot.points) {
      const ReadRun& run = run_of(point);
      if (run.place.loads_history) continue;
      const auto mark = std::ranges::find_if(
          marks_, [&](const MarkedTask& each) { return each.run == point.run && each.task == id; });
      events.push_back(
          {&point, run.find(id)->ended_at.value_or(run.place.at), mark == marks_.end() ? nullptr : &*mark});
    }
    const Expectation* expected = expectation_of(id, output);
    // The engine keeps the values of each instance apart, and the plot has their sum.
    const auto kept =
        expected == nullptr || plot.fans_out ? std::nullopt : queries_.kept_values(filter_.dag, id, output);
    plot.unchanged_runs = compare_outputs(std::move(events), expected, kept);
    return plot;
  }

  [[nodiscard]] const Expectation* expectation_of(const std::string& task, const std::string& output) const {
    const Task* spec = spec_of(task);
    if (spec == nullptr) return nullptr;
    const auto found = std::ranges::find(spec->extras->expect, output, &Expectation::output);
    return found == spec->extras->expect.end() ? nullptr : &*found;
  }

  store::WebPageQueries& queries_;
  const Dag* definition_;
  const PlotFilter& filter_;
  std::string search_;
  std::vector<ReadRun> runs_;
  std::vector<MarkedTask> marks_;
};

}  // namespace

DagPlots make_plots(store::WebPageQueries& queries, const Dag* definition, const PlotFilter& filter) {
  return Plotter(queries, definition, filter).make();
}

}  // namespace dagward::daemon
