#include "dagfile/compare/lookalikes.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <set>

namespace dagward::dagfile {
namespace {

template <class Describe>
std::string of_tasks(const FileOfId& file, Describe describe) {
  if (!file.dag) return "";
  std::set<std::string> parts;
  for (const Task& task : file.dag->tasks) parts.insert(describe(task));
  parts.erase("");
  return fmt::to_string(fmt::join(parts, "\n"));
}

std::string command_text(const Task& task) { return fmt::format("{}{}", task.script, fmt::join(task.argv, " ")); }

/// What a renamed DAG may have kept, from the surest sign to the weakest. An empty text is no sign. The DAGs of one
/// base have the same tasks, and differ only in their variables.
constexpr auto kLikenesses = std::to_array<std::string (*)(const FileOfId&)>({
    [](const FileOfId& file) { return file.path_in_folder; },
    [](const FileOfId& file) { return file.dag ? file.dag->source : ""; },
    [](const FileOfId& file) { return file.dag && !file.dag->env.empty() ? fmt::format("{}", file.dag->env) : ""; },
    [](const FileOfId& file) { return of_tasks(file, command_text); },
    [](const FileOfId& file) { return of_tasks(file, [](const Task& task) { return task.id; }); },
    [](const FileOfId& file) {
      return of_tasks(file, [](const Task& task) { return task.extras->cursor ? task.extras->cursor->name : ""; });
    },
});

}  // namespace

std::map<std::string, std::string> find_lookalikes(FilesById retired, FilesById appeared) {
  std::map<std::string, std::string> pairs;
  for (const auto likeness : kLikenesses) {
    std::multimap<std::string, std::string> candidates;
    for (const auto& [id, file] : appeared) candidates.emplace(likeness(file), id);
    candidates.erase("");
    std::erase_if(retired, [&](const auto& old) {
      const std::string sign = likeness(old.second);
      const auto found = candidates.lower_bound(sign);
      if (found == candidates.end() || found->first != sign) return false;
      pairs.emplace(old.first, found->second);
      appeared.erase(found->second);
      candidates.erase(found);
      return true;
    });
  }
  return pairs;
}

}  // namespace dagward::dagfile
