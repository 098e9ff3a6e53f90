#include "dagfile/checker.hpp"

#include <fmt/core.h>

#include "dagfile/extends/merge.hpp"
#include "dagfile/extends/resolved_text.hpp"
#include "dagfile/holidays/holidays.hpp"
#include "dagfile/keys/keys.hpp"
#include "dagfile/keys/start_keys.hpp"
#include "dagfile/tasks.hpp"
#include "dagward/model/text.hpp"
#include "dagward/schedule/schedule.hpp"

namespace dagward::dagfile {
namespace {

constexpr std::size_t kMostSchedules = 100;

std::string id_from_name(const os::Path& path) { return one_line(composed(path.stem())); }

void read_own_id(ParsedFile& file, Dag& dag) {
  const Node* root = file.document.root();
  if (const Entry* id = root == nullptr ? nullptr : root->find("id"); id != nullptr && !id->value->null)
    Value(file.source, *id->value, "id").id(dag.id);
}

/// A file that is not YAML as a whole may still have a line that gives its id.
void read_id_line(const std::string& text, Dag& dag) {
  for (const std::string_view line : split(text, '\n')) {
    if (!line.starts_with("id") && !line.starts_with("\"id\"") && !line.starts_with("'id'")) continue;
    ParsedFile alone("", line);
    read_own_id(alone, dag);
  }
}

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
    root.report(
        "a DAG needs 'tasks' (to have another YAML file passed over, start its name with '_' or list it in "
        ".dagwardignore)");
  }
}

/// Reads the keys one by one, and leaves out the rules that the files which extend this one may yet meet.
void read_base_without_tasks(const Value& root, DagDraft& draft) {
  read_dag_keys(root, draft);
  read_schedules(draft);
  if (TaskDraft defaults; draft.defaults) read_task_keys(*draft.defaults, defaults);
}

}  // namespace

const Node* Checker::resolve(ParsedFile& file, const os::Path& dag_folder, std::deque<Node>& nodes, Dag& dag) {
  const Node* root = file.document.root();
  // The id must be right even if the file or a base is broken, or the DAG's last good version would retire.
  if (root == nullptr) read_id_line(file.source.text(), dag);
  if (root == nullptr || root->find("extends") == nullptr) return root;
  read_own_id(file, dag);
  const std::vector<const Node*> layers = bases_.layers_of(file, dag_folder);
  if (layers.empty()) return nullptr;
  const std::size_t mistakes_before = file.source.mistake_count();
  const Node& merged = merge_layers(layers, file.source, nodes);
  dag.resolved = resolved_text(merged, file.source);
  return file.source.mistake_count() == mistakes_before ? &merged : nullptr;
}

Checked Checker::check(const os::Path& path, const FileBytes& bytes, const os::Path& dag_folder, bool may_be_base) {
  files_.forget_uses();
  const std::string shown_path = one_line(path.native(), 4 * kKiB);
  if (!bytes) {
    return {.id = id_from_name(path),
            .diagnostics = {{.file = shown_path, .message = cannot_read("the file", bytes.error())}}};
  }
  ParsedFile file(path, *bytes);
  const os::Path absolute = os::absolute(path);
  DagDraft draft{.dag = {.id = id_from_name(path), .timezone = default_timezone_, .folder = absolute.parent_path()}};
  Dag& dag = draft.dag;
  std::deque<Node> merged_nodes;
  const Node* top = resolve(file, dag_folder, merged_nodes, dag);
  const bool is_base = may_be_base && top != nullptr && !top->null && top->find("tasks") == nullptr;
  std::vector<Diagnostic> of_holidays_file;
  if (is_base) {
    read_base_without_tasks({file.source, *top, ""}, draft);
  } else if (top != nullptr) {
    const Value root(file.source, *top, "");
    read_dag(root, draft);
    if (const Entry* holidays = top->find("holidays"))
      of_holidays_file = read_holidays(root.value_of(*holidays), dag, files_);
  }
  if (find_unstorable(absolute.native()) != std::string::npos) {
    file.source.report(0, "the file's path is not UTF-8; rename it");
  }
  Checked checked{.id = dag.id, .is_base = is_base};
  if (top != nullptr && !is_base && file.source.mistake_count() == 0 && of_holidays_file.empty()) {
    if (!draft.has_timeout) dag.timeout = std::max(dag.timeout, longest_path(dag));
    dag.source = file.source.text();
    checked.dag = std::make_shared<const Dag>(std::move(dag));
    if (further_) further_({file.source, *top, ""}, *checked.dag);
  }
  checked.diagnostics = file.source.diagnostics();
  for (Diagnostic& each : checked.diagnostics) {
    if (each.file != shown_path) each.users.insert(checked.id);
  }
  std::ranges::move(of_holidays_file, std::back_inserter(checked.diagnostics));
  return checked;
}

}  // namespace dagward::dagfile
