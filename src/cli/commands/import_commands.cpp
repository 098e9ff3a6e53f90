// The `import` commands, which need no daemon.

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cstdio>

#include "cli/framework/client.hpp"
#include "cli/framework/terminal.hpp"
#include "dagward/crontab/crontab.hpp"
#include "dagward/dagfile/dagfile.hpp"
#include "dagward/dagfile/folder.hpp"
#include "dagward/model/text.hpp"
#include "dagward/os/machine.hpp"
#include "dagward/schedule/zone.hpp"

namespace dagward::cli {
namespace {

using crontab::ImportedDag;
using crontab::RemarkKind;

struct CrontabFile {
  std::string bytes;
  bool is_private = false;
};

/// Unlike `os::read_file`, this takes a pipe too, as in `<(crontab -l)`.
CrontabFile read_crontab_file(const std::string& path) {
  const os::Fd opened = path == "-" ? os::Fd() : os::open_file(path, O_RDONLY);
  const int fd = opened ? opened.get() : STDIN_FILENO;
  struct stat status{};
  if (::fstat(fd, &status) < 0) os::throw_errno("cannot read " + path);
  CrontabFile file{.is_private = (status.st_mode & S_IROTH) == 0};
  for (std::array<char, 16 * kKiB> piece{}; std::ssize(file.bytes) <= crontab::kLargestCrontab;) {
    const ssize_t got = ::read(fd, piece.data(), piece.size());
    if (got < 0) os::throw_errno("cannot read " + path);
    if (got == 0) break;
    file.bytes.append(piece.data(), static_cast<std::size_t>(got));
  }
  return file;
}

/// Cron goes by the machine's zone, whatever `TZ` this command has.
std::string cron_timezone(const Arguments& arguments) {
  if (const auto named = arguments.find("--timezone")) {
    if (const auto zone = schedule::find_zone(*named); !zone) throw CommandError(Exit::Usage, zone.error());
    return *named;
  }
  if (!std::filesystem::exists("/etc/localtime")) return "UTC";
  constexpr std::string_view kFolder = "zoneinfo/";
  std::error_code no_link;
  const std::string link = std::filesystem::read_symlink("/etc/localtime", no_link);
  std::string name = link.contains(kFolder) ? link.substr(link.rfind(kFolder) + kFolder.size()) : "";
  if (!schedule::find_zone(name))
    throw CommandError(Exit::Failed, "/etc/localtime does not name this machine's time zone; give --timezone");
  return name;
}

/// Under sudo, a person's crontab must not become root's.
std::string importing_user() {
  const auto person = ::geteuid() == 0 ? os::environment("SUDO_USER") : std::nullopt;
  return person.value_or(os::account_name(::geteuid()));
}

crontab::CrontabOrigin origin_of(const Arguments& arguments) {
  crontab::CrontabOrigin origin{.user = importing_user(), .timezone = cron_timezone(arguments)};
  const os::Path path = os::absolute(arguments.text("FILE"));
  if (path == "/etc/crontab" || path.parent_path().filename() == "cron.d") origin.has_user_column = true;
  if (path.parent_path().string().ends_with("/cron/crontabs") || path.parent_path() == "/var/spool/cron") {
    origin.has_user_column = false;
    origin.user = path.filename();
  }
  if (arguments.has("--user") && origin.has_user_column == true)
    throw CommandError(Exit::Usage, "--user is for a user's own crontab, and in this one each entry names its user");
  if (arguments.has("--user") || arguments.has("--system")) origin.has_user_column = arguments.has("--system");
  origin.user = arguments.find("--user").value_or(origin.user);
  if (origin.user.empty() || origin.user != one_line(origin.user))
    throw CommandError(Exit::Usage, in_quotes(origin.user) + " is not a user's name; give --user NAME");
  for (const char* file : {"/etc/default/locale", "/etc/environment"})
    origin.environment.merge(crontab::read_environment_file(os::try_read_file(file, 16 * kKiB).value_or("")));
  return origin;
}

crontab::ImportTarget survey_target(const os::Path& folder) {
  crontab::ImportTarget target;
  if (!std::filesystem::exists(folder)) return target;
  if (!std::filesystem::is_directory(folder)) throw CommandError(Exit::Failed, folder.string() + " is not a folder");
  for (const auto& file : std::filesystem::directory_iterator(folder)) {
    if (dagfile::has_yaml_ending(file.path().native())) target.add(file.path().stem(), "");
  }
  for (const std::string& path : dagfile::list_dag_files(folder).files) {
    const std::string text = os::try_read_file(path, dagfile::kLargestFile).value_or("");
    target.add(dagfile::check_text(path, text, "UTC").id, text);
  }
  return target;
}

/// Writes a file that appears whole or not at all, and replaces nothing. A daemon ignores the draft, whose name starts
/// with a dot.
void create_dag_file(const os::Path& path, std::string_view text, bool is_private) {
  const os::Path draft = path.parent_path() / fmt::format(".import-{:x}", os::random_number());
  const os::Fd file = os::try_open(draft, O_WRONLY | O_CREAT | O_EXCL, is_private ? 0640 : 0644);
  if (!file) os::throw_errno("cannot create it");
  try {
    // A daemon of another user reads the file through the folder's group. Only root and that group's members may set
    // it.
    if (struct stat folder{}; is_private && ::stat(path.parent_path().c_str(), &folder) == 0)
      std::ignore = ::fchown(file.get(), static_cast<uid_t>(-1), folder.st_gid);
    os::write_at(file, 0, text);
    os::checked(::fsync(file.get()), "cannot write");
    os::checked(::renameat2(AT_FDCWD, draft.c_str(), AT_FDCWD, path.c_str(), RENAME_NOREPLACE), "cannot create it");
  } catch (const std::system_error&) {
    ::unlink(draft.c_str());
    throw;
  }
}

os::Path file_for(const os::Path& folder, const ImportedDag& dag) { return folder / (dag.id + ".yaml"); }

void create_dag_files(const os::Path& folder, const std::vector<ImportedDag>& dags, bool is_private) {
  if (dags.empty()) return;
  if (std::error_code error; !std::filesystem::create_directories(folder, error) && error)
    throw CommandError(Exit::Failed, fmt::format("cannot create {}: {}", folder.string(), error.message()));
  for (const ImportedDag& dag : dags) {
    try {
      if (dag.text) create_dag_file(file_for(folder, dag), *dag.text, is_private);
    } catch (const std::system_error& error) {
      throw CommandError(Exit::Failed, fmt::format("{}: {}; the same command will go on from line {}",
                                                   file_for(folder, dag).string(), error.what(), dag.entry->line));
    }
  }
  os::checked(::fsync(os::open_file(folder, O_RDONLY).get()), "cannot write the folder");
}

Json render_import(const os::Path& folder, const crontab::Crontab& crontab, const std::vector<ImportedDag>& dags) {
  Json json{{"user_column", crontab.has_user_column}, {"dags", Json::array()}, {"remarks", Json::array()}};
  for (const ImportedDag& dag : dags) {
    json["dags"].push_back({{"line", dag.entry->line},
                            {"id", dag.id},
                            {"file", dag.text ? Json(storable(file_for(folder, dag).native())) : Json()},
                            {"schedule", dag.entry->schedule},
                            {"timezone", dag.entry->timezone},
                            {"user", dag.entry->user}});
  }
  for (const crontab::Remark& each : crontab.remarks)
    json["remarks"].push_back({{"line", each.line}, {"kind", name_of(each.kind)}, {"message", each.message}});
  return json;
}

void print_import(const std::string& name, const crontab::Crontab& crontab, const std::vector<ImportedDag>& dags) {
  Table table({"LINE", "DAG", "SCHEDULE", "ZONE", "USER", ""});
  for (const ImportedDag& dag : dags) {
    const crontab::CronEntry& entry = *dag.entry;
    table.add({std::to_string(entry.line), dag.id, entry.schedule, entry.timezone, entry.user,
               Table::Cell(dag.text ? "" : "already there", Tone::Faint)});
  }
  if (!dags.empty()) table.print();
  constexpr auto kLabels = names("note", "not carried over", "not imported");
  for (const crontab::Remark& each : crontab.remarks)
    print_error(
        fmt::format("{}:{}: {}: {}\n", name, each.line, kLabels.at(std::to_underlying(each.kind)), each.message));
}

void print_next_steps(const os::Path& folder, const std::vector<ImportedDag>& dags, bool is_private) {
  const auto written = std::ranges::count_if(dags, [](const ImportedDag& dag) { return dag.text.has_value(); });
  if (written == 0) return;
  print_line(fmt::format("\nWrote {} to {}{}.", count_of(written, "DAG file"), one_line(folder.native()),
                         is_private ? ", for you and that folder's group to read" : ""));
  print(R"(Each starts paused, since cron still runs its entry. For each:
  1. Review its timeout of 24h. Its 'user' takes a daemon that runs as that user, or as root.
  2. Take its line out of the crontab.
  3. dagward resume DAG
Unlike in cron, runs do not overlap, an exit other than 0 is a failure, and a process that a command leaves running is killed after 10s, which fails the run.
)");
}

Exit import_crontab(const Arguments& arguments) {
  arguments.refuse_together("--system", "--user");
  const std::string path = arguments.text("FILE");
  const os::Path folder = arguments.text("--out");
  if (folder.empty()) throw CommandError(Exit::Usage, "give --out DIR, the folder for the DAG files");
  const std::string name = path == "-" ? "stdin" : one_line(path);
  const CrontabFile file = read_crontab_file(path);
  auto crontab = crontab::read_crontab(file.bytes, origin_of(arguments));
  if (!crontab) throw CommandError(Exit::Failed, fmt::format("{}: {}", name, crontab.error()));
  if (crontab->entries.empty() && crontab->remarks.empty()) throw CommandError(Exit::Failed, name + " has no entry");

  const std::vector<ImportedDag> dags = crontab::dags_of(*crontab, survey_target(folder));
  create_dag_files(folder, dags, file.is_private);
  if (!printed_as_json(arguments, render_import(folder, *crontab, dags))) {
    print_import(name, *crontab, dags);
    print_next_steps(folder, dags, file.is_private);
    if (dags.empty()) print_line("No entry was imported.");
  }
  const bool has_mistake = std::ranges::count(crontab->remarks, RemarkKind::Mistake, &crontab::Remark::kind) > 0;
  return has_mistake ? Exit::Failed : Exit::Done;
}

/// The import has to load the user's DAGs, so all of it is a Python program, which takes this process over.
Exit import_airflow(const Arguments& arguments) {
  if (arguments.text("--out").empty()) throw CommandError(Exit::Usage, "give --out DIR, the folder for the DAG files");
  const os::Path own = os::own_executable();
  const os::Path program = own.parent_path() / "dagward-airflow";
  if (!std::filesystem::exists(program))
    throw CommandError(Exit::Failed, program.string() + " is missing; install Dagward again");
  const std::string python = arguments.find("--python").value_or("python3");
  std::vector<std::string> words{python,
                                 program,
                                 "import",
                                 "--dagward=" + own.string(),
                                 "--folder=" + arguments.text("DAGS_FOLDER"),
                                 "--out=" + arguments.text("--out")};
  if (const auto version = arguments.number("--from-version", 2, 3))
    words.push_back(fmt::format("--from-version={}", *version));
  if (const auto secrets = arguments.find("--secrets")) words.push_back("--secrets=" + *secrets);
  if (arguments.wants_json()) words.emplace_back("--json");
  std::vector<char*> argv(words.size() + 1);
  std::ranges::transform(words, argv.begin(), [](std::string& word) { return word.data(); });
  ::execvp(python.c_str(), argv.data());
  throw CommandError(Exit::Failed, fmt::format("cannot run {}: {}; give --python PATH, a Python that has your Airflow",
                                               in_quotes(python), os::error_text(errno)));
}

}  // namespace

std::vector<Command> import_commands() {
  constexpr std::string_view kExample = "crontab -l | dagward import crontab - --out dags";
  return {
      {"import", "Make DAG files of what another scheduler runs; needs no daemon", kExample},
      {"import crontab",
       "Write a DAG file for each entry of a crontab",
       kExample,
       {{"FILE", "A user's crontab or a system one, or - for standard input"},
        {"--out DIR", "The folder for the DAG files (required); nothing in it is overwritten"},
        {"--user NAME", "It is this user's crontab (default: yours, unless it has a user column)"},
        {"--system", "It has a user column, as /etc/crontab has"},
        {"--timezone ZONE", "The zone of the machine that it comes from (default: this one's)"}},
       import_crontab},
      {"import airflow",
       "Write a DAG file for each DAG of an Airflow folder, and a report. This runs the folder's code",
       "dagward import airflow ~/airflow/dags --out dags --python /opt/airflow/bin/python",
       {{"DAGS_FOLDER", "Airflow's DAG folder"},
        {"--out DIR", "The folder for the DAG files (required); no file that you have edited is overwritten"},
        {"--python PATH", "A Python that has Airflow 3.1 and all that your DAGs import (default: python3)"},
        {"--secrets DIR", "Also copy the connections and variables that the DAGs need into this folder"},
        {"--from-version N",
         "The Airflow that has run these DAGs, 2 or 3, since their dates differ (default: by the files)"}},
       import_airflow},
  };
}

}  // namespace dagward::cli
