#include "store/cells.hpp"

#include "dagward/model/json.hpp"
#include "dagward/model/records.hpp"
#include "dagward/model/text.hpp"

// These names are the stored format: one may be added, and none may change without a migration.
// clang-format off
namespace dagward {

static constexpr void each_field(Instant*, auto visit) { visit("wall", &Instant::wall); visit("steady", &Instant::steady); }

static constexpr void each_field(Tree*, auto visit) {
  visit("folder", &Tree::folder); visit("identity", &Tree::identity); visit("revision", &Tree::revision);
}

static constexpr void each_field(Commit*, auto visit) {
  visit("id", &Commit::id); visit("author", &Commit::author); visit("subject", &Commit::subject);
}

static constexpr void each_field(Callee*, auto visit) { visit("version", &Callee::version); visit("tree", &Callee::tree); }

static constexpr void each_field(PodKeys*, auto visit) { visit("namespace", &PodKeys::name_space); visit("pod", &PodKeys::pod); }

static constexpr void each_field(PodHandle*, auto visit) {
  using T = PodHandle;
  visit("namespace", &T::name_space); visit("name", &T::name); visit("uid", &T::uid); visit("node", &T::node);
  visit("ends_by", &T::ends_by);
}

static constexpr void each_field(CursorSpec*, auto visit) {
  using T = CursorSpec;
  visit("name", &T::name); visit("initial", &T::initial); visit("order", &T::order);
  visit("changes_within", &T::changes_within);
}

static constexpr void each_field(Expectation*, auto visit) {
  using T = Expectation;
  visit("output", &T::output); visit("min", &T::min); visit("max", &T::max); visit("equals", &T::equals);
  visit("max_drop", &T::max_drop); visit("changes_within", &T::changes_within);
}

static constexpr void each_field(Axis*, auto visit) {
  visit("name", &Axis::name); visit("values", &Axis::values); visit("source", &Axis::source);
}

static constexpr void each_field(Param*, auto visit) {
  using T = Param;
  visit("name", &T::name); visit("default", &T::fallback); visit("description", &T::description);
  visit("choices", &T::choices); visit("pattern", &T::pattern);
}

static constexpr void each_field(Interval*, auto visit) { visit("start", &Interval::start); visit("end", &Interval::end); }

static constexpr void each_field(Decision*, auto visit) {
  visit("kind", &Decision::kind); visit("actor", &Decision::actor); visit("at", &Decision::at);
}

static constexpr void each_field(TaskExtras*, auto visit) {
  using T = TaskExtras;
  visit("fatal_exit_codes", &T::fatal_exit_codes); visit("skip_exit_codes", &T::skip_exit_codes);
  visit("secrets", &T::secrets); visit("secret_names", &T::secret_names); visit("workdir", &T::workdir);
  visit("cursor", &T::cursor); visit("user", &T::user); visit("expect", &T::expect);
  visit("fail_if_log_matches", &T::fail_if_log_matches); visit("stall_timeout", &T::stall_timeout);
  visit("slow_after", &T::slow_after); visit("pools", &T::pools); visit("matrix", &T::matrix);
  visit("approval", &T::approval); visit("image", &T::image); visit("volumes", &T::volumes);
  visit("container_args", &T::container_args); visit("call", &T::call); visit("call_params", &T::call_params);
  visit("kubernetes", &T::kubernetes); visit("last_line", &T::last_line);
}

static constexpr void each_field(Task*, auto visit) {
  using T = Task;
  visit("id", &T::id); visit("script", &T::script); visit("argv", &T::argv); visit("needs", &T::needs);
  visit("when", &T::when); visit("timeout", &T::timeout); visit("kill_grace", &T::kill_grace);
  visit("retries", &T::retries); visit("retry_delay", &T::retry_delay); visit("max_retry_delay", &T::max_retry_delay);
  visit("allow_failure", &T::allow_failure); visit("env", &T::env); visit("memory", &T::memory);
  visit("priority", &T::priority); visit("shards", &T::shards); visit("max_parallel", &T::max_parallel);
  visit("poll", &T::poll); visit("allow_skip", &T::allow_skip); visit("kills_leftovers", &T::kills_leftovers);
  visit("each", &T::each); visit("millicores", &T::millicores); visit("has_inputs", &T::has_inputs);
  visit("keep_entrypoint", &T::keep_entrypoint); visit("", &T::extras);
}

static constexpr void each_field(Dag*, auto visit) {
  using T = Dag;
  visit("id", &T::id); visit("name", &T::name); visit("description", &T::description); visit("owner", &T::owner);
  visit("runbook", &T::runbook); visit("tags", &T::tags); visit("renamed_from", &T::renamed_from);
  visit("start_paused", &T::start_paused); visit("schedules", &T::schedules); visit("timezone", &T::timezone);
  visit("catchup", &T::catchup); visit("catchup_after_pause", &T::catchup_after_pause);
  visit("max_active_runs", &T::max_active_runs);
  visit("max_active_tasks", &T::max_active_tasks); visit("timeout", &T::timeout); visit("env", &T::env);
  visit("secrets", &T::secrets); visit("tasks", &T::tasks); visit("folder", &T::folder); visit("source", &T::source);
  visit("freshness", &T::freshness); visit("channels", &T::channels); visit("after_failures", &T::after_failures);
  visit("after", &T::after); visit("params", &T::params); visit("holidays", &T::holidays);
  visit("holidays_file", &T::holidays_file); visit("cumulative", &T::cumulative); visit("due_after", &T::due_after);
  visit("due_at", &T::due_at); visit("watch", &T::watch); visit("settle", &T::settle);
  visit("secret_names", &T::secret_names); visit("resolved", &T::resolved);
}

static constexpr void each_field(ProgressRate*, auto visit) {
  using T = ProgressRate;
  visit("window_start", &T::window_start); visit("window_value", &T::window_value); visit("value", &T::value);
  visit("step", &T::step); visit("total", &T::total); visit("best_rate", &T::best_rate);
  visit("risen_at", &T::risen_at); visit("fallen_to", &T::fallen_to);
}

static constexpr void each_field(OutputHistory*, auto visit) {
  using T = OutputHistory;
  visit("values", &T::values); visit("latest", &T::latest); visit("checksum", &T::checksum);
  visit("unchanged_since", &T::unchanged_since);
}

static constexpr void each_field(Symptom*, auto visit) {
  using T = Symptom;
  visit("kind", &T::kind); visit("standing", &T::standing); visit("reports", &T::reports); visit("streak", &T::streak);
  visit("absences", &T::absences); visit("absent_since", &T::absent_since);
}

static constexpr void each_field(Habits*, auto visit) {
  using T = Habits;
  visit("successes", &T::successes); visit("errors", &T::errors); visit("numbers", &T::numbers);
  visit("empty_outputs", &T::empty_outputs);
}

static constexpr void each_field(Step*, auto visit) { visit("purpose", &Step::purpose); visit("command", &Step::command); }

static constexpr void each_field(TaskFailure*, auto visit) {
  using T = TaskFailure;
  visit("task", &T::task); visit("reason", &T::reason); visit("cause", &T::cause); visit("attempts", &T::attempts);
  visit("exit_code", &T::exit_code);
}

static constexpr void each_field(FailedRun*, auto visit) {
  using T = FailedRun;
  visit("run", &T::run); visit("interval_start", &T::interval_start); visit("interval_end", &T::interval_end);
  visit("is_backfill", &T::is_backfill); visit("file", &T::file);
}

static constexpr void each_field(IncidentDetails*, auto visit) {
  using T = IncidentDetails;
  visit("summary", &T::summary); visit("cause", &T::cause); visit("reason", &T::reason); visit("run", &T::run);
  visit("failed_tasks", &T::failed_tasks); visit("failed_count", &T::failed_count); visit("failures", &T::failures);
  visit("blocked", &T::blocked); visit("blocked_count", &T::blocked_count); visit("log", &T::log);
  visit("notes", &T::notes); visit("steps", &T::steps); visit("task", &T::task);
  visit("is_forecast", &T::is_forecast); visit("revision", &T::revision); visit("commits", &T::commits);
  visit("commit_count", &T::commit_count);
}

static constexpr void each_field(Membership*, auto visit) {
  using T = Membership;
  visit("group", &T::group); visit("opened_at", &T::opened_at); visit("signature", &T::signature);
  visit("cause", &T::cause); visit("joined_at", &T::joined_at); visit("first_run", &T::first_run);
  visit("is_shared", &T::is_shared); visit("channels", &T::channels); visit("unlisted_on", &T::unlisted_on);
  visit("unlisted_since", &T::unlisted_since); visit("listed_at", &T::listed_at);
}

static constexpr void each_field(GroupSummary*, auto visit) {
  using T = GroupSummary;
  visit("id", &T::id); visit("opened_at", &T::opened_at); visit("is_shared", &T::is_shared); visit("dags", &T::dags);
  visit("dag_count", &T::dag_count);
}

static constexpr void each_field(Alert*, auto visit) {
  using T = Alert;
  visit("event", &T::event); visit("id", &T::id); visit("kind", &T::kind); visit("at", &T::at);
  visit("opened_at", &T::opened_at); visit("count", &T::count); visit("trouble", &T::trouble);
  visit("failed_runs", &T::failed_runs); visit("dag", &T::dag); visit("name", &T::name); visit("owner", &T::owner);
  visit("runbook", &T::runbook); visit("timezone", &T::timezone); visit("last_success", &T::last_success);
  visit("file_changed", &T::file_changed); visit("group", &T::group);
}
// clang-format on

namespace store {
namespace {

template <class T>
T from_json_text(std::string_view text) {
  try {
    return Json::parse(text).get<T>();
  } catch (const std::exception&) {
    throw_unreadable(text);
  }
}

template <class T>
T or_unreadable(std::optional<T> value, std::string_view text) {
  if (!value) throw_unreadable(text);
  return *value;
}

}  // namespace

void throw_unreadable(std::string_view text) {
  throw UnusableDatabase("the database holds a value that this Dagward cannot read: " + in_quotes(text));
}

std::string SqlType<std::int64_t>::write(const std::int64_t& value) { return std::to_string(value); }
std::int64_t SqlType<std::int64_t>::read(std::string_view text) { return or_unreadable(parse_integer(text), text); }

std::string SqlType<bool>::write(const bool& value) { return value ? "t" : "f"; }
bool SqlType<bool>::read(std::string_view text) { return text == "t"; }

// This is the last guard against bad text: libpq would cut a value short at a NUL, and the server would refuse the
// whole batch for bad UTF-8.
std::string SqlType<std::string>::write(const std::string& value) { return storable(value); }
std::string SqlType<std::string>::read(std::string_view text) { return std::string(text); }

std::string SqlType<Time>::write(const Time& value) { return format_time(value); }
Time SqlType<Time>::read(std::string_view text) { return or_unreadable(parse_time(text), text); }

std::string SqlType<Duration>::write(const Duration& value) { return std::to_string(value.count()); }
Duration SqlType<Duration>::read(std::string_view text) { return Duration(SqlType<std::int64_t>::read(text)); }

template <class T>
std::string SqlType<T>::write(const T& value) {
  return json_text(value);
}

template <class T>
T SqlType<T>::read(std::string_view text) {
  return from_json_text<T>(text);
}

template struct SqlType<Instant>;
template struct SqlType<Tree>;
template struct SqlType<PodHandle>;
template struct SqlType<Variables>;
template struct SqlType<ProgressRate>;
template struct SqlType<Habits>;
template struct SqlType<IncidentDetails>;
template struct SqlType<Alert>;
template struct SqlType<std::vector<double>>;
template struct SqlType<std::vector<std::string>>;
template struct SqlType<std::vector<FailedRun>>;
template struct SqlType<std::vector<Membership>>;
template struct SqlType<std::vector<Interval>>;
template struct SqlType<std::vector<Decision>>;
template struct SqlType<std::map<std::string, OutputHistory>>;
template struct SqlType<std::map<std::string, Time>>;
template struct SqlType<std::map<std::string, Callee>>;

// A tree of JSON values takes several times the memory of a definition, so tasks are converted one at a time.
std::string SqlType<DagPtr>::write(const DagPtr& value) {
  static const Dag initial;
  std::string text = R"({"tasks":[)";
  for (const Task& task : value->tasks) text.append(&task == value->tasks.data() ? "" : ",").append(json_text(task));
  text += ']';
  each_field(static_cast<Dag*>(nullptr), [&]<class Field>(const char* name, Field Dag::* field) {
    if constexpr (!std::same_as<Field, std::vector<Task>>) {
      if ((*value).*field != initial.*field)
        text.append(",\"").append(name).append("\":") += json_text((*value).*field);
    }
  });
  text += '}';
  return text;
}

DagPtr SqlType<DagPtr>::read(std::string_view text) try {
  std::vector<Task> tasks;
  bool is_in_tasks = false;
  const auto take_task = [&](int depth, Json::parse_event_t event, const Json& part) {
    if (depth == 1 && event == Json::parse_event_t::key) is_in_tasks = part == "tasks";
    const bool is_task = is_in_tasks && depth == 2 && event == Json::parse_event_t::object_end;
    if (is_task) append_task(tasks, part.get<Task>());
    return !is_task;
  };
  Dag dag = Json::parse(text, take_task).get<Dag>();
  tasks.shrink_to_fit();
  dag.tasks = std::move(tasks);
  return std::make_shared<const Dag>(std::move(dag));
} catch (const std::exception&) {
  throw_unreadable(text);
}

void SqlArrayBuilder::add(const Cell& element) {
  if (text_.size() > 1) text_ += ',';
  if (!element) {
    text_ += "NULL";
    return;
  }
  text_ += '"';
  for (const char byte : *element) {
    if (byte == '"' || byte == '\\') text_ += '\\';
    text_ += byte;
  }
  text_ += '"';
}

}  // namespace store
}  // namespace dagward
