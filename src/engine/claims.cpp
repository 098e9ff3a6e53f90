#include "claims.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "dagward/model/text.hpp"

namespace dagward::engine {
namespace {

using Rivals = std::vector<const DagFile*>;

/// The file that had the id; else the only one that is named after it; else none, as a guess might run a stale copy.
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

void refuse_unfinished_renames(std::map<std::string, Claim>& claims, const std::map<std::string, DagState>& known) {
  for (auto& [id, claim] : claims) {
    if (!claim.dag) continue;
    const std::string earlier_id = claim.dag->renamed_from;
    const auto earlier = claims.find(earlier_id);
    const auto dag = known.find(id);
    if (earlier == claims.end() || (dag != known.end() && dag->second.record.took_over == earlier_id)) continue;
    claim.dag = nullptr;
    claim.error = fmt::format("{} has 'renamed_from: {}', but {} still has that id; delete that file",
                              one_line(claim.path), earlier_id, one_line(earlier->second.path));
  }
}

}  // namespace

std::map<std::string, Claim> settle_claims(const Catalog& catalog, const std::map<std::string, DagState>& known) {
  std::map<std::string_view, std::string_view> id_by_path;
  for (const auto& [id, dag] : known) {
    if (dag.definition && !dag.record.retired_at) id_by_path.emplace(dag.record.path, id);
  }
  std::map<std::string, Rivals> rivals_by_id;
  for (const DagFile& file : catalog.files) {
    const auto earlier = file.dag ? id_by_path.end() : id_by_path.find(file.path);
    rivals_by_id[earlier == id_by_path.end() ? file.id : std::string(earlier->second)].push_back(&file);
  }

  std::map<std::string, Claim> claims;
  for (const auto& [id, rivals] : rivals_by_id) {
    const auto dag = known.find(id);
    const bool is_active = dag != known.end() && !dag->second.record.retired_at;
    const DagFile* holder = holder_among(rivals, id, is_active ? dag->second.record.path : "");
    Claim& claim = claims[id];
    if (holder != nullptr) claim = {holder->path, holder->dag, holder->error};
    if (rivals.size() > 1)
      claim.error = clash_error(rivals, id, holder) + (claim.error.empty() ? "" : "\n") + claim.error;
  }
  refuse_unfinished_renames(claims, known);
  return claims;
}

}  // namespace dagward::engine
