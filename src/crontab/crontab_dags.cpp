// A crontab's entries as DAG files.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>

#include "crontab/shell_command.hpp"
#include "dagward/crontab/crontab.hpp"
#include "dagward/dagfile/dagfile.hpp"
#include "dagward/model/definition/reference.hpp"
#include "dagward/model/text.hpp"
#include "dagward/os/machine.hpp"

namespace dagward::crontab {
namespace {

constexpr std::string_view kMarkKey = "x-crontab: ";
constexpr std::size_t kMarkLength = 16;

constexpr std::string_view kImportedDag = R"({description}tags: [cron]
schedule: {schedule}
timezone: {timezone}
start_paused: true  # so that cron and Dagward do not both run it
catchup: none  # as in cron, a missed slot is not made up for
cumulative: true  # as in cron, a run that succeeds leaves no earlier one owed
max_active_runs: 1  # cron would start a run while the last one is still going

tasks:
  command:
    timeout: 24h  # cron had none: set one that fits the job
    user: {user}
    workdir: {workdir}
    env:
{env}{run}
{mark_key}{mark}  # tells a later import that this entry is here
)";

/// Quotes one line of text for YAML. No YAML emitter is used, because the file needs comments, and its commands must
/// stay free of escapes.
std::string yaml_scalar(std::string_view text) {
  const auto is_plain = [](unsigned char byte) { return std::isalnum(byte) != 0 || byte == '/' || byte == '_'; };
  const bool is_keyword =
      std::ranges::count(names("null", "true", "false", "yes", "no", "on", "off"), lower_ascii(text)) > 0;
  if (!text.empty() && !is_keyword && (text.front() < '0' || text.front() > '9') && std::ranges::all_of(text, is_plain))
    return std::string(text);
  return fmt::format("'{}'", fmt::join(split(text, '\''), "''"));
}

/// Whether the text has what a DAG file would take for a reference, or for a template that was left in it.
bool has_braces(std::string_view text) { return text.contains("{{") || text.contains("{%"); }

/// Quotes a word for `run` text, and splits any `{{` or `{%` in it with a pair of quotes.
std::string script_word(std::string_view text) {
  std::string word;
  for (const char byte : shell_word(text)) {
    if ((byte == '{' || byte == '%') && word.ends_with('{')) word += "''";
    word += byte;
  }
  return word;
}

/// Whether `env` takes the variable as it is, and the variable does not affect the bash that runs a script.
bool fits_env(const std::string& name, const std::string& value) {
  return is_variable_name(name) && !name.starts_with("DAGWARD_") && !name.starts_with("BASH") && name != "SHELLOPTS" &&
         !has_braces(value) && !(name.ends_with("PATH") && value.contains('$'));
}

/// Returns the entry's home folder, or nothing if the task might be unable to enter it. Cron runs the command either
/// way.
std::optional<std::string> sure_home(const CronEntry& entry) {
  const auto own = entry.env.find("HOME");
  const std::string home =
      own != entry.env.end() ? own->second : os::find_account(entry.user).value_or(os::Account{}).home;
  std::error_code unreadable;
  const bool is_sure = home.starts_with('/') && !has_braces(home) && std::filesystem::is_directory(home, unreadable);
  return is_sure ? std::optional(home) : std::nullopt;
}

/// How a command is written into `run`. `check` refuses some commands that cron runs all the same, but it does not look
/// into a command that is in a variable.
enum class Form : std::uint8_t { Plain, InVariable };

/// Builds `run` text for an entry that a `run` list cannot express. The command still runs in cron's shell, so bash's
/// options do not reach it.
std::string script_of(const CronEntry& entry, bool enters_home, Form form) {
  std::string script;
  if (enters_home) {
    const auto own = entry.env.find("HOME");
    script =
        fmt::format("cd -- {} 2> /dev/null || true\n", own == entry.env.end() ? "\"$HOME\"" : script_word(own->second));
  }
  std::string assignments;
  for (const auto& [name, value] : entry.env) {
    if (!fits_env(name, value)) assignments += script_word(fmt::format("{}={}", name, value)) + " ";
  }
  const std::string& shell = entry.env.at("SHELL");
  const bool waits = runs_in_background(entry.command, shell);
  if (form == Form::InVariable) script += fmt::format("set -- {}\n", script_word(entry.command));
  if (waits) script += "# cat ends once all that runs in the background has closed descriptor 9.\n";
  if (!assignments.empty()) script += "/usr/bin/env -- " + assignments;
  script += fmt::format("{} -c {}", script_word(shell), form == Form::Plain ? script_word(entry.command) : "\"$1\"");
  if (entry.input) script += " <<< " + script_word(*entry.input);
  return waits ? script + " 9>&1 >&2 | /bin/cat" : script;
}

std::string run_key_of(const CronEntry& entry, bool is_at_home, Form form) {
  const std::string& shell = entry.env.at("SHELL");
  if (form == Form::Plain && is_at_home && !entry.input && !has_reference(entry.command) &&
      !runs_in_background(entry.command, shell) &&
      std::ranges::all_of(entry.env, [](const auto& each) { return fits_env(each.first, each.second); }))
    return fmt::format("    run:\n      - {}\n      - -c\n      - |-\n        {}\n", yaml_scalar(shell), entry.command);
  const std::string script = script_of(entry, !is_at_home, form);
  return fmt::format("    run: |\n      {}\n", fmt::join(split(script, '\n'), "\n      "));
}

std::string dag_text_of(const CronEntry& entry, const std::string& mark, Form form) {
  std::string env;
  for (const auto& [name, value] : entry.env) {
    if (fits_env(name, value)) env += fmt::format("      {}: {}\n", yaml_scalar(name), yaml_scalar(value));
  }
  if (!entry.env.contains("PSQLRC"))
    env += "      PSQLRC: ''  # as in cron, psql goes on after an error; without this line it stops and fails\n";
  const auto home = sure_home(entry);
  const std::string description =
      entry.description.empty() ? "" : fmt::format("description: {}\n", yaml_scalar(entry.description));
  return fmt::format(kImportedDag, fmt::arg("description", description),
                     fmt::arg("schedule", yaml_scalar(entry.schedule)), fmt::arg("timezone", entry.timezone),
                     fmt::arg("user", yaml_scalar(entry.user)), fmt::arg("workdir", yaml_scalar(home.value_or("/"))),
                     fmt::arg("env", env), fmt::arg("run", run_key_of(entry, home.has_value(), form)),
                     fmt::arg("mark_key", kMarkKey), fmt::arg("mark", yaml_scalar(mark)));
}

/// Returns a checksum of the entry, which stays the same when its line moves or its comment changes.
std::uint64_t identity_of(const CronEntry& entry) {
  std::string all = fmt::format("{}\n{}\n{}\n{}\n{}\n", entry.schedule, entry.timezone, entry.user, entry.command,
                                entry.input.value_or(""));
  for (const auto& [name, value] : entry.env) all += fmt::format("{}={}\n", name, value);
  return checksum(all);
}

void add_notes(const CronEntry& entry, std::vector<Remark>& remarks) {
  const auto note = [&](std::string message) { remarks.push_back({entry.line, RemarkKind::Note, std::move(message)}); };
  if (!os::find_account(entry.user)) note("this machine has no user " + in_quotes(entry.user));
  if (entry.input) note("as in cron, '%' ends the command, and the rest is its input; a percent sign would be '\\%'");
  if (const auto program = find_detacher(entry.command)) {
    note(fmt::format("what {} leaves running is killed when the task ends; run a service as a systemd unit instead",
                     in_quotes(*program)));
  }
  if (runs_in_background(entry.command, entry.env.at("SHELL"))) {
    note(fmt::format("the task waits for what {} puts in the background, until its timeout, and cannot see it fail",
                     entry.command.contains("&>") ? "'&>' (in sh) or '&'" : "'&'"));
  }
  const auto guard = find_guard(entry.command);
  if (guard == "&&") note("a false test fails the run; to skip it, write 'TEST || exit 99; ...' and 'skip_exit_codes'");
  if (guard == "||") note("when its test leaves nothing to do, the run is green all the same");
}

/// Returns the entry's DAG file, or nothing if no valid file can be made of it.
std::optional<std::string> valid_text_of(const CronEntry& entry, const std::string& mark,
                                         std::vector<Remark>& remarks) {
  const auto check = [&](const std::string& text) {
    return dagfile::check_text("/imported.yaml", text, entry.timezone);
  };
  std::string text = dag_text_of(entry, mark, Form::Plain);
  const dagfile::Checked plain = check(text);
  if (plain.dag) return text;
  text = dag_text_of(entry, mark, Form::InVariable);
  if (const dagfile::Checked other = check(text); !other.dag) {
    remarks.push_back({entry.line, RemarkKind::Mistake, other.diagnostics.front().message});
    return std::nullopt;
  }
  remarks.push_back({entry.line, RemarkKind::Note, "it runs as in cron, but " + plain.diagnostics.front().message});
  return text;
}

}  // namespace

void ImportTarget::add(const std::string& id, std::string_view text) {
  ids_.insert(lower_ascii(id));
  for (std::string_view line : split(text, '\n')) {
    if (!line.starts_with(kMarkKey)) continue;
    line.remove_prefix(std::min(line.find_first_not_of("'\" ", kMarkKey.size()), line.size()));
    id_by_mark_.emplace(line.substr(0, kMarkLength), id);
  }
}

std::optional<std::string> ImportTarget::find(const std::string& mark) const {
  const auto found = id_by_mark_.find(mark);
  return found == id_by_mark_.end() ? std::nullopt : std::optional(found->second);
}

std::string ImportTarget::take_id(const std::string& wanted) {
  for (int& tries = tries_[wanted];;) {
    std::string id = ++tries == 1 ? wanted : fmt::format("{}-{}", wanted, tries);
    if (ids_.insert(lower_ascii(id)).second) return id;
  }
}

std::vector<ImportedDag> dags_of(Crontab& crontab, ImportTarget target) {
  std::vector<ImportedDag> dags;
  std::map<std::uint64_t, std::uint64_t> twins;
  for (const CronEntry& entry : crontab.entries) {
    const std::uint64_t identity = identity_of(entry);
    // Cron runs a repeated line twice, so each has a mark of its own.
    const std::string mark = fmt::format("{:0{}x}", identity + twins[identity]++, kMarkLength);
    if (const auto id = target.find(mark)) {
      dags.push_back({&entry, *id});
    } else {
      auto text = valid_text_of(entry, mark, crontab.remarks);
      if (!text) continue;
      dags.push_back({&entry, target.take_id(id_for_command(entry.command)), std::move(text)});
    }
    add_notes(entry, crontab.remarks);
  }
  std::ranges::sort(crontab.remarks, {}, [](const Remark& each) { return std::tie(each.line, each.message); });
  return dags;
}

}  // namespace dagward::crontab
