#include "dagfile/ignore/other_tools.hpp"

#include <algorithm>
#include <array>

#include "dagfile/keys/keys.hpp"
#include "dagfile/shell/command_line.hpp"
#include "dagward/dagfile/yaml.hpp"
#include "dagward/model/states.hpp"
#include "dagward/model/text.hpp"

namespace dagward::dagfile {
namespace {

// clang-format off
constexpr auto kProjects = std::to_array<Project>({
    {"dbt", "dbt_project.yml",
     "models seeds snapshots macros tests analyses target dbt_packages dbt_project.yml packages.yml package-lock.yml "
     "dependencies.yml selectors.yml profiles.yml"},
    {"Helm", "Chart.yaml", "templates charts crds values.yaml"},
    {"Kustomize", "kustomization.yaml kustomization.yml"},
    {"Docker Compose", "docker-compose.yml docker-compose.yaml compose.yml compose.yaml"},
});

/// Each tool, and what the names of its files are up to their first dot.
constexpr auto kToolsByName = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"Docker Compose", "docker-compose compose"},  {"dbt", "profiles"},
    {"conda", "environment conda-lock"},           {"pnpm", "pnpm-lock pnpm-workspace"},
    {"MkDocs", "mkdocs"},                          {"OpenAPI", "openapi swagger"},
    {"Prometheus", "prometheus alertmanager"},     {"Codecov", "codecov"},
    {"Task", "Taskfile"},                          {"Azure Pipelines", "azure-pipelines"},
    {"Bitbucket", "bitbucket-pipelines"},          {"CodeBuild", "buildspec"},
    {"Skaffold", "skaffold"},                      {"Serverless", "serverless"},
    {"Meltano", "meltano"},                        {"DVC", "dvc"},
    {"Great Expectations", "great_expectations"},  {"Dependabot", "dependabot"},
});
// clang-format on

/// Top-level keys that those tools' files have, and that no DAG has.
constexpr std::string_view kOtherToolsKeys =
    "apiVersion version config-version services include models sources packages dependencies channels lockfileVersion "
    "site_name openapi swagger global scrape_configs route coverage codecov comment trigger stages pipelines service "
    "config_version";

/// A DAG file has one of these, or its author has tried to write one.
constexpr auto kDagOnlyKeys = names("tasks", "extends");

/// A DAG whose `tasks` has gone, or has the name that it has in other schedulers, is likely to have one of these.
constexpr std::string_view kLikelyDagKeys = "schedule after watch steps jobs run";

/// Finds the top-level keys even in text that does not parse, such as a template or a DAG with a mistake of syntax.
std::vector<std::string> keys_at_line_starts(std::string_view text) {
  std::vector<std::string> keys;
  for (const std::string_view line : split(text, '\n')) {
    const std::string_view key = line.substr(0, line.find_first_of(": \t#"));
    if (!key.empty()) keys.emplace_back(key);
  }
  return keys;
}

bool has_any_key(const std::vector<std::string>& keys, std::string_view list) {
  return std::ranges::any_of(keys, [&](const std::string& key) { return is_listed(key, list); });
}

bool has_only_dag_keys(const std::vector<std::string>& keys) {
  return std::ranges::all_of(keys, [](const std::string& key) {
    return key.starts_with("x-") || std::ranges::count(dag_keys(), key, &Key<DagDraft>::name) > 0;
  });
}

enum class FilePlace : std::uint8_t { OutsideProject, InProject, InToolsFolder, ToolsOwnFile };

bool has_other_content(const os::Path& path, FilePlace place) {
  SourceFile source(path, os::try_read_file(path, kLargestFile).value_or(""));
  std::vector<std::string> keys = keys_at_line_starts(source.text());
  const bool has_tools_key = has_any_key(keys, kOtherToolsKeys);
  // Task is the one tool whose files have `tasks` too.
  if (path.stem() == "Taskfile" && has_tools_key) return true;

  // Parsing is slow and lock files are large, so it is left out where it could not find a key that matters.
  const bool may_hide_key =
      std::ranges::any_of(kDagOnlyKeys, [&](std::string_view key) { return source.text().contains(key); });
  bool is_sound = false;
  if (may_hide_key || !has_tools_key) {
    const Document document(source);
    const Node* root = document.root();
    is_sound = root != nullptr && !root->entries.empty() && source.mistake_count() == 0;
    if (is_sound) keys.clear();
    for (const Entry& entry : root != nullptr ? std::span(root->entries) : std::span<const Entry>())
      keys.push_back(entry.key->text);
  }
  if (std::ranges::any_of(keys, [](const std::string& key) { return nearest(key, kDagOnlyKeys).has_value(); }))
    return false;
  if (has_tools_key) return true;
  if (has_any_key(keys, kLikelyDagKeys) || (may_hide_key && !is_sound)) return false;
  switch (place) {
    case FilePlace::OutsideProject: return false;
    case FilePlace::InProject: return is_sound && !has_only_dag_keys(keys);
    case FilePlace::InToolsFolder: break;
    case FilePlace::ToolsOwnFile: return true;
  }
  const bool has_only_comments = keys.empty() && source.text().contains('#');
  const bool is_template = source.text().contains("{{-") || source.text().contains("{{ ");
  return has_only_comments || is_template || (is_sound && !has_only_dag_keys(keys));
}

}  // namespace

const Project* project_marked_by(std::string_view name) {
  const auto* found =
      std::ranges::find_if(kProjects, [&](const Project& each) { return is_listed(name, each.markers); });
  return found == kProjects.end() ? nullptr : found;
}

std::optional<std::string_view> other_tool_of(const os::Path& path, const Project* project,
                                              std::string_view first_name) {
  const std::string name = path.filename();
  const auto* named = std::ranges::find_if(
      kToolsByName, [&](const auto& each) { return is_listed(name.substr(0, name.find('.')), each.second); });
  const std::string_view of_project = project != nullptr ? project->tool : "";
  const std::string_view tool = named != kToolsByName.end() ? named->first : of_project;
  if (tool.empty()) return std::nullopt;
  FilePlace place = project != nullptr ? FilePlace::InProject : FilePlace::OutsideProject;
  if (project != nullptr && is_listed(first_name, project->own_names))
    place = first_name == name ? FilePlace::ToolsOwnFile : FilePlace::InToolsFolder;
  if (!has_other_content(path, place)) return std::nullopt;
  return tool;
}

}  // namespace dagward::dagfile
