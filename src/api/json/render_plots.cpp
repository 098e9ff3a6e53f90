#include "dagward/api/render_plots.hpp"

namespace dagward::api {
namespace {

Json render_plot(const Plot& plot) {
  Json json{{"task", or_null(plot.task)},
            {"output", or_null(plot.output)},
            {"fan_out", plot.fans_out},
            {"latest", plot.latest},
            {"unchanged_runs", plot.unchanged_runs}};
  Json& points = json["points"] = Json::array();
  // Field by field, which takes half the time of a braced list, and there may be thousands.
  for (const PlotPoint& point : plot.points) {
    Json& each = points.emplace_back();
    each["run"] = point.run;
    each["state"] = point.state;
    each["value"] = point.value;
    if (point.usual) each["usual"] = point.usual;
    if (!point.drop.empty()) each["drop"] = point.drop;
  }
  return json;
}

Json render_plot_list(const PlotList& list) {
  Json json{{"total", list.total}, {"items", Json::array()}};
  for (const Plot& plot : list.plots) json["items"].push_back(render_plot(plot));
  return json;
}

}  // namespace

Json render(const DagPlots& plots) {
  Json json{
      {"runs", Json::array()}, {"tasks_left_out", plots.tasks_left_out}, {"outputs_left_out", plots.outputs_left_out}};
  for (const PlottedRun& run : plots.runs) {
    json["runs"].push_back(
        {{"id", run.id}, {"at", run.at}, {"at_slot", run.is_at_slot}, {"loads_history", run.loads_history}});
  }
  json["outputs"] = render_plot_list(plots.outputs);
  json["durations"] = render_plot_list(plots.durations);
  json["memory"] = render_plot_list(plots.memory);
  return json;
}

}  // namespace dagward::api
