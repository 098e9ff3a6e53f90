#include "dagfile/keys/task_kinds.hpp"

#include <fmt/core.h>

#include "dagward/model/text.hpp"

namespace dagward::dagfile {
namespace {

constexpr Duration kCallTimeout = 24h;

/// Each call is a queued run, and a DAG takes only so many of those.
constexpr int kMostCallsAtOnce = 1000;

constexpr auto kKeysOfCalls = names("dag", "params", "needs", "when", "timeout", "allow_failure", "allow_skip",
                                    "matrix", "each", "max_parallel", "approval");

void report_keys_of_commands(const Value& map) {
  for (const Entry& entry : map.node().entries) {
    const std::string& key = entry.key->text;
    const bool is_known = std::ranges::count(task_keys(), key, &Key<TaskDraft>::name) > 0;
    if (!is_known || std::ranges::count(kKeysOfCalls, key) > 0) continue;
    const std::string_view advice = key == "run"      ? "put the command in a task of its own"
                                    : key == "env"    ? "pass values under 'params'"
                                    : key == "shards" ? "use 'matrix', and pass its values under 'params'"
                                                      : "set it in the DAG that is called";
    map.key_of(entry).report(fmt::format("a task with 'dag' starts no process, so it takes no '{}'; {}", key, advice));
  }
}

}  // namespace

bool settle_call(const Value& map, const std::string& own_dag, TaskDraft& draft) {
  Task& task = draft.task;
  const auto has_own = [&](std::string_view key) { return map.node().find(key) != nullptr; };
  if (!draft.call || (!has_own("dag") && (has_own("run") || has_own("image")))) {
    if (const Entry* params = map.node().find("params")) {
      map.key_of(*params).report(
          "'params' is for the DAG that 'dag' calls, and this task calls none; a DAG's own params go at the top of the "
          "file, and a command's variables under 'env'");
    }
    task.extras.edit().call.clear();
    task.extras.edit().call_params.clear();
    return false;
  }
  if (task.extras->call == own_dag) draft.call->report("a DAG cannot call itself: it would never stop");
  report_keys_of_commands(map);
  task = {.id = task.id,
          .when = task.when,
          .timeout = draft.has_timeout ? task.timeout : kCallTimeout,
          .allow_failure = task.allow_failure,
          .allow_skip = task.allow_skip,
          .max_parallel = task.max_parallel,
          .extras = Shared(TaskExtras{.matrix = task.extras->matrix,
                                      .approval = task.extras->approval,
                                      .call = task.extras->call,
                                      .call_params = task.extras->call_params})};
  if (task.max_parallel == 0 && (draft.each || task.fans_out())) task.max_parallel = kMostCallsAtOnce;
  return true;
}

bool settle_join(const Value& map, TaskDraft& draft) {
  Task& task = draft.task;
  // A handler that does nothing handles nothing, so only the other two conditions make a join.
  const auto fits_a_join = [&](const Entry& entry) {
    return entry.key->text == "needs" ||
           (entry.key->text == "when" && (task.when == When::Success || task.when == When::NoFailure));
  };
  if (draft.needs.empty() || !std::ranges::all_of(map.node().entries, fits_a_join)) return false;
  task = {.id = task.id, .when = task.when};
  return true;
}

}  // namespace dagward::dagfile
