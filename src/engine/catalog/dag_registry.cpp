#include "engine/catalog/dag_registry.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "dagward/model/text.hpp"
#include "engine/catalog/callees.hpp"
#include "engine/catalog/holiday_changes.hpp"
#include "engine/catalog/likely_renames.hpp"

namespace dagward::engine {
namespace {

/// A file that is back this soon was only being replaced, so the slots in between count as late, not as retired.
constexpr Duration kBriefAbsence = 1min;

std::optional<schedule::Schedule> schedule_of(const Dag& definition) {
  if (definition.schedules.empty()) return std::nullopt;
  // A zone that has left the machine fails the file's own check too, so the DAG shows as broken.
  auto parsed = schedule::Schedule::of(definition);
  return parsed ? std::optional(std::move(*parsed)) : std::nullopt;
}

}  // namespace

DagRegistry::DagRegistry(Context& context, std::vector<StoredDag> stored, const std::vector<FolderTree>& trees)
    : context_(context) {
  for (const FolderTree& each : trees) trees_.emplace(each.folder, each.tree.value());
  for (StoredDag& each : stored) {
    DagEntry& dag = dags_[each.record.id];
    dag.record = std::move(each.record);
    use_definition(dag, std::move(each.definition));
  }
}

void DagRegistry::update(const DagEntry& dag, const std::function<void(DagRecord&)>& change) {
  DagRecord& record = dags_.at(dag.id()).record;
  const DagRecord before = record;
  change(record);
  if (record != before) context_.batch.save(record);
}

std::string DagRegistry::hint_for(const std::string& id) const {
  std::vector<std::string_view> ids;
  for (const auto& [known, dag] : dags_) {
    if (!dag.is_retired()) ids.push_back(known);
  }
  return did_you_mean(id, ids);
}

Answer<const DagEntry*> DagRegistry::find(const std::string& id) const {
  if (const auto found = dags_.find(id); found != dags_.end()) return &found->second;
  const std::string hint = hint_for(id);
  return refuse(Refusal::Kind::NotFound,
                "there is no DAG " + in_quotes(id) + (hint.empty() ? "; 'dagward status' lists them" : hint));
}

Answer<const DagEntry*> DagRegistry::find_active(const std::string& id) const {
  auto dag = find(id);
  if (dag && (*dag)->is_retired())
    return refuse(Refusal::Kind::NotFound, in_quotes(id) + " is retired: no file has that id");
  return dag;
}

const DagEntry* DagRegistry::find_or_heir(const std::string& id) const {
  if (const auto found = dags_.find(id); found != dags_.end() && !found->second.is_retired()) return &found->second;
  for (const auto& [each, dag] : dags_) {
    if (!dag.is_retired() && dag.record.applied_renamed_from == id) return &dag;
  }
  return nullptr;
}

std::optional<std::string> DagRegistry::problem_of_name(std::string_view key, const std::string& id) const {
  const DagEntry* dag = find_or_heir(id);
  if (dag == nullptr) return fmt::format("'{}' names {}, and there is no such DAG{}", key, in_quotes(id), hint_for(id));
  if (dag->id() != id) return fmt::format("'{}' names {}, which is now {}", key, in_quotes(id), in_quotes(dag->id()));
  return std::nullopt;
}

void DagRegistry::load(const Catalog& catalog) {
  find_unusable_folders(catalog);
  const auto holders = find_id_holders(catalog, dags_);
  ClaimedIds claimed;
  for (const auto& [id, file] : holders) {
    claimed.insert(id);
    if (file.dag) claimed.insert(file.dag->renamed_from);
  }
  for (const auto& [id, file] : holders) take_file(id, file, claimed, catalog);
  for (auto& [id, dag] : dags_) {
    if (!dag.is_retired() && !dag.is_being_renamed && !holders.contains(id)) note_absence(dag, catalog);
  }
  pause_likely_renames();
  take_trees(catalog.trees);
  history_ = catalog.history;
  context_.emit(FolderRead{});
}

Tree DagRegistry::tree_of(const DagEntry& dag) const {
  if (dag.record.kept_tree) return *dag.record.kept_tree;
  const auto found = dag.definition ? trees_.find(dag.definition->folder) : trees_.end();
  return found == trees_.end() ? Tree() : found->second;
}

void DagRegistry::give_present_tree(StoredRun& run) const {
  run.record.tree = tree_of(at(run.record.dag));
  give_callees(run, [this](const std::string& name) -> std::optional<CalledDag> {
    const DagEntry* dag = find_or_heir(name);
    if (dag == nullptr || !dag->definition || !dag->record.version) return std::nullopt;
    return CalledDag{dag->id(), {*dag->record.version, tree_of(*dag)}, dag->definition};
  });
}

bool DagRegistry::has_present_tree(const RunRecord& run) const {
  const auto is_present = [&](const auto& callee) { return callee.second.tree == tree_of(at(callee.first)); };
  return run.tree == tree_of(at(run.dag)) && std::ranges::all_of(run.callees, is_present);
}

std::set<std::string> DagRegistry::revisions() const {
  std::set<std::string> revisions;
  for (const auto& [folder, tree] : trees_) revisions.insert(tree.revision);
  for (const auto& [id, dag] : dags_) {
    if (dag.record.kept_tree && dag.definition && !dag.is_retired()) revisions.insert(dag.record.kept_tree->revision);
  }
  return revisions;
}

void DagRegistry::pause_likely_renames() {
  for (auto& [id, retired] : find_likely_renames(dags_, std::exchange(come_or_gone_, {}), context_.now.wall)) {
    DagRecord& record = dags_.at(id).record;
    // A DAG that retires later has less to do with this one than those that retired as it appeared.
    if (!record.likely_renamed_from.empty()) continue;
    record.paused = true;
    record.likely_renamed_from = std::move(retired);
    context_.batch.save(record);
    context_.emit(DagChanged{id});
  }
}

// The last good version of a file may not fit the scripts that have come with the broken one. A folder that has changed
// in place has no earlier state to keep.
void DagRegistry::keep_tree(DagEntry& dag, const Catalog& catalog) const {
  Tree tree = tree_of(dag);
  const auto present = dag.definition ? catalog.trees.find(dag.definition->folder) : catalog.trees.end();
  const bool is_in_place = present != catalog.trees.end() && present->second.folder == tree.folder;
  dag.record.kept_tree = tree.folder.empty() || is_in_place ? std::nullopt : std::optional(std::move(tree));
}

// Going back to an earlier commit brings back the old id, in a file that cannot have a `renamed_from`.
DagEntry* DagRegistry::heir_without_file(const DagEntry& dag, const ClaimedIds& claimed) {
  if (dag.record.renamed_to.empty()) return nullptr;
  DagEntry* heir = &dags_.at(dag.record.renamed_to);
  for (std::size_t steps = 0; !heir->record.renamed_to.empty() && steps < dags_.size(); ++steps)
    heir = &dags_.at(heir->record.renamed_to);
  return heir->definition && !heir->is_being_renamed && !claimed.contains(heir->id()) ? heir : nullptr;
}

void DagRegistry::follow_rename(DagEntry& dag, const Dag& file, const ClaimedIds& claimed) {
  DagEntry* old = heir_without_file(dag, claimed);
  dag.record.renamed_to.clear();
  if (std::exchange(dag.record.applied_renamed_from, file.renamed_from) != file.renamed_from) {
    const auto named = dags_.find(file.renamed_from);
    if (named != dags_.end() && !named->second.is_being_renamed && (old == nullptr || named->second.definition))
      old = &named->second;
  }
  if (old != nullptr) begin_rename(dag, *old);
}

void DagRegistry::take_trees(const std::map<std::string, Tree>& trees) {
  auto earlier = std::exchange(trees_, trees);
  for (const auto& [folder, tree] : trees_) {
    const auto known = earlier.extract(folder);
    if (!known || known.mapped() != tree) context_.batch.save(FolderTree{folder, tree});
  }
  for (const auto& [folder, tree] : earlier) context_.batch.save(FolderTree{folder, std::nullopt});
}

void DagRegistry::find_unusable_folders(const Catalog& catalog) {
  folder_ = catalog.folder;
  unusable_folders_ = catalog.unreadable;
  const bool had_dags = std::ranges::any_of(dags_, [](const auto& dag) { return !dag.second.is_retired(); });
  if (catalog.files.empty() && !catalog.has_disabled_files && had_dags) {
    unusable_folders_.try_emplace(
        folder_, fmt::format("the folder {} has no DAG files, so nothing is retired; if that is meant, leave a "
                             "file named _none.yaml in it",
                             one_line(folder_)));
  }
  const auto earlier = std::exchange(folder_problems_, {});
  for (const auto& [folder, problem] : unusable_folders_) {
    folder_problems_.push_back(problem);
    if (std::ranges::find(earlier, problem) == earlier.end()) context_.batch.log(Notice::Level::Error, problem);
  }
}

void DagRegistry::take_file(const std::string& id, const IdHolder& file, const ClaimedIds& claimed,
                            const Catalog& catalog) {
  DagEntry& dag = dags_[id];
  const DagRecord before = dag.record;
  dag.record.id = id;
  dag.record.path = file.path;
  if (file.dag) follow_rename(dag, *file.dag, claimed);
  if (dag.is_retired()) return_from_retirement(dag, file.dag != nullptr);
  if (file.dag) {
    install(dag, with_holidays_in_force(dag, file.dag, context_.now.wall));
    dag.record.kept_tree.reset();
  } else {
    keep_tree(dag, catalog);
  }
  if (std::exchange(dag.record.error, file.error) != file.error && !file.error.empty()) {
    context_.batch.log(
        Notice::Level::Error,
        fmt::format("{} is broken{}:\n{}", id, dag.definition ? "; its last good version goes on" : "", file.error));
  }
  if (dag.record == before) return;
  context_.batch.save(dag.record);
  context_.emit(DagChanged{id});
}

void DagRegistry::use_definition(DagEntry& dag, DagPtr definition) {
  context_.emit(DefinitionReplaced{dag.id(), std::exchange(dag.definition, std::move(definition))});
  dag.schedule = dag.definition ? schedule_of(*dag.definition) : std::nullopt;
  dag.watched_tasks.clear();
  for (TaskIndex index = 0; dag.definition && index < dag.definition->tasks.size(); ++index) {
    const Task& task = dag.definition->tasks[index];
    if (task.extras->cursor || !task.extras->expect.empty()) dag.watched_tasks.push_back(index);
  }
}

void DagRegistry::install(DagEntry& dag, const DagPtr& definition) {
  const DagPtr old = dag.definition;
  const Time now = context_.now.wall;
  if (old && dag.record.version && (old == definition || *old == *definition)) {
    dag.definition = definition;
    // The zone may have new rules, or may have been missing when the stored definition was read.
    if (!definition->schedules.empty() && (!dag.schedule || dag.schedule->zone() != zone_of(*definition))) {
      dag.schedule = schedule_of(*definition);
      context_.emit(DagChanged{dag.id()});
    }
    return;
  }
  if (!old) {
    come_or_gone_.insert(dag.id());
    dag.record.paused = dag.record.paused || definition->start_paused;
    dag.record.slot_mark = std::max(dag.record.slot_mark, now);
    dag.record.watched_since = now;
    if (!dag.record.last_interval_end) dag.record.last_interval_end = now;
  } else if (old->schedules != definition->schedules || old->timezone != definition->timezone) {
    context_.emit(SlotsVoided{dag.id(), dag.schedule, MissReason::Rescheduled});
    dag.record.rescheduled_at = now;
  }
  dag.record.version = context_.batch.add_version(definition);
  use_definition(dag, definition);
  context_.batch.log(Notice::Level::Info, fmt::format("{} {}", dag.id(), old ? "is updated" : "is loaded"));
}

// The new id may have run for a while already, if `renamed_from` was added only after the rename.
void DagRegistry::begin_rename(DagEntry& heir, DagEntry& old) {
  DagRecord& record = heir.record;
  if (!heir.definition && old.definition) {
    record.retired_at = old.record.retired_at;
    record.paused = old.record.paused;
    record.watched_since = old.record.watched_since;
    record.rescheduled_at = old.record.rescheduled_at;
    record.failures_in_a_row = old.record.failures_in_a_row;
    record.skips_in_a_row = old.record.skips_in_a_row;
    record.succeeded_upstreams = old.record.succeeded_upstreams;
    // The file's own definition replaces this one next, and is compared with it as with any earlier version.
    heir.definition = old.definition;
    heir.schedule = old.schedule;
  }
  record.slot_mark = std::max(record.slot_mark, old.record.slot_mark);
  record.last_interval_end = std::max(record.last_interval_end, old.record.last_interval_end);
  // The pause that waited for this very decision ends with it.
  if (!record.likely_renamed_from.empty()) {
    record.paused = heir.definition && heir.definition->start_paused;
    record.rescheduled_at = context_.now.wall;
  }
  record.paused = record.paused || old.record.paused;
  // A DAG that is renamed once more has still not been decided on.
  record.likely_renamed_from = old.record.likely_renamed_from;
  record.silenced_until = std::max(record.silenced_until, old.record.silenced_until);
  if (old.record.last_success > record.last_success) {
    record.last_success = old.record.last_success;
    record.succeeded_source = old.record.succeeded_source;
    record.succeeded_revision = old.record.succeeded_revision;
  }
  // This flag keeps the old id from being retired as if its file were deleted, and keeps a second DAG with the same
  // `renamed_from` from inheriting too.
  old.is_being_renamed = true;
  context_.emit(DagRenamed{old.id(), heir.id()});
}

void DagRegistry::finish_rename(const DagRenamed& rename) {
  DagEntry& old = dags_.at(rename.from);
  // An id that had nothing left to give goes on pointing at the DAG that got its state.
  std::string heir = old.definition ? rename.to : old.record.renamed_to;
  old.record = {.id = old.id(),
                .retired_at = context_.now.wall,
                .slot_mark = old.record.slot_mark,
                .renamed_to = std::move(heir)};
  old.is_being_renamed = false;
  use_definition(old, nullptr);
  context_.batch.save(old.record);
  old.renamed_up_to = context_.batch.add_rename(rename.from, rename.to).last_run;
  dags_.at(rename.to).renamed_up_to = 0;
  context_.batch.log(Notice::Level::Info,
                     fmt::format("{} takes over the history and cursors of {}", rename.to, rename.from));
}

void DagRegistry::return_from_retirement(DagEntry& dag, bool has_valid_file) {
  if (context_.now.wall - *std::exchange(dag.record.retired_at, std::nullopt) > kBriefAbsence) {
    context_.emit(SlotsVoided{dag.id(), dag.schedule, MissReason::Retired});
    dag.record.watched_since = context_.now.wall;
  }
  // An invalid file must not bring back a version that was deleted on purpose.
  if (has_valid_file) return;
  dag.record.version.reset();
  use_definition(dag, nullptr);
}

// A DAG whose file is missing retires, unless its folder is in doubt, where the absence of a file proves nothing.
void DagRegistry::note_absence(DagEntry& dag, const Catalog& catalog) {
  const auto doubt = std::ranges::find_if(unusable_folders_, [&](const auto& each) {
    return each.first == folder_ || dag.record.path.starts_with(each.first + "/");
  });
  keep_tree(dag, catalog);
  if (doubt == unusable_folders_.end()) {
    dag.record.retired_at = context_.now.wall;
    dag.record.error.clear();
    come_or_gone_.insert(dag.id());
    context_.batch.log(Notice::Level::Info, dag.id() + " is retired: its file is gone, and its history stays");
    context_.emit(DagRetired{dag.id()});
  } else if (std::exchange(dag.record.error, doubt->second) == doubt->second) {
    return;
  }
  context_.batch.save(dag.record);
  context_.emit(DagChanged{dag.id()});
}

}  // namespace dagward::engine
