#pragma once

#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "dagward/daemon/config.hpp"

namespace dagward::cli {

enum class Exit : std::uint8_t { Done, Failed, Usage, NoDaemon };

/// Returns the exit status of a command that has waited for a run or a backfill. A skipped run is no success, but
/// nothing went wrong in it, so it counts as done.
inline Exit exit_for(std::string_view final_state) {
  return final_state == "success" || final_state == "skipped" ? Exit::Done : Exit::Failed;
}

/// Thrown to end the command with a message and an exit status.
struct CommandError : std::runtime_error {
  CommandError(Exit status, const std::string& message) : std::runtime_error(message), exit(status) {}
  Exit exit;
};

/// The arguments that were typed, looked up by the names that the command declares, such as `--limit` or `DAG`.
class Arguments {
 public:
  explicit Arguments(std::map<std::string, std::vector<std::string>> given) : given_(std::move(given)) {}

  [[nodiscard]] bool has(const std::string& name) const { return given_.contains(name); }
  [[nodiscard]] std::optional<std::string> find(const std::string& name) const;
  [[nodiscard]] std::string text(const std::string& name) const { return find(name).value_or(""); }
  [[nodiscard]] std::vector<std::string> all(const std::string& name) const;
  [[nodiscard]] std::optional<std::int64_t> number(const std::string& name, std::int64_t least,
                                                   std::int64_t most) const;
  [[nodiscard]] std::optional<std::string> absolute_path(const std::string& name) const;
  /// Each `NAME=VALUE` that was given for an option.
  [[nodiscard]] Variables pairs(const std::string& name) const;
  void refuse_together(const std::string& one, const std::string& other) const;

  [[nodiscard]] bool wants_json() const { return has("--json"); }
  [[nodiscard]] RunId run() const;
  /// Returns the home that `--home` or `DAGWARD_HOME` names, if either does.
  [[nodiscard]] std::optional<daemon::Home> named_home() const;
  [[nodiscard]] daemon::Home home() const { return named_home().value_or(daemon::Home::of_user()); }
  [[nodiscard]] daemon::ConfigFlags config_flags() const;
  [[nodiscard]] daemon::Config config() const;

 private:
  std::map<std::string, std::vector<std::string>> given_;
};

/// Reads a DAG file, and throws `CommandError` with the file's mistakes if it has any.
DagPtr valid_dag(const std::string& path, const std::string& default_timezone);

struct Option {
  /// The option as a synopsis shows it: `DAG`, `[DAG]`, `[PATH...]`, `--wait` or `--limit N`.
  std::string_view synopsis;
  std::string_view help;
};

struct Command {
  std::string_view name;  ///< One word, or two for a command in a group, as in `cursor set`.
  std::string_view summary;
  std::string_view example;
  std::vector<Option> options;
  Exit (*run)(const Arguments&) = nullptr;  ///< Null for a group.
};

inline constexpr Option kConfigOption{"--config FILE", "The configuration file"};
inline constexpr Option kDatabaseOption{"--database URL", "A PostgreSQL URL, in place of the embedded database"};
inline constexpr Option kParamOption{"--param NAME=VALUE...",
                                     "A value for one of the DAG's params; repeat it for more"};
inline constexpr Option kSlotOption{"--slot TIME",
                                    "Run for this slot. A bare date is in the DAG's zone, and must have one slot"};
inline constexpr Option kFileOption{"--file PATH", "For a DAG with 'watch': the file to run for"};

std::vector<Command> daemon_commands();
std::vector<Command> file_commands();
std::vector<Command> import_commands();
std::vector<Command> dag_commands();
std::vector<Command> run_commands();
std::vector<Command> backfill_commands();
std::vector<Command> gap_commands();
std::vector<Command> try_commands();
std::vector<Command> log_commands();
std::vector<Command> incident_commands();
std::vector<Command> report_commands();
std::vector<Command> forecast_commands();
std::vector<Command> cursor_commands();
std::vector<Command> access_commands();
std::vector<Command> database_commands();

}  // namespace dagward::cli
