#pragma once

// The public JSON. Its field names are an interface: add to them, and change none.

#include "dagward/model/answers/access.hpp"
#include "dagward/model/answers/brief_run.hpp"
#include "dagward/model/answers/summaries.hpp"
#include "dagward/model/json.hpp"

namespace dagward::api {

Json render(const DaemonStatus& status);
Json render(const Finding& finding);
Json render(const DagStatus& status);
Json render(const RunRecord& run);
Json render(const BackfillView& backfill);
/// The first plan is the result, and has the others in its `downstream_plans`.
Json render(const BackfillPlans& plans);
Json render(const Gap& gap);
Json render(const std::optional<RunProgress>& progress);
Json render(const Incident& incident);
Json render(const Explanation& explanation);
Json render(const ChannelTest& test);
Json render(const CursorView& cursor);
Json render(const CursorChange& change);
Json render(const MissedSlots& missed);
Json render(const Action& action);
Json render(const Token& token);
Json render(const TaskRecord& task, std::span<const AttemptRecord> attempts);

std::string render_dags(std::span<const ListedDag> dags);
Json render(const DagDetail& detail);
Json render(const ListedMissedSlots& listed);
Json render(const ListedIncident& listed);
Json render(const RunSummary& run);
Json render(const RunGraph& graph);
Json render(const TaskPage& page);
Json render(const TaskView& task);
Json render(const ChangeNotice& news);

/// As text, since a tree of 100,000 tasks would take five times the memory.
std::string render_run(const RunDetail& detail);
Json render(const AbridgedRun& run);

template <class T>
Json render(const std::vector<T>& items) {
  Json array = Json::array();
  for (const T& item : items) array.push_back(render(item));
  return array;
}

}  // namespace dagward::api
