#include "engine/detectors/dag_incident_reviewer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "dagward/engine/signature.hpp"
#include "dagward/model/text.hpp"
#include "engine/detectors/event_reports.hpp"

namespace dagward::engine {

void DagIncidentReviewer::review_changed() {
  for (const std::string& id : std::exchange(changed_, {})) review(dags_.at(id));
}

void DagIncidentReviewer::review(const DagEntry& dag) {
  using enum IncidentKind;
  const std::string& id = dag.id();
  if (dag.is_retired()) return resolve_for_retired(dag);
  incidents_.resolve({id, Orphaned}, id + " has a file again");
  check_broken(dag);
  report_likely_rename(incidents_, dag);
  if (!dag.definition) return;
  stale_.check(dag);
  frozen_.check_all(id);
  if (!context_.limits.follows_schedules) incidents_.resolve({id, Missed}, resolved_by_schedules_off(dag));
  if (dag.record.paused || !dag.schedule) incidents_.resolve({id, Missed}, id + " has no slots to miss now");
  for (const IncidentKey& key : incidents_.open_keys(id, Orphaned)) {
    if (!is_about_backfill(key) && orphaned_cursors(cursors_, baselines_, dag, key.subject).empty())
      incidents_.resolve(key, fmt::format("{}: the cursor {} is no longer left behind", id, key.subject));
  }
  for (const IncidentKey& key : incidents_.open_keys(id, Suspect)) {
    if (std::ranges::find(dag.definition->tasks, key.subject, &Task::id) == dag.definition->tasks.end())
      incidents_.resolve(key, fmt::format("{} no longer has the task {}", id, key.subject));
  }
}

// Resolving an incident first sends what is pending, so nobody misses the failure of a DAG's last run.
void DagIncidentReviewer::resolve_for_retired(const DagEntry& dag) {
  const IncidentKey retirement{dag.id(), IncidentKind::Orphaned};
  for (const IncidentKey& key : incidents_.open_keys(dag.id())) {
    if (key != retirement && !is_about_backfill(key) && !traits_of(key.kind).is_about_live_run)
      incidents_.resolve(key, dag.id() + " is retired, and is no longer watched");
  }
}

void DagIncidentReviewer::check_broken(const DagEntry& dag) {
  using enum IncidentKind;
  const std::string& error = dag.record.error;
  if (const auto conflict = cursors_.shard_conflict(dag)) {
    incidents_.raise({dag.id(), Broken, "shards"}, *conflict);
  } else {
    incidents_.resolve({dag.id(), Broken, "shards"}, dag.id() + " starts runs again: its cursors fit its shards");
  }
  // An error of the folder has one incident of its own, rather than one for each DAG in the folder.
  if (!error.empty() && std::ranges::find(dags_.folder_problems(), error) == dags_.folder_problems().end()) {
    IncidentDetails trouble{.summary = dag.id() + " has a broken file",
                            .cause = one_line(split(error, '\n').front(), 1000),
                            .log = error.contains('\n') ? storable(error.substr(error.find('\n') + 1), 2000) : "",
                            .notes = {dag.definition ? "Its last good version goes on running."
                                                     : "It has no good version, so it does not run."}};
    // Two files that share an id are each valid alone, so only a check of the whole folder shows that mistake.
    const bool is_own = error.starts_with(dag.record.path + ":");
    trouble.steps = {{"See every mistake", "dagward check " + shell_word(is_own ? dag.record.path : dags_.folder())}};
    incidents_.raise({dag.id(), Broken}, trouble, {signature_of(trouble.cause)});
  } else if (const auto problem = graph_.problem_of(dag)) {
    incidents_.raise({dag.id(), Broken},
                     {.summary = dag.id() + " will never start by its 'after'",
                      .cause = fmt::format("{}: {}", one_line(dag.record.path), *problem)},
                     {*problem});
  } else if (const auto mistake = calls_.problem_of(dag)) {
    incidents_.raise({dag.id(), Broken},
                     {.summary = dag.id() + " has a mistake in a call of another DAG",
                      .cause = fmt::format("{}: {}", one_line(dag.record.path), *mistake)},
                     {*mistake});
  } else if (const auto channel = unknown_channel(dag)) {
    const auto known = std::views::keys(incidents_.policy()->channels);
    incidents_.raise(
        {dag.id(), Broken},
        {.summary = dag.id() + " names a channel that does not exist",
         .cause =
             fmt::format("{}: the configuration has no channel {}{}", one_line(dag.record.path), in_quotes(*channel),
                         did_you_mean(*channel, std::vector<std::string_view>(known.begin(), known.end()))),
         .notes = {"The DAG still runs. Until you mend the channel's name, its alerts go to every channel."}},
        {*channel});
  } else {
    incidents_.resolve({dag.id(), Broken}, dag.id() + " is mended");
  }
}

std::optional<std::string> DagIncidentReviewer::unknown_channel(const DagEntry& dag) const {
  if (!dag.definition || !incidents_.policy()) return std::nullopt;
  for (const std::string& name : dag.definition->channels.value_or(std::vector<std::string>())) {
    if (!incidents_.policy()->channels.contains(name)) return name;
  }
  return std::nullopt;
}

}  // namespace dagward::engine
