#include "cli/checking/check_command.hpp"

#include <fmt/core.h>

#include "cli/checking/check_report.hpp"
#include "cli/framework/client.hpp"
#include "cli/framework/terminal.hpp"
#include "dagward/daemon/stated_config.hpp"
#include "dagward/dagfile/dagfile.hpp"
#include "dagward/dagfile/folder.hpp"
#include "dagward/model/text.hpp"

namespace dagward::cli {
namespace {

namespace fs = std::filesystem;

bool is_folder(const os::Path& path) {
  std::error_code unreadable;
  return fs::is_directory(path, unreadable);
}

bool lies_in(const os::Path& path, const os::Path& folder) {
  return os::absolute(path).native().starts_with(os::absolute(folder).native() + '/');
}

/// `left_out` is the folder to compare with, which a CI job may well have put inside this one.
dagfile::Listing list_or_stop(const Arguments& arguments, const os::Path& folder, const os::Path& left_out) {
  dagfile::Listing listing = dagfile::list_dag_files(folder, arguments.home().root());
  if (!listing.unreadable.empty()) throw CommandError(Exit::Failed, listing.unreadable.begin()->second);
  if (left_out.empty() || !lies_in(left_out, folder)) return listing;
  const auto is_left_out = [&](const std::string& path) { return lies_in(path, left_out); };
  std::erase_if(listing.files, is_left_out);
  std::erase_if(listing.ignored, is_left_out);
  std::erase_if(listing.other_tools, [&](const auto& file) { return is_left_out(file.first); });
  return listing;
}

void gather_files(const Arguments& arguments, const std::vector<std::string>& roots, CheckReport& report) {
  std::vector<std::string>& paths = report.checked.paths;
  for (const std::string& root : roots) {
    if (!is_folder(root)) {
      paths.push_back(root);
      continue;
    }
    dagfile::Listing listing = list_or_stop(arguments, root, arguments.text("--against"));
    if (listing.files.empty() && !listing.has_disabled_files) {
      throw CommandError(Exit::Failed, listing.ignored.empty() && listing.other_tools.empty()
                                           ? "there is no .yaml or .yml file in " + root
                                           : "every YAML file in " + root + " is passed over, so it has no DAG");
    }
    paths.insert(paths.end(), listing.files.begin(), listing.files.end());
    report.passed_over.merge(listing.other_tools);
    for (const std::string& path : listing.ignored) report.passed_over.emplace(path, dagfile::kIgnoreFileName);
  }
  std::set<os::Path> seen;
  std::erase_if(paths, [&](const std::string& path) { return !seen.insert(os::absolute(path)).second; });
}

void refuse_wrong_paths(const Arguments& arguments, const std::vector<std::string>& roots) {
  arguments.refuse_together("--resolved", "--against");
  if (arguments.has("--resolved") && (roots.size() != 1 || is_folder(roots.front())))
    throw CommandError(Exit::Usage, "--resolved takes one file");
  const auto old_root = arguments.find("--against");
  if (!old_root) return;
  if (roots.size() != 1 || !is_folder(roots.front()))
    throw CommandError(Exit::Usage, "--against compares whole DAG folders, so give one folder to check");
  if (!is_folder(*old_root)) {
    throw CommandError(Exit::Failed, fmt::format("--against: there is no folder {}; if there were no DAGs before, give "
                                                 "an empty one",
                                                 in_quotes(*old_root)));
  }
  if (fs::equivalent(*old_root, roots.front()))
    throw CommandError(Exit::Usage, "--against names the folder that is checked; give a copy of its earlier version");
}

std::optional<daemon::StatedConfig> named_config(const Arguments& arguments) {
  if (!arguments.has("--config")) return std::nullopt;
  auto config = daemon::read_stated_config(arguments.text("--config"));
  if (!config) throw CommandError(Exit::Failed, "the configuration is invalid:\n" + config.error());
  return std::move(*config);
}

/// The folders that bases must lie in. The daemon's own counts too, so that a part of it can be checked alone.
std::vector<os::Path> dag_folders(const Arguments& arguments, const std::vector<std::string>& roots) {
  std::vector<os::Path> folders;
  std::ranges::copy_if(roots, std::back_inserter(folders), is_folder);
  if (const auto config = daemon::load_config(arguments.home(), arguments.config_flags()))
    folders.push_back(config->dags);
  return folders;
}

std::vector<dagfile::DagChange> changes_against(const Arguments& arguments, const dagfile::FolderVersion& checked,
                                                const std::string& timezone) {
  dagfile::FolderVersion old{.root = arguments.text("--against")};
  old.paths = list_or_stop(arguments, old.root, checked.root).files;
  // The old files are read with no limit on their bases, since a mistake in them would only hide a change.
  old.files = dagfile::check_files(old.paths, timezone);
  auto changes = dagfile::compare_folders(old, checked);
  if (!changes) throw CommandError(Exit::Failed, changes.error());
  return std::move(*changes);
}

void print_resolved(const Arguments& arguments, const CheckReport& report) {
  const dagfile::Checked& file = report.checked.files.front();
  if (file.is_base) throw CommandError(Exit::Usage, "--resolved takes a DAG's file, and this is only a base");
  const std::string text = !file.dag ? "" : file.dag->resolved.empty() ? file.dag->source : file.dag->resolved;
  Json json = check_json(report);
  json.front()["resolved"] = file.dag ? Json(text) : Json();
  if (printed_as_json(arguments, json)) return;
  print_mistakes(report);
  print(text);
}

Exit check(const Arguments& arguments) {
  std::vector<std::string> roots = arguments.all("PATH");
  if (roots.empty()) roots.push_back(arguments.config().dags);
  refuse_wrong_paths(arguments, roots);
  const auto config = named_config(arguments);
  const std::string timezone = config ? config->timezone : default_timezone(arguments);

  CheckReport report{.checked = {.root = roots.front()}};
  gather_files(arguments, roots, report);
  dagfile::LocalFileChecker local_files;
  const auto check_surroundings = [&](const dagfile::Value& root, const Dag& dag) {
    local_files.check(root, dag);
    if (config) dagfile::check_offers(root, dag, config->offers);
  };
  report.checked.files =
      dagfile::check_files(report.checked.paths, timezone, dag_folders(arguments, roots), check_surroundings);
  if (arguments.has("--against")) report.changes = changes_against(arguments, report.checked, timezone);

  if (arguments.has("--resolved")) {
    print_resolved(arguments, report);
  } else if (arguments.wants_json()) {
    printed_as_json(arguments, check_json(report));
  } else {
    print_mistakes(report);
    print_findings(report);
  }
  return report.has_passed() ? Exit::Done : Exit::Failed;
}

}  // namespace

std::string default_timezone(const Arguments& arguments) {
  return daemon::load_config(arguments.home(), arguments.config_flags()).value_or(daemon::Config()).timezone;
}

Catalog valid_dag_folder(const Arguments& arguments, const std::string& folder, const std::string& timezone) {
  if (!is_folder(folder)) throw CommandError(Exit::Failed, "there is no folder " + in_quotes(folder));
  CheckReport report;
  gather_files(arguments, {folder}, report);
  const std::vector<std::string>& paths = report.checked.paths;
  const std::vector<dagfile::Checked> files = dagfile::check_files(paths, timezone, {folder});
  if (const auto mistakes = dagfile::distinct_diagnostics(files); !mistakes.empty())
    throw CommandError(Exit::Failed,
                       fmt::format("{} has invalid files:\n{}", in_quotes(folder), dagfile::render(mistakes)));
  // A folder without DAGs has come this far only if a disabled file shows that to be meant.
  Catalog catalog{.folder = folder, .has_disabled_files = paths.empty()};
  for (std::size_t index = 0; index < paths.size(); ++index)
    catalog.files.push_back({paths[index], files[index].id, files[index].dag});
  return catalog;
}

Command check_command() {
  return {"check",
          "Validate DAG files; needs no daemon",
          "dagward check dags/ --against ../main/dags --config config.yaml",
          {{"[PATH...]", "Files or folders (default: the DAG folder)"},
           {"--against DIR", "The folder as it was before: list what changes, and exit with 1 for a loss"},
           {"--config FILE", "The configuration file: also verify pools, channels and memory. It needs no secrets"},
           {"--resolved", "Print one file with all that it extends merged in"}},
          check};
}

}  // namespace dagward::cli
