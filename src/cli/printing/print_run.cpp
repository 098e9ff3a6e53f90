#include "cli/printing/print_run.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cli/framework/client.hpp"
#include "cli/framework/terminal.hpp"
#include "dagward/model/answers/brief_run.hpp"
#include "dagward/model/text.hpp"
#include "dagward/os/file.hpp"
#include "dagward/os/machine.hpp"
#include "dagward/schedule/slot_name.hpp"

namespace dagward::cli {
namespace {

constexpr std::size_t kMostNotesOfAKind = 10;

/// Returns how long a run or a task has taken, or an empty text if it has not started.
std::string duration_of(const Json& run_or_task) {
  const Json seconds = run_or_task.value("seconds", Json());
  const auto since = time_of(run_or_task, "running_since");
  if (seconds.is_null() && !since) return "";
  const std::chrono::duration<double> ended(seconds.is_null() ? 0 : seconds.get<double>());
  return brief(std::chrono::round<Duration>(ended) + (since ? os::now().wall - *since : Duration()));
}

std::string pairs_in(const Json& object) {
  std::vector<std::string> pairs;
  for (const auto& [name, value] : object.items())
    pairs.push_back(fmt::format("{}={}", name, one_line(value.get<std::string>(), 60)));
  return fmt::to_string(fmt::join(pairs, " "));
}

std::vector<Table::Cell> task_row(const Json& task) {
  const std::string state = task["state"];
  const Json& attempts = task["attempts"];
  // A task that a retry has put back has only attempts from before that.
  const std::string took = duration_of(task);
  const Json last = took.empty() ? Json::object() : attempts.back();
  return {text_of(task, "id"),
          task.contains("allowed_failure") ? Table::Cell("failed (allowed)", Tone::Notable)
                                           : Table::Cell(state, tone_of(state)),
          attempts.size() > 1 ? std::to_string(attempts.size()) : "",
          took,
          text_of(last, "peak_memory_bytes").empty() ? "" : format_size(last["peak_memory_bytes"]),
          pairs_in(task["outputs"])};
}

void print_tasks(const Json& run) {
  const Json& tasks = run["tasks"];
  const bool is_large = run.contains("left_out") || std::cmp_greater(tasks.size(), kMostTasksListed);
  Table table({"TASK", "STATE", "ATTEMPTS", "TOOK", "MEMORY", "OUTPUTS"});
  auto left_out = run.value("left_out", std::map<std::string, std::int64_t>());
  std::int64_t listed = 0;
  for (const Json& task : tasks) {
    const std::string state = task["state"];
    const bool needs_a_look = state == "failed" || state == "running" || state == "waiting";
    if (is_large && (!needs_a_look || listed == kMostTasksListed)) {
      ++left_out[state];
    } else {
      table.add(task_row(task));
      ++listed;
    }
  }
  if (listed > 0) table.print();
  std::vector<std::string> counts;
  counts.reserve(left_out.size());
  for (const auto& [state, count] : left_out) counts.push_back(fmt::format("{} {}", count, state));
  if (!counts.empty())
    print_line(fmt::format("{}{} (--json lists every task)", listed > 0 ? "and " : "", fmt::join(counts, ", ")));
}

std::string cursor_note(const Json& task, bool is_trial) {
  if (!task.contains("cursor")) return "";
  const Json& cursor = task["cursor"];
  const Json& outputs = task["outputs"];
  const std::string write = text_of(cursor, "write");
  const bool is_checkpoint = !outputs.contains("cursor");
  const std::string value = in_quotes(text_of(outputs, is_checkpoint ? "checkpoint" : "cursor"));
  const std::string start = fmt::format("cursor {}: ", text_of(cursor, "name"));
  if (write == "written")
    return start + fmt::format("{} from {} to {}{}", is_trial ? "would move" : "moved",
                               in_quotes(text_of(cursor, "read")), value, is_checkpoint ? " by a checkpoint" : "");
  if (write == "pending") return start + value + " waits until everything downstream has succeeded";
  if (write == "held_back" && task["state"] == "failed")
    return start + "stays at " + in_quotes(text_of(cursor, "read")) + ", where the attempt began";
  if (write == "held_back")
    return start + value + " was held back, since not all the work succeeded; the next run fetches the same data again";
  if (write == "dropped")
    return start + value +
           " was dropped, since a later run or an operator has moved the cursor; 'dagward cursor history' says who";
  return "";
}

std::string wait_note(const Json& run, const Json& task) {
  const std::string id = text_of(task, "id");
  const std::string kind = text_of(task, "waits_for");
  if (kind == "approval") {
    return fmt::format("{0} {1}\n  dagward approve {2} {3}\n  dagward reject {2} {3}",
                       styled(one_line(id) + " asks:", Tone::Notable), one_line(text_of(task, "question"), 2 * kKiB),
                       text_of(run, "id"), shell_word(id));
  }
  if (kind.empty() || kind == "dag") return "";
  return one_line(fmt::format("{} {} again {}, after: {}", id, kind == "poll" ? "polls" : "is tried",
                              relative_time_of(task, "retry_at"), text_of(task, "cause")));
}

std::string answer_note(const Json& task) {
  if (!task.contains("question") || task["reason"] == "rejected" || !task.contains("decisions")) return "";
  return fmt::format("{} asked: {}", one_line(text_of(task, "id")), one_line(text_of(task, "question"), 2 * kKiB));
}

std::string call_note(const Json& task) {
  if (!task.contains("child")) return "";
  return fmt::format("{0} has called run {1}: dagward show {1}", one_line(text_of(task, "id")), text_of(task, "child"));
}

void add_some(std::vector<std::string>& notes, const Json& run, std::string_view what_the_rest_do,
              const std::function<std::string(const Json&)>& note_on) {
  std::size_t count = 0;
  for (const Json& task : run["tasks"]) {
    if (std::string note = note_on(task); !note.empty() && ++count <= kMostNotesOfAKind)
      notes.push_back(std::move(note));
  }
  if (count > kMostNotesOfAKind)
    notes.push_back(fmt::format("and {} more {}", count - kMostNotesOfAKind, what_the_rest_do));
}

/// Returns what the run's tasks do not show about how the run ended.
std::string ending_note(const Json& run) {
  if (const std::string stopping = text_of(run, "stopping"); !stopping.empty())
    return styled(stopping == "timeout" ? "It has passed its timeout, and is being stopped." : "It is being cancelled.",
                  Tone::Notable);
  const std::string cause = one_line(text_of(run, "cause"), 2 * kKiB);
  if (run["state"] == "skipped")
    return styled("Its work was not done: " + (cause.empty() ? "its last tasks were skipped" : cause), Tone::Skipped);
  return cause.empty() || !text_of(run, "failed_task").empty() ? "" : styled(cause, Tone::Bad);
}

std::string failure_note(const Json& run, const Json& task, bool is_allowed) {
  if (task["state"] != "failed" || task.contains("allowed_failure") != is_allowed) return "";
  const std::string id = text_of(task, "id");
  const Json last = task["attempts"].empty() ? Json::object() : task["attempts"].back();
  const std::string how = task["reason"] == "exit" && !last.empty() && !text_of(task, "cause").contains("exit ")
                              ? "exit " + text_of(last, "exit_code")
                              : text_of(task, "reason");
  const std::string heading = is_allowed
                                  ? styled(fmt::format("{} failed ({}), which is allowed:", id, how), Tone::Notable)
                                  : styled(fmt::format("{} failed ({}):", id, how), Tone::Bad);
  std::string note = fmt::format("{} {}", heading, one_line(text_of(task, "cause"), 2 * kKiB));
  if (last.value("log_bytes", Json(0)) != 0 && run.contains("id"))
    note += fmt::format("\n  dagward logs {} {}", text_of(run, "id"), shell_word(id));
  return note;
}

std::vector<std::string> notes_on(const Json& run) {
  std::vector<std::string> notes;
  add_some(notes, run, "failed", [&](const Json& task) { return failure_note(run, task, false); });
  if (const std::string note = ending_note(run); !note.empty()) notes.push_back(note);
  add_some(notes, run, "failed, which is allowed", [&](const Json& task) { return failure_note(run, task, true); });
  add_some(notes, run, "were answered", answer_note);
  add_some(notes, run, "wait", [&](const Json& task) { return wait_note(run, task); });
  add_some(notes, run, "have called runs", call_note);
  add_some(notes, run, "have cursors", [&](const Json& task) { return cursor_note(task, !run.contains("id")); });
  for (const Json& action : run.value("actions", Json::array())) {
    if (action["action"] == "trigger") continue;
    notes.push_back(
        one_line(fmt::format("{}{}{} by {}, {}", text_of(action, "action"), action["detail"].is_null() ? "" : " ",
                             text_of(action, "detail"), text_of(action, "actor"), relative_time_of(action, "at"))));
  }
  if (run["state"] == "failed" && run.contains("id"))
    notes.push_back("To run again what did not succeed: dagward retry " + text_of(run, "id"));
  if (run["state"] == "skipped" && run.contains("id"))
    notes.push_back("To run again what was skipped: dagward retry " + text_of(run, "id"));
  return notes;
}

std::string slot_of(const Json& run, const Variables& zones) {
  const auto slot = time_of(run, "slot");
  return slot ? schedule::slot_name(*slot, zones.at(run["dag"])) : "";
}

std::string origin_of(const Json& run, const Variables& zones) {
  const std::string subject = slot_of(run, zones) + one_line(text_of(run, "file"), 4 * kKiB);
  const std::string for_subject = subject.empty() ? "" : " for " + subject;
  const std::string trigger = text_of(run, "trigger");
  for (const Json& action : run.value("actions", Json::array())) {
    if (action["action"] == "trigger") return "triggered by " + one_line(text_of(action, "actor")) + for_subject;
  }
  if (trigger == "after") return "set off by its 'after'" + for_subject;
  if (trigger == "watch") return "set off by its 'watch'" + for_subject;
  if (trigger == "dag") return "called by run " + text_of(run, "parent");
  if (trigger == "backfill") return fmt::format("backfill {},{}", text_of(run, "backfill"), for_subject);
  return trigger == "schedule" ? "scheduled" + for_subject : "";
}

}  // namespace

void print_run(const Json& run, const Variables& zones) {
  const std::string state = run["state"];
  const std::string took = duration_of(run);
  print_line(fmt::format("{}: {}{}{}",
                         styled(fmt::format("Run {} of {}", text_of(run, "id"), text_of(run, "dag")), Tone::Strong),
                         styled(state, tone_of(state)),
                         took.empty() || state == "queued" ? ""
                         : state == "running"              ? " for "
                                                           : " after ",
                         state == "queued" ? "" : took));
  const std::string started = relative_time_of(run, "first_started_at");
  print_line(styled(origin_of(run, zones) + (started.empty() ? "" : ", started " + started), Tone::Faint));
  if (const std::string revision = text_of(run, "revision"); !revision.empty())
    print_line("commit: " + short_id(revision));
  if (const std::string params = pairs_in(run.value("params", Json::object())); !params.empty())
    print_line("params: " + params);
  print_line();
  print_tasks_and_notes(run);
}

void print_tasks_and_notes(const Json& run) {
  print_tasks(run);
  const std::vector<std::string> notes = notes_on(run);
  if (!notes.empty()) print_line(fmt::format("\n{}", fmt::join(notes, "\n")));
}

void print_runs(const Json& runs, const Variables& zones) {
  Table table({"RUN", "DAG", "STATE", "TRIGGER", "SLOT", "FILE", "STARTED", "TOOK", "CAUSE"});
  for (const Json& run : runs) {
    const std::string state = run["state"];
    table.add({text_of(run, "id"),
               text_of(run, "dag"),
               {state, tone_of(state)},
               text_of(run, "trigger"),
               slot_of(run, zones),
               os::Path(text_of(run, "file")).filename().string(),
               relative_time_of(run, "first_started_at"),
               state == "queued" ? "" : duration_of(run),
               text_of(run, "cause")});
  }
  table.print();
}

std::string progress_line(std::int64_t run, const Json& progress, Duration waited) {
  if (progress["state"] == "queued")
    return fmt::format("run {0} is queued; 'dagward why {0}' says why  {1}", run, stopwatch(waited));
  std::int64_t all = 0;
  std::int64_t ended = 0;
  for (const auto& [state, count] : progress["tasks"].items()) {
    all += count.get<std::int64_t>();
    if (has_ended(from_name<TaskState>(state).value_or(TaskState::Pending))) ended += count.get<std::int64_t>();
  }
  std::vector<std::string> doing;
  for (const Json& task : progress["running"])
    doing.emplace_back(trim(text_of(task, "id") + " " + one_line(text_of(task, "progress"), 40)));
  if (progress["tasks"]["waiting"] != 0) doing.push_back(text_of(progress["tasks"], "waiting") + " waiting");
  if (progress["tasks"]["failed"] != 0) doing.push_back(text_of(progress["tasks"], "failed") + " failed");
  return fmt::format("run {} {}  {}  {}", run, progress_bar(ended, all), stopwatch(waited), fmt::join(doing, ", "));
}

}  // namespace dagward::cli
