#pragma once

// How a DAG's outputs, durations and memory have gone over its latest runs.

#include "dagward/model/answers/views.hpp"

namespace dagward {

struct PlotFilter {
  std::string dag;
  std::string search;     ///< Text that the name of a plot's task or output must have, in any case.
  std::size_t limit = 0;  ///< The most plots of each kind.
};

struct PlottedRun {
  RunId id = 0;
  Time at;  ///< The run's slot if `is_at_slot`, and otherwise when it was made. No retry changes it.
  bool is_at_slot = false;
  bool loads_history = false;
};

/// `Partial` is for work that was skipped or cancelled, wholly or in part.
enum class PointState : std::uint8_t { Success, Failed, Partial };
constexpr auto names_of(PointState) { return names("success", "failed", "partial"); }

struct PlotPoint {
  RunId run = 0;
  PointState state = PointState::Success;
  std::optional<double> value;
  std::optional<double> usual;  ///< The median that an output was compared with.
  std::string drop;             ///< How far the output is below that, in words, if it is too far.
};

struct Plot {
  std::string task;    ///< It is empty for the duration of the whole run.
  std::string output;  ///< It is empty for a duration and for memory.
  bool fans_out = false;
  std::vector<PlotPoint> points;    ///< They are in the order of `DagPlots::runs`.
  RunId latest = 0;                 ///< The run that says how things stand now.
  std::int64_t unchanged_runs = 0;  ///< How many of the latest successes in a row have had the same output.
};

struct PlotList {
  std::size_t total = 0;  ///< How many plots pass the search, whatever the limit.
  std::vector<Plot> plots;
};

struct DagPlots {
  std::vector<PlottedRun> runs;  ///< They are in the order of `at`.
  PlotList outputs;
  PlotList durations;
  PlotList memory;
  std::int64_t tasks_left_out = 0;  ///< This and the next count what is too much to plot.
  std::int64_t outputs_left_out = 0;
};

/// A task, or an instance of it, that an operator has marked as a success.
struct MarkedTask {
  RunId run = 0;
  std::string task;
  Time at;
  bool has_finished = false;  ///< Whether only `expect` had failed it, so that the mark has accepted its outputs.
};

}  // namespace dagward
