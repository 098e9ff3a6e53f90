#include "engine/catalog/id_holders.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>
#include <span>

#include "dagward/model/text.hpp"

namespace dagward::engine {
namespace {

using Rivals = std::vector<const DagFile*>;

/// The file that had the id keeps it. Otherwise it goes to the only file that is named after it. If there is no such
/// file, nobody gets it, because a guess might run a stale copy.
const DagFile* holder_among(const Rivals& rivals, const std::string& id, const std::string& earlier_path) {
  if (rivals.size() == 1) return rivals.front();
  const auto incumbent = std::ranges::find(rivals, earlier_path, &DagFile::path);
  if (incumbent != rivals.end()) return *incumbent;
  const auto is_named_after = [&](const DagFile* file) { return std::filesystem::path(file->path).stem() == id; };
  return std::ranges::count_if(rivals, is_named_after) == 1 ? *std::ranges::find_if(rivals, is_named_after) : nullptr;
}

std::string clash_error(const Rivals& rivals, const std::string& id, const DagFile* holder) {
  constexpr std::size_t kMostListed = 10;
  std::vector<std::string> paths;
  for (const DagFile* file : std::span(rivals).first(std::min(rivals.size(), kMostListed)))
    paths.push_back(one_line(file->path));
  return fmt::format("the id {} is in {} files: {}; {}", in_quotes(id), rivals.size(), fmt::join(paths, " and "),
                     holder != nullptr ? one_line(holder->path) + " keeps it" : "none of them is loaded");
}

void refuse_unfinished_renames(std::map<std::string, IdHolder>& holders, const std::map<std::string, DagEntry>& known) {
  for (auto& [id, holder] : holders) {
    if (!holder.dag) continue;
    const std::string earlier_id = holder.dag->renamed_from;
    const auto earlier = holders.find(earlier_id);
    const auto dag = known.find(id);
    if (earlier == holders.end() || (dag != known.end() && dag->second.record.applied_renamed_from == earlier_id))
      continue;
    holder.dag = nullptr;
    holder.error = fmt::format("{} has 'renamed_from: {}', but {} still has that id; delete that file",
                               one_line(holder.path), earlier_id, one_line(earlier->second.path));
  }
}

}  // namespace

std::map<std::string, IdHolder> find_id_holders(const Catalog& catalog, const std::map<std::string, DagEntry>& known) {
  std::map<std::string_view, std::string_view> id_by_path;
  for (const auto& [id, dag] : known) {
    if (dag.definition && !dag.record.retired_at) id_by_path.emplace(dag.record.path, id);
  }
  std::map<std::string, Rivals> rivals_by_id;
  for (const DagFile& file : catalog.files) {
    const auto earlier = file.dag ? id_by_path.end() : id_by_path.find(file.path);
    rivals_by_id[earlier == id_by_path.end() ? file.id : std::string(earlier->second)].push_back(&file);
  }

  std::map<std::string, IdHolder> holders;
  for (const auto& [id, rivals] : rivals_by_id) {
    const auto dag = known.find(id);
    const bool is_active = dag != known.end() && !dag->second.record.retired_at;
    const DagFile* file = holder_among(rivals, id, is_active ? dag->second.record.path : "");
    IdHolder& holder = holders[id];
    if (file != nullptr) holder = {file->path, file->dag, file->error};
    if (rivals.size() > 1)
      holder.error = clash_error(rivals, id, file) + (holder.error.empty() ? "" : "\n") + holder.error;
  }
  refuse_unfinished_renames(holders, known);
  return holders;
}

}  // namespace dagward::engine
