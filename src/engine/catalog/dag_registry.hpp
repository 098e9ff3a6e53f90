#pragma once

#include <functional>
#include <map>
#include <set>

#include "dagward/model/answers/views.hpp"
#include "engine/catalog/dag_entry.hpp"
#include "engine/catalog/id_holders.hpp"
#include "engine/core/context.hpp"

namespace dagward::engine {

/// Owns the DAGs' records and definitions, and keeps them equal to the files in the DAG folder.
class DagRegistry {
 public:
  DagRegistry(Context& context, std::vector<StoredDag> stored, const std::vector<FolderTree>& trees);

  /// Takes in a reading of the folder: DAGs appear, change, are renamed or retire.
  void load(const Catalog& catalog);
  /// Empties the old id's entry, once every other part of the engine has handled the `DagRenamed` event.
  void finish_rename(const DagRenamed& rename);

  /// Lets `change` edit the DAG's record, and saves the record if that made a difference. Several parts of the engine
  /// keep fields in the record, and all of them change those fields through this call.
  void update(const DagEntry& dag, const std::function<void(DagRecord&)>& change);

  [[nodiscard]] const std::map<std::string, DagEntry>& all() const { return dags_; }
  [[nodiscard]] const DagEntry& at(const std::string& id) const { return dags_.at(id); }
  /// These look up an id that a person has typed, and word the refusal. Only `find` also finds a retired DAG.
  [[nodiscard]] Answer<const DagEntry*> find(const std::string& id) const;
  [[nodiscard]] Answer<const DagEntry*> find_active(const std::string& id) const;
  /// Returns the DAG that has this id, or else the one that has taken over from it. It returns null if both are
  /// retired or unknown.
  [[nodiscard]] const DagEntry* find_or_heir(const std::string& id) const;
  /// Says what is wrong with an id that a file gives under `key`, if no DAG has that id now.
  [[nodiscard]] std::optional<std::string> problem_of_name(std::string_view key, const std::string& id) const;

  /// Returns the tree that belongs to the DAG's definition, and so the one for a new run.
  [[nodiscard]] Tree tree_of(const DagEntry& dag) const;
  /// Gives the run the present tree of its DAG, and the present version and tree of each DAG that it may call.
  void give_present_tree(StoredRun& run) const;
  /// Whether the run and its callees have the trees that they would be given now.
  [[nodiscard]] bool has_present_tree(const RunRecord& run) const;
  /// Returns the commits that a new run of any DAG may get.
  [[nodiscard]] std::set<std::string> revisions() const;
  /// If the DAGs come from `git`, this has the live commit and then its first parents.
  [[nodiscard]] const std::vector<Commit>& history() const { return history_; }

  [[nodiscard]] const std::string& folder() const { return folder_; }
  /// For each folder that could not be read or was found empty, what is wrong with it.
  [[nodiscard]] const std::map<std::string, std::string>& unusable_folders() const { return unusable_folders_; }
  [[nodiscard]] const std::vector<std::string>& folder_problems() const { return folder_problems_; }

 private:
  /// Suggests the id that may have been meant. The text is empty if none is near.
  [[nodiscard]] std::string hint_for(const std::string& id) const;
  /// The ids that a file has, or names in `renamed_from`.
  using ClaimedIds = std::set<std::string_view>;

  void take_file(const std::string& id, const IdHolder& file, const ClaimedIds& claimed, const Catalog& catalog);
  void follow_rename(DagEntry& dag, const Dag& file, const ClaimedIds& claimed);
  /// If the DAG's id was given up in a rename, returns the DAG that has its state now, unless that has a file.
  DagEntry* heir_without_file(const DagEntry& dag, const ClaimedIds& claimed);
  void use_definition(DagEntry& dag, DagPtr definition);
  void install(DagEntry& dag, const DagPtr& definition);
  void begin_rename(DagEntry& heir, DagEntry& old);
  void return_from_retirement(DagEntry& dag, bool has_valid_file);
  void note_absence(DagEntry& dag, const Catalog& catalog);
  void find_unusable_folders(const Catalog& catalog);
  void pause_likely_renames();
  void keep_tree(DagEntry& dag, const Catalog& catalog) const;
  void take_trees(const std::map<std::string, Tree>& trees);

  Context& context_;
  std::map<std::string, DagEntry> dags_;
  std::map<std::string, Tree> trees_;
  std::vector<Commit> history_;
  std::set<std::string> come_or_gone_;  ///< The DAGs that have got their first definition or retired in this `load`.
  std::string folder_;
  std::map<std::string, std::string> unusable_folders_;
  std::vector<std::string> folder_problems_;
};

}  // namespace dagward::engine
