#include "dagward/dagfile/dagfile.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <system_error>

#include "dagfile/holidays/holidays.hpp"
#include "dagfile/keys/keys.hpp"
#include "dagfile/keys/start_keys.hpp"
#include "dagfile/tasks.hpp"
#include "dagward/model/definition/calls.hpp"
#include "dagward/model/text.hpp"
#include "dagward/os/machine.hpp"
#include "dagward/schedule/schedule.hpp"

namespace dagward::dagfile {
namespace {

constexpr std::size_t kMostSchedules = 100;

std::string id_from_name(const os::Path& path) { return one_line(composed(path.stem())); }

/// `every` counts elapsed time from a midnight in UTC, but whoever writes days beside a zone thinks of its calendar.
void check_period_in_days(const Value& value, const DagDraft& draft, const schedule::Zone& zone) {
  constexpr std::string_view kEvery = "every";
  const std::string rule = lower_ascii(trim(value.node().text));
  if (!rule.starts_with(kEvery) || !rule.ends_with('d')) return;
  const Duration period = parse_duration(std::string_view(rule).substr(kEvery.size())).value_or(1s);
  if (period % 24h != 0s) return;
  // The year is fixed, so that a file is as valid on one day as on the next.
  const auto offset_in = [&](int month) {
    return zone.lookup(cctz::convert(cctz::civil_second(2035, month, 15), zone)).offset;
  };
  const bool moves = offset_in(1) != offset_in(7);
  if (!moves && (offset_in(1) == 0 || !draft.has_timezone)) return;
  const auto days = period / 24h;
  const std::string by_calendar = days == 1 ? "@daily" : days == 7 ? "@weekly" : fmt::format("0 0 */{} * *", days);
  value.report(fmt::format(
      "{} fires at midnight in UTC, which in {} is {}; write {}'every {}h' to keep these times", in_quotes(rule),
      draft.dag.timezone, moves ? "a time that moves with summer time" : "not midnight",
      days < 28 ? fmt::format("'{}' for midnight there, or ", by_calendar) : "cron fields such as '0 0 1 * *', or ",
      period / 1h));
}

void read_schedules(DagDraft& draft) {
  if (draft.schedules.size() > kMostSchedules) {
    draft.schedules.back().report_must(fmt::format("have at most {} items", kMostSchedules));
    return;
  }
  const auto zone = schedule::find_zone(draft.dag.timezone).value_or(schedule::Zone());
  for (const Value& value : draft.schedules) {
    std::string& rule = draft.dag.schedules.emplace_back();
    if (!value.nonempty_text(rule)) continue;
    if (const auto parsed = schedule::Schedule::parse({&rule, 1}, zone); !parsed) {
      value.report(parsed.error());
    } else {
      check_period_in_days(value, draft, zone);
    }
  }
}

void check_triggers(DagDraft& draft) {
  Dag& dag = draft.dag;
  for (const Value& value : draft.after) {
    if (std::string id; value.id(id)) dag.after.push_back(id);
    if (value.node().text == dag.id) value.report("a DAG cannot run after itself: it would never stop");
  }
  std::ranges::sort(dag.after);
  dag.after.erase(std::ranges::unique(dag.after).begin(), dag.after.end());
  if (dag.schedules.empty() && dag.after.empty() && dag.watch.empty()) return;
  const char* key = !dag.schedules.empty() ? "schedule" : !dag.after.empty() ? "after" : "watch";
  for (const Value& name : draft.required_params) {
    name.report(fmt::format("{} needs a default, since nobody gives it a value when '{}' starts a run",
                            in_quotes(name.node().text), key));
  }
}

void read_dag(const Value& root, DagDraft& draft) {
  if (root.node().null) {
    root.report("the file is empty; a DAG needs 'tasks' (to retire a DAG, delete its file)");
    return;
  }
  read_dag_keys(root, draft);
  Dag& dag = draft.dag;
  if (const auto problem = id_problem(dag.id)) {
    root.source().report(0, fmt::format("the file's name gives the id {}, but {}; rename the file or add an 'id'",
                                        in_quotes(dag.id), *problem));
  }
  if (draft.renamed_from && dag.renamed_from == dag.id) {
    draft.renamed_from->report_must("be the DAG's earlier id, not its present one");
  }
  read_schedules(draft);
  check_triggers(draft);
  check_start_keys(root);
  if (draft.tasks) {
    read_tasks(*draft.tasks, draft);
  } else if (root.node().kind == Node::Kind::Map) {
    root.report("a DAG needs 'tasks' (to have another YAML file passed over, start its name with '_')");
  }
}

}  // namespace

Checked check_text(const os::Path& path, std::string_view bytes, const std::string& default_timezone,
                   const BeforeReading& before_reading) {
  SourceFile source(path, bytes);
  DagDraft draft{
      .dag = {.id = id_from_name(path), .timezone = default_timezone, .folder = os::absolute(path).parent_path()}};
  const Document document(source);
  std::vector<Diagnostic> of_holidays_file;
  if (document.root() != nullptr) {
    const Value root(source, *document.root(), "");
    read_dag(root, draft);
    if (const Entry* holidays = root.node().find("holidays"))
      of_holidays_file = read_holidays(root.value_of(*holidays), draft.dag, before_reading);
  }
  if (find_unstorable(os::absolute(path).native()) != std::string::npos) {
    source.report(0, "the file's path is not UTF-8; rename it");
  }
  std::vector<Diagnostic> diagnostics = source.diagnostics();
  std::ranges::move(of_holidays_file, std::back_inserter(diagnostics));
  if (!diagnostics.empty()) return {.id = draft.dag.id, .diagnostics = std::move(diagnostics)};

  Dag& dag = draft.dag;
  if (!draft.has_timeout) dag.timeout = std::max(dag.timeout, longest_path(dag));
  dag.source = source.text();
  Checked checked{.id = dag.id};
  checked.dag = std::make_shared<const Dag>(std::move(dag));
  return checked;
}

Checked check_file(const os::Path& path, const std::string& default_timezone, const BeforeReading& before_reading) {
  try {
    return check_text(path, os::read_file(path, kLargestFile + 1), default_timezone, before_reading);
  } catch (const std::system_error& error) {
    const bool is_denied = error.code() == std::errc::permission_denied;
    return {.id = id_from_name(path),
            .diagnostics = {{.file = one_line(path.native(), 4 * kKiB),
                             .message = fmt::format("cannot read the file{}: {}",
                                                    is_denied ? " as " + os::account_name(::geteuid()) : "",
                                                    error.code().message())}}};
  }
}

std::vector<Checked> check_files(const std::vector<std::string>& paths, const std::string& default_timezone) {
  std::vector<Checked> files;
  std::map<std::string, std::string_view> path_by_id;
  for (const std::string& path : paths) {
    Checked& file = files.emplace_back(check_file(path, default_timezone));
    const auto [first, is_first] = path_by_id.emplace(file.id, path);
    if (is_first) continue;
    file.dag = nullptr;
    file.diagnostics.insert(
        file.diagnostics.begin(),
        {.file = one_line(path, 4 * kKiB),
         .message = fmt::format("the id {} is in {} too", in_quotes(file.id), one_line(first->second))});
  }
  std::vector<DagPtr> dags;
  for (const Checked& file : files) {
    if (file.dag) dags.push_back(file.dag);
  }
  auto problems = call_problems(dags);
  for (const auto& [id, cycle] : after_cycles(dags)) problems[id] = "'after' forms a cycle: " + cycle;
  for (std::size_t index = 0; index < files.size(); ++index) {
    Checked& file = files[index];
    if (!file.dag || !problems.contains(file.id)) continue;
    file.dag = nullptr;
    file.diagnostics = {{.file = one_line(paths[index], 4 * kKiB), .message = problems.at(file.id)}};
  }
  return files;
}

}  // namespace dagward::dagfile
