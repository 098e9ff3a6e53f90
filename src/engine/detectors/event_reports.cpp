#include "engine/detectors/event_reports.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "dagward/engine/signature.hpp"
#include "dagward/model/definition/instances.hpp"
#include "dagward/model/text.hpp"
#include "dagward/schedule/slot_name.hpp"

namespace dagward::engine {
namespace {

constexpr int kSlotsUntilOnTime = 3;
constexpr std::string_view kBackfillSubject = "backfill ";
constexpr std::string_view kNoLongerWaits = "no longer waits for approval";

IncidentKey approval_incident(const RunRecord& run, const Task& spec) {
  return {run.dag, IncidentKind::Approval, fmt::format("{} in run {}", spec.id, run.id)};
}

void resolve_approval(IncidentTracker& incidents, const RunRecord& run, const Task& spec, std::string_view how) {
  const IncidentKey key = approval_incident(run, spec);
  incidents.resolve(key, fmt::format("{}: {} {}", run.dag, key.subject, how));
}

}  // namespace

void report_approval(IncidentTracker& incidents, const Run& run, const ApprovalChanged& change) {
  const Task& spec = run.spec(change.task.task);
  const auto found = run.awaiting_approval.find(change.task.task);
  if (found == run.awaiting_approval.end() || found->second.empty())
    return resolve_approval(incidents, run.record, spec, change.answer.empty() ? kNoLongerWaits : change.answer);
  const std::set<TaskIndex>& awaiting = found->second;
  const TaskRecord& first = run.tasks[*awaiting.begin()].record;
  const auto command = [&](const char* verb, const std::string& id) {
    return fmt::format("dagward {} {} {}", verb, run.record.id, shell_word(id));
  };
  const auto zone = zone_of(*run.definition);
  IncidentDetails trouble{
      .summary = fmt::format("{} waits for approval at {}", run.record.dag, first.id),
      .cause = one_line(first.question, std::string::npos),
      .run = run.record.id,
      .notes = {"Without an answer, it fails at " + cctz::format("%Y-%m-%d %H:%M %Z.", first.wait_until->wall, zone)},
      .steps = {{"Say yes", command("approve", first.id)}, {"Say no", command("reject", first.id)}},
      .task = first.id};
  if (awaiting.size() > 1) {
    trouble.summary += fmt::format(" and {} more", awaiting.size() - 1);
    trouble.steps.push_back({"Say yes to all", command("approve", spec.id)});
  }
  incidents.raise(approval_incident(run.record, spec), std::move(trouble));
}

void resolve_approvals(IncidentTracker& incidents, const StoredRun& ended) {
  for (const Task& spec : ended.definition->tasks) {
    if (!spec.extras->approval.empty()) resolve_approval(incidents, ended.record, spec, kNoLongerWaits);
  }
}

void report_missed(IncidentTracker& incidents, const CursorStore& cursors, const DagEntry& dag,
                   const SlotsMissed& missed) {
  const IncidentKey key{dag.id(), IncidentKind::Missed};
  const MissedSlots& slots = missed.slots;
  const Incident* open = incidents.find(key);
  const std::int64_t count = (open == nullptr ? 0 : open->count) + slots.count.value_or(1);
  IncidentDetails trouble{
      .summary = fmt::format("{} missed {}{}", dag.id(), slots.count ? "" : "over ", count_of(count, "slot")),
      .cause = missed.held_by ? fmt::format("run {} was still going", *missed.held_by)
                              : "the daemon was down, or the clock jumped",
      .run = missed.held_by,
      .notes = {fmt::format(
          "The last missed slot was {}. Missed slots do not run later, unless the DAG has 'catchup: all'.",
          schedule::slot_name(slots.last, dag.definition->timezone))},
      .steps = {{"See why", "dagward why " + dag.id()}}};
  if (const auto& outage = missed.outage) {
    trouble.cause = fmt::format("{}the database was unavailable for {}",
                                slots.first < outage->start - 1min ? "the daemon was down, and then " : "",
                                brief(outage->end - outage->start));
  }
  if (cursors.shard_conflict(dag)) trouble.cause = "it starts nothing, as its shards have changed";
  incidents.raise(key, std::move(trouble));
  incidents.update(key, [&](Incident& incident) {
    incident.count = count;
    incident.slots_on_time = 0;
  });
}

void report_started_slot(IncidentTracker& incidents, const SlotStarted& slot) {
  const IncidentKey key{slot.dag, IncidentKind::Missed};
  const Incident* open = incidents.find(key);
  if (open == nullptr) return;
  incidents.update(
      key, [&](Incident& incident) { incident.slots_on_time = slot.is_on_time ? incident.slots_on_time + 1 : 0; });
  if (open->slots_on_time < kSlotsUntilOnTime) return;
  incidents.resolve(key, fmt::format("{} is on time again, after missing {}", slot.dag, count_of(open->count, "slot")));
}

std::vector<const CursorRecord*> orphaned_cursors(const CursorStore& cursors, const TaskBaselines& baselines,
                                                  const DagEntry& dag, const std::string& name) {
  std::vector<const CursorRecord*> family = cursors.family(dag.id(), name);
  for (const TaskIndex index : dag.watched_tasks) {
    const Task& task = dag.definition->tasks[index];
    if (!task.extras->cursor || task.extras->cursor->name != name) continue;
    const std::vector<std::string> parts = baselines.parts_of(dag.id(), task);
    const std::set<std::string_view> present(parts.begin(), parts.end());
    std::erase_if(family, [&](const CursorRecord* cursor) {
      const std::string part = part_of_name(cursor->name);
      // Cursors of other shards make the DAG `broken`, and that incident says more than this one would.
      return cursor->shards != task.shards || (is_made_at_run_time(task) ? !part.empty() : present.contains(part));
    });
  }
  return family;
}

void report_retired(IncidentTracker& incidents, const CursorStore& cursors, const DagEntry& dag) {
  const std::string& id = dag.id();
  const bool leaves_cursors =
      std::ranges::any_of(cursors.of_dag(id), [](const auto& cursor) { return cursor.second.value.has_value(); });
  const bool watches = dag.definition && !dag.definition->watch.empty();
  if (!dag.schedule && !watches && !leaves_cursors) return;
  incidents.raise(
      {id, IncidentKind::Orphaned},
      {.summary = fmt::format("{} is retired, and {}", id,
                              dag.schedule ? "no longer runs on its schedule"
                              : watches    ? "no longer runs for new files"
                                           : "leaves cursors behind"),
       .cause = fmt::format("{} is gone, or has another id now", one_line(dag.record.path)),
       .notes = {fmt::format("If it was renamed, add 'renamed_from: {}' to the new file, to keep its history and "
                             "cursors. If it was meant to go, do nothing.",
                             id)}});
}

void report_likely_rename(IncidentTracker& incidents, const DagEntry& dag) {
  const std::string& id = dag.id();
  const IncidentKey key{id, IncidentKind::Broken, "renamed_from"};
  const std::vector<std::string>& retired = dag.record.likely_renamed_from;
  if (retired.empty() || !dag.record.paused)
    return incidents.resolve(key, id + " no longer waits to hear whether it was renamed");
  incidents.raise(key,
                  {.summary = fmt::format("{} starts paused, since it may be a renamed DAG", id),
                   .cause = fmt::format("{} appeared as {} retired with the same cursors, and would load all from the "
                                        "beginning; add 'renamed_from: {}' to its file, or resume it",
                                        id, some_of(retired), retired.size() == 1 ? retired.front() : "OLD_ID"),
                   .notes = {"With 'renamed_from', it takes over the history and cursors, and resumes by itself."},
                   .steps = {{"If it is a new DAG", "dagward resume " + id}}});
}

void report_orphaned_cursors(IncidentTracker& incidents, const CursorStore& cursors, const TaskBaselines& baselines,
                             const DagEntry& dag, const Dag& earlier) {
  const std::string& id = dag.id();
  std::map<std::string_view, const Task*> owners;
  for (const Task& task : dag.definition->tasks) {
    if (task.extras->cursor) owners.emplace(task.extras->cursor->name, &task);
  }
  for (const Task& task : earlier.tasks) {
    if (!task.extras->cursor) continue;
    const std::string& name = task.extras->cursor->name;
    const auto owner = owners.find(name);
    const bool has_owner = owner != owners.end();
    const auto orphans = has_owner && owner->second->extras->matrix == task.extras->matrix
                             ? std::vector<const CursorRecord*>()
                             : orphaned_cursors(cursors, baselines, dag, name);
    if (orphans.empty()) continue;
    const CursorRecord& first = *orphans.front();
    incidents.raise(
        {id, IncidentKind::Orphaned, name},
        {.summary = fmt::format("{} has left its cursor {}{} behind", id, first.name,
                                orphans.size() > 1 ? fmt::format(" and {} more", orphans.size() - 1) : ""),
         .cause = fmt::format("no task has that cursor any more; it stands at {}", in_quotes(*first.value)),
         .notes =
             {has_owner
                  ? "If an instance has a new name, give it that value with 'dagward cursor set', or it starts from "
                    "the beginning."
                  : fmt::format(
                        "If the task was renamed, give it 'cursor: {{name: {}}}', or it starts from the beginning.",
                        name)},
         .steps = {{"If it was meant to go",
                    fmt::format("dagward cursor reset {} {}", id, shell_word(has_owner ? first.name : name))}}});
  }
}

void report_given_up(IncidentTracker& incidents, const BackfillRecord& backfill) {
  const std::string rest = fmt::format("dagward backfill {} --from {} --to {} --missing", backfill.dag,
                                       format_time(backfill.first), format_time(backfill.last));
  incidents.raise({backfill.dag, IncidentKind::Orphaned, fmt::format("{}{}", kBackfillSubject, backfill.id)},
                  {.summary = fmt::format("backfill {} of {} is given up after {} of its {}", backfill.id, backfill.dag,
                                          backfill.started, count_of(backfill.total, "slot")),
                   .cause = backfill.cause,
                   .steps = {{"Mend the file, then run the remaining slots (add --param if the DAG needs it)", rest}}});
}

std::string resolved_by_schedules_off(const DagEntry& dag) {
  return dag.id() + " is no longer expected to run by itself, as the configuration has 'schedules: false'";
}

bool is_about_backfill(const IncidentKey& key) {
  return key.kind == IncidentKind::Orphaned && key.subject.starts_with(kBackfillSubject);
}

void report_folder(IncidentTracker& incidents, const DagRegistry& dags) {
  const IncidentKey key{"", IncidentKind::Broken, "folder"};
  if (dags.unusable_folders().empty()) return incidents.resolve(key, "the DAG folder can be read again");
  const auto& [folder, cause] = *dags.unusable_folders().begin();
  incidents.raise(
      key,
      {.summary = "the DAG folder cannot be read, or is empty",
       .cause = cause,
       .notes =
           {"The DAGs keep running in their last good versions. Edits have no effect until the folder can be read."},
       .steps = {{"Look at it", "ls -laL " + shell_word(folder)}}},
      {signature_of(cause)});
}

}  // namespace dagward::engine
