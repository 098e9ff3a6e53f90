#include <fmt/core.h>

#include "cli/framework/client.hpp"
#include "cli/framework/terminal.hpp"
#include "cli/printing/print_run.hpp"
#include "dagward/api/render.hpp"
#include "dagward/daemon/owner.hpp"
#include "dagward/daemon/trial.hpp"
#include "dagward/dagfile/folder_tree.hpp"
#include "dagward/model/text.hpp"

namespace dagward::cli {
namespace {

/// Keeps the lines of tasks that run side by side apart, each under its task's name.
class LiveOutput {
 public:
  LiveOutput(bool names_tasks, bool to_errors) : names_tasks_(names_tasks), to_errors_(to_errors) {}

  void add(const std::string& task, std::string_view bytes) {
    while (!bytes.empty()) {
      const std::string_view piece = bytes.substr(0, std::min(bytes.find('\n'), bytes.size() - 1) + 1);
      if (open_line_ != task) end_line();
      if (!open_line_ && names_tasks_) put(styled(one_line(task) + " |", Tone::Faint) + " ");
      put(piece);
      open_line_ = piece.ends_with('\n') ? std::nullopt : std::optional(task);
      bytes.remove_prefix(piece.size());
    }
    flush_output();
  }

  void say(std::string_view text) {
    end_line();
    flush_output();
    print_error(one_line(text, 4 * kKiB) + "\n");
  }

  void end_line() {
    if (std::exchange(open_line_, std::nullopt)) put("\n");
  }

 private:
  void put(std::string_view text) const { (to_errors_ ? print_error : print)(text); }

  bool names_tasks_;
  bool to_errors_;
  std::optional<std::string> open_line_;  ///< The task whose last line has no newline yet.
};

/// Reads the file again if a deploy has swapped its folder meanwhile.
std::pair<DagPtr, Tree> read_with_tree(const std::string& path, const std::string& timezone) {
  const os::Path folder = os::absolute(path).parent_path();
  for (;;) {
    const Result<Tree> tree = dagfile::present_tree(folder);
    DagPtr dag = valid_dag(path, timezone);
    if (dagfile::present_tree(folder) != tree) continue;
    if (!tree) throw CommandError(Exit::Failed, tree.error());
    return {std::move(dag), *tree};
  }
}

Exit try_file(const Arguments& arguments) {
  // An author may not be allowed to read the daemon's configuration, or its secrets.
  daemon::Config config =
      arguments.has("--config")
          ? arguments.config()
          : daemon::load_config(arguments.home(), arguments.config_flags()).value_or(daemon::default_config());
  const auto [whole, tree] = read_with_tree(arguments.text("FILE"), config.timezone);
  auto trial = daemon::prepare_trial(*whole, {.task = arguments.find("--task"),
                                              .params = arguments.pairs("--param"),
                                              .outputs = arguments.pairs("--output"),
                                              .cursor = arguments.find("--cursor")});
  if (!trial) throw CommandError(Exit::Failed, trial.error());
  trial->slot = arguments.text("--slot");
  trial->file = arguments.absolute_path("--file");
  trial->tree = tree;
  const Dag& dag = *trial->dag;
  std::set<std::string> secrets;
  for (const Task& task : dag.tasks) {
    for (const auto& [variable, name] : secrets_of(dag, task)) secrets.insert(name);
  }
  daemon::become_task_account(arguments.home(), secrets, config.secrets_dir);
  LiveOutput output(dag.tasks.size() > 1 || dag.tasks.front().fans_out(), arguments.wants_json());
  auto ended = daemon::run_trial(
      *trial, config, {std::bind_front(&LiveOutput::add, &output), std::bind_front(&LiveOutput::say, &output)});
  if (!ended) throw CommandError(Exit::Failed, ended.error());
  Json run = Json::parse(api::render_run({std::move(*ended)}));
  output.end_line();
  run.erase("id");
  const std::string state = run["state"];
  if (!printed_as_json(arguments, run)) {
    print_line(fmt::format("\n{}: {}. Nothing was stored.\n", styled("Trial of " + dag.id, Tone::Strong),
                           styled(state, tone_of(state))));
    print_tasks_and_notes(run);
  }
  return exit_for(state);
}

}  // namespace

std::vector<Command> try_commands() {
  return {{"try",
           "Run a DAG file here and now, storing nothing; needs no daemon",
           "dagward try dags/collector.yaml --task fetch --cursor 1200",
           {{"FILE", "A DAG file"},
            {"--task TASK", "Only this task or instance, without what it needs"},
            kParamOption,
            kSlotOption,
            kFileOption,
            {"--output TASK.NAME=VALUE...", "With --task: an output that it reads from another task"},
            {"--cursor VALUE", "What the cursor holds, in place of its 'initial'"},
            kConfigOption},
           try_file}};
}

}  // namespace dagward::cli
