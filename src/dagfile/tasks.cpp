#include "dagfile/tasks.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>
#include <unordered_map>

#include "dagfile/checks/run_checks.hpp"
#include "dagfile/keys/references.hpp"
#include "dagfile/keys/task_kinds.hpp"
#include "dagward/model/definition/instances.hpp"
#include "dagward/model/text.hpp"

namespace dagward::dagfile {
namespace {

constexpr Duration kApprovalTimeout = 24h;

/// The comparisons that one file may spend on finding near names, so that many mistakes are still quick to list.
constexpr std::size_t kSuggestionBudget = 1'000'000;

/// `env` and `secrets` move to the DAG, where they apply to every task without a copy for each.
TaskDraft read_defaults(DagDraft& draft) {
  TaskDraft defaults;
  if (!draft.defaults) return defaults;
  read_task_keys(*draft.defaults, defaults);
  if (!defaults.needs.empty()) defaults.needs.front().report("'needs' cannot be a default: a task would need itself");
  defaults.needs.clear();
  if (const auto each = std::exchange(defaults.each, std::nullopt))
    each->report("'each' cannot be a default: a task would follow itself");
  for (auto& [name, value] : std::exchange(defaults.task.env, {})) draft.dag.env[name] = std::move(value);
  for (auto& variable : std::exchange(defaults.task.extras.edit().secrets, {})) {
    draft.dag.secret_names.erase(variable);
    draft.dag.secrets.push_back(std::move(variable));
  }
  draft.dag.secret_names.merge(std::exchange(defaults.task.extras.edit().secret_names, {}));
  return defaults;
}

Bytes text_size(const Task& task) {
  std::size_t size =
      task.script.size() + task.extras->workdir.size() + task.extras->user.size() + task.extras->approval.size();
  size += (task.extras->pools.size() * kLongestId) + task.extras->image.size() +
          (task.extras->kubernetes ? task.extras->kubernetes->pod.size() : 0);
  for (const auto& [name, value] : task.extras->call_params) size += name.size() + value.size();
  for (const Axis& axis : task.extras->matrix) {
    for (const std::string& value : axis.values) size += sizeof(std::string) + value.size();
    size += sizeof axis + axis.name.size() + axis.source.size();
  }
  for (const auto* list :
       {&task.argv, &task.extras->fail_if_log_matches, &task.extras->volumes, &task.extras->container_args}) {
    for (const std::string& item : *list) size += sizeof(std::string) + item.size();
  }
  for (const Expectation& expected : task.extras->expect) size += sizeof expected + expected.equals.value_or("").size();
  return static_cast<Bytes>(size + (task.extras->cursor ? task.extras->cursor->initial.size() : 0));
}

class TaskReader {
 public:
  TaskReader(const Value& tasks, Dag& dag) : tasks_(tasks), dag_(dag) {}

  void read(std::span<const Entry> entries, const TaskDraft& defaults) {
    for (const Entry& entry : entries) {
      indexes_.emplace(entry.key->text, ids_.size());
      ids_.push_back(entry.key->text);
    }
    last_needed_by_.assign(ids_.size(), kNobody);
    dag_.tasks.reserve(entries.size());
    instances_ = std::ssize(entries);
    for (const Entry& entry : entries) read_task(entry, defaults);
    report_cycles();
    pass_on_instances();
    report_contradictions();
  }

 private:
  static constexpr TaskIndex kNobody = ~TaskIndex{};

  void read_task(const Entry& entry, TaskDraft draft) {
    const Value key = tasks_.key_of(entry);
    Task& task = draft.task;
    task.id = entry.key->text;
    key.id(task.id);
    const std::size_t mistakes_before = key.source().mistake_count();
    read_task_keys(tasks_.value_of(entry), draft);
    // A misspelt `run` is one mistake, not two.
    const bool explained = key.source().mistake_count() > mistakes_before && looks_like_run(*entry.value);
    if (!settle_call(tasks_.value_of(entry), dag_.id, draft)) {
      check_container_keys(tasks_.value_of(entry), draft);
      check_pod_keys(tasks_.value_of(entry), draft);
      if (!draft.has_run && task.extras->approval.empty() && !settle_join(tasks_.value_of(entry), draft) &&
          !explained) {
        key.report(
            fmt::format("the task {} has no 'run'{}", in_quotes(task.id),
                        draft.needs.empty() ? "" : "; a join has only 'needs', and may have 'when: no_failure'"));
      }
    }
    if (!task.extras->approval.empty()) settle_approval(tasks_.value_of(entry), draft);
    check_fan_out(tasks_.value_of(entry), draft);
    if (!draft.has_max_retry_delay) task.max_retry_delay = std::max(task.max_retry_delay, task.retry_delay);
    if (task.when == When::Failure && draft.needs.empty() && !draft.each && draft.when) {
      draft.when->report(fmt::format(
          "{} would never run: 'when: failure' looks at the tasks in 'needs', and it has none", in_quotes(task.id)));
    }
    if (const Entry* poll = entry.value->find("poll"); poll != nullptr && task.poll >= task.timeout) {
      tasks_.value_of(*poll).report(
          fmt::format("it would never poll again within its 'timeout' of {}, which covers the whole wait",
                      format_duration(task.timeout)));
    }
    check_exit_codes(draft);
    name_cursor(draft);
    resolve_needs(draft);
    append_task(dag_.tasks, std::move(task));
  }

  static bool looks_like_run(const Node& task) {
    constexpr auto kRunLike = names("run", "command", "cmd", "script", "bash_command", "image", "container", "dag");
    return task.kind != Node::Kind::Map || std::ranges::any_of(task.entries, [&](const Entry& entry) {
             return nearest(entry.key->text, kRunLike).has_value();
           });
  }

  /// Adjusts a task that asks for approval. Keys that judge a command do not apply to a question, so if they come from
  /// `defaults`, they are taken as meant for the other tasks.
  static void settle_approval(const Value& map, TaskDraft& draft) {
    Task& task = draft.task;
    if (!draft.has_timeout) task.timeout = kApprovalTimeout;
    // An `allow_failure` from `defaults` would turn a rejection into an approval.
    if (map.node().find("allow_failure") == nullptr) task.allow_failure = false;
    if (draft.has_run || !task.extras->call.empty()) return;
    for (const std::string_view name : names("cursor", "expect", "poll")) {
      if (const Entry* entry = map.node().find(name))
        map.key_of(*entry).report(fmt::format("'{}' needs a 'run', and this task only asks for approval", name));
    }
    task.extras.edit().cursor.reset();
    task.extras.edit().expect.clear();
    task.poll.reset();
  }

  void check_fan_out(const Value& map, TaskDraft& draft) {
    Task& task = draft.task;
    if (draft.each) {
      for (const std::string_view name : names("matrix", "shards")) {
        if (const Entry* entry = map.node().find(name))
          map.key_of(*entry).report(fmt::format("'each' gives this task its instances, so it takes no '{}'", name));
      }
      task.extras.edit().matrix.clear();
      task.shards = 0;
      return;
    }
    if (const Entry* entry = map.node().find("max_parallel"); entry != nullptr && !draft.fan_out) {
      map.key_of(*entry).report(
          "'max_parallel' limits the instances of 'matrix' or 'shards', and this task has "
          "neither; a DAG's tasks are limited by 'max_active_tasks'");
    }
    if (!task.fans_out() || !draft.fan_out || instances_ > kMostInstances) return;
    if (task.shards > 0 && !task.extras->matrix.empty())
      return draft.fan_out->report("a task has either 'matrix' or 'shards'; add the shard as an axis of the matrix");
    if (const auto problem = instances_problem(task.id, axes_of(task), instances_ - 1)) draft.fan_out->report(*problem);
    if (!is_made_at_run_time(task)) instances_ += count_instances(task) - 1;
  }

  static void check_exit_codes(const TaskDraft& draft) {
    for (const int code : draft.task.extras->skip_exit_codes) {
      if (draft.skip_exit_codes && std::ranges::binary_search(draft.task.extras->fatal_exit_codes, code)) {
        draft.skip_exit_codes->report(fmt::format("the exit code {} is in 'fatal_exit_codes' too", code));
      }
    }
  }

  void name_cursor(TaskDraft& draft) {
    Task& task = draft.task;
    if (!task.extras->cursor || !draft.cursor) return;
    if (task.extras->cursor->name.empty()) task.extras.edit().cursor->name = task.id;
    if (const auto [owner, is_new] = cursor_owners_.emplace(task.extras->cursor->name, task.id); !is_new) {
      draft.cursor->report(fmt::format("the tasks {} and {} cannot share the cursor {}", in_quotes(owner->second),
                                       in_quotes(task.id), in_quotes(task.extras->cursor->name)));
    }
  }

  void resolve_needs(TaskDraft& draft) {
    const auto self = static_cast<TaskIndex>(dag_.tasks.size());
    std::vector<const Node*>& places = need_places_.emplace_back();
    // The source of `each` is the task's first need.
    if (draft.each) draft.needs.insert(draft.needs.begin(), *draft.each);
    for (const Value& need : draft.needs) {
      std::string id;
      if (!need.nonempty_text(id)) continue;
      const auto found = indexes_.find(id);
      if (found == indexes_.end()) {
        need.report(fmt::format("there is no task {}{}", in_quotes(id), suggest(id)));
      } else if (std::exchange(last_needed_by_[found->second], self) != self) {
        draft.task.needs.push_back(found->second);
        places.push_back(&need.node());
        if (draft.each && &need == draft.needs.data()) draft.task.each = found->second;
      }
    }
    if (draft.each && !draft.task.each) without_source_.insert(self);
  }

  /// Gives each task with `each` the `matrix` and `shards` of its source.
  void pass_on_instances() {
    for (const TaskIndex index : topological_order(dag_, successors_of(dag_))) {
      Task& task = dag_.tasks[index];
      if (!task.each || instances_ > kMostInstances) continue;
      const Task& source = dag_.tasks[*task.each];
      const auto report = [&](std::string message) {
        need_places_[index].front()->report(tasks_.source(), std::move(message));
      };
      if (!source.fans_out() && !without_source_.contains(*task.each)) {
        report(fmt::format("{} has no 'matrix', 'shards' or 'each', so it has no instances to follow; use 'needs'",
                           in_quotes(source.id)));
      }
      task.extras.edit().matrix = source.extras->matrix;
      task.shards = source.shards;
      if (task.shards == 0 && task.extras->matrix.empty()) continue;
      if (auto problem = instances_problem(task.id, axes_of(task), instances_ - 1)) report(std::move(*problem));
      instances_ += count_instances(task) - 1;
    }
  }

  std::string suggest(std::string_view id) {
    if (id.contains(',') || id.contains(' ')) return "; write several as a list: [a, b]";
    suggestions_spent_ += ids_.size();
    return suggestions_spent_ <= kSuggestionBudget ? did_you_mean(id, ids_) : "";
  }

  /// A task that waits both for a success and for the handler of that task's failure is skipped in every run.
  void report_contradictions() {
    for (TaskIndex index = 0; index < dag_.tasks.size(); ++index) {
      const Task& task = dag_.tasks[index];
      if (task.when != When::Success) continue;
      const std::set<TaskIndex> needs(task.needs.begin(), task.needs.end());
      for (std::size_t place = 0; place < task.needs.size(); ++place) {
        const Task& handler = dag_.tasks[task.needs[place]];
        if (handler.when != When::Failure || handler.needs.empty() ||
            !std::ranges::all_of(handler.needs, [&](TaskIndex need) { return needs.contains(need); }))
          continue;
        need_places_[index][place]->report(
            tasks_.source(),
            fmt::format("{} would never run: it needs {} to succeed, and {} runs only if that fails; take {} out of "
                        "its 'needs'",
                        in_quotes(task.id), in_quotes(ids_[handler.needs.front()]), in_quotes(handler.id),
                        in_quotes(handler.id)));
      }
    }
  }

  void report_cycles() {
    for (const std::vector<TaskIndex>& cycle : cycles_of(dag_)) {
      std::vector<std::string_view> path;
      path.reserve(cycle.size());
      for (const TaskIndex task : cycle) path.push_back(ids_[task]);
      const auto& needs = dag_.tasks[cycle[0]].needs;
      const auto place = static_cast<std::size_t>(std::ranges::find(needs, cycle[1]) - needs.begin());
      need_places_[cycle[0]][place]->report(
          tasks_.source(), "the needs form a cycle: " + one_line(fmt::to_string(fmt::join(path, " -> ")), 4 * kKiB));
    }
  }

  const Value& tasks_;
  Dag& dag_;
  std::vector<std::string_view> ids_;
  std::unordered_map<std::string_view, TaskIndex> indexes_;
  std::unordered_map<std::string, std::string> cursor_owners_;
  std::vector<std::vector<const Node*>> need_places_;
  std::vector<TaskIndex> last_needed_by_;
  std::set<TaskIndex> without_source_;  ///< The tasks whose `each` names no task.
  std::size_t suggestions_spent_ = 0;
  std::int64_t instances_ = 0;
};

}  // namespace

void read_tasks(const Value& tasks, DagDraft& draft) {
  const TaskDraft defaults = read_defaults(draft);
  const auto entries = tasks.entries("fetch: {run: ./fetch.sh}");
  if (entries.empty() && (tasks.node().null || tasks.node().kind == Node::Kind::Map)) {
    tasks.report_must("have at least one task");
  } else if (std::ssize(entries) > kMostInstances) {
    tasks.report(fmt::format("{} tasks are over the limit of 100,000", entries.size()));
  } else if (text_size(defaults.task) * std::ssize(entries) > kMostExpandedText) {
    tasks.report(fmt::format("the file is over the limit of {} of text, with 'defaults' applied to each task",
                             format_size(kMostExpandedText)));
  } else {
    TaskReader(tasks, draft.dag).read(entries, defaults);
    check_references(tasks, draft);
    check_runs(tasks, draft);
    check_run_folder_users(tasks, draft.dag);
  }
}

Duration longest_path(const Dag& dag) {
  const auto times = [](std::int64_t count, Duration span) {
    return count > kLongestDuration / span ? kLongestDuration : count * span;
  };
  std::vector<Duration> until_end(dag.tasks.size());
  Duration longest{};
  for (const TaskIndex index : topological_order(dag, successors_of(dag))) {
    const Task& task = dag.tasks[index];
    Duration start{};
    for (const TaskIndex need : task.needs) start = std::max(start, until_end[need]);
    const Duration retries = times(task.poll ? 0 : task.retries, task.timeout + retry_delay_after(task, task.retries));
    const std::int64_t waves = task.max_parallel > 0 ? ((count_instances(task) - 1) / task.max_parallel) + 1 : 1;
    const Duration asking = task.extras->approval.empty() ? 0s : task.timeout;
    const Duration working =
        task.has_command() || !task.extras->call.empty() ? times(waves, task.timeout + retries) : 0s;
    until_end[index] = std::min(start + asking + working, kLongestDuration);
    longest = std::max(longest, until_end[index]);
  }
  return longest;
}

}  // namespace dagward::dagfile
