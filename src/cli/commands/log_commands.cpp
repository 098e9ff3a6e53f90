#include <fmt/core.h>

#include <limits>
#include <set>
#include <thread>

#include "cli/framework/client.hpp"
#include "cli/framework/terminal.hpp"
#include "dagward/model/text.hpp"

namespace dagward::cli {
namespace {

constexpr Duration kFollowPause = 100ms;

class LogPrinter {
 public:
  explicit LogPrinter(const Arguments& arguments)
      : arguments_(arguments),
        run_(arguments.run()),
        attempt_(arguments.number("--attempt", 1, std::numeric_limits<int>::max())),
        follows_(arguments.has("--follow")),
        client_(arguments) {}

  void print_task(const std::string& task) {
    api::Response first = client_.fetch(path_of(task), {{"attempt", attempt_}});
    for (std::int64_t done = 0; true;
         first =
             fetch(task, {{"attempt", done > 0 && number_in(first, "attempts") > done ? Json(done + 1) : Json()}})) {
      if (const std::int64_t attempt = number_in(first, "attempt"); attempt > done) {
        first = print_attempt(task, done = attempt, std::move(first));
      }
      const auto state = from_name<TaskState>(first.headers["dagward-task-state"]).value_or(TaskState::Pending);
      const bool has_more = number_in(first, "attempts") > done;
      if (follows_ && !attempt_ && (has_more || !has_ended(state))) {
        if (!has_more) std::this_thread::sleep_for(kFollowPause);
        continue;
      }
      if (done == 0) print_error(why_no_log(task, state));
      break;
    }
    printed_as_json(arguments_, collected_.empty()
                                    ? Json{{"run", run_}, {"task", task}, {"attempt", nullptr}, {"log", ""}}
                                    : collected_.back());
  }

  /// Prints each task's log under a heading, in the order in which the tasks started.
  void print_run() {
    Json run = client_.get(run_path(run_));
    if (run["tasks"].size() == 1) {
      print_task(run["tasks"][0]["id"]);
      return;
    }
    while (true) {
      for (const auto& [start, task, attempt] : unprinted_attempts(run)) {
        if (!arguments_.wants_json()) {
          print_line(styled(fmt::format("{}==> {}{} <==", ends_line_ ? "" : "\n", task,
                                        attempt > 1 ? fmt::format(", attempt {}", attempt) : ""),
                            Tone::Strong));
        }
        ends_line_ = true;
        print_attempt(task, attempt, fetch(task, {{"attempt", attempt}}));
      }
      if (!follows_ || !run["ended_at"].is_null()) break;
      Client::persist([&] {
        [[maybe_unused]] const Json progress = client_.get(run_path(run_) + "/progress", {{"wait", "200ms"}});
        run = client_.get(run_path(run_));
      });
    }
    printed_as_json(arguments_, collected_);
  }

 private:
  [[nodiscard]] std::string why_no_log(const std::string& task, TaskState state) const {
    const std::string child = text_of(client_.get(run_path(run_) + "/tasks/" + percent_encoded(task)), "child");
    if (child.empty()) return fmt::format("{} has not run: it is {}\n", task, name_of(state));
    return fmt::format("{0} has no log of its own; it has called run {1}: dagward logs {1}\n", task, child);
  }

  static std::int64_t number_in(const api::Response& response, const std::string& header) {
    return parse_integer(response.headers.at("dagward-" + header)).value_or(0);
  }

  [[nodiscard]] std::string path_of(const std::string& task) const {
    return fmt::format("{}/tasks/{}/log", run_path(run_), percent_encoded(task));
  }

  [[nodiscard]] api::Response fetch(const std::string& task, const Json& query) const {
    if (!follows_) return client_.fetch(path_of(task), query);
    api::Response response;
    Client::persist([&] { response = client_.fetch(path_of(task), query); });
    return response;
  }

  /// Prints one attempt's log from `piece` on, and returns the last piece.
  api::Response print_attempt(const std::string& task, std::int64_t attempt, api::Response piece) {
    std::string whole;
    while (true) {
      if (arguments_.wants_json()) {
        whole += piece.body;
      } else {
        print(piece.body);
        flush_output();
      }
      if (!piece.body.empty()) ends_line_ = piece.body.ends_with('\n');
      if (piece.headers["dagward-complete"] == "true" || (piece.body.empty() && !follows_)) break;
      if (piece.body.empty()) std::this_thread::sleep_for(kFollowPause);
      piece = fetch(task, {{"attempt", attempt}, {"offset", number_in(piece, "next-offset")}});
    }
    collected_.push_back({{"run", run_}, {"task", task}, {"attempt", attempt}, {"log", std::move(whole)}});
    return piece;
  }

  std::set<std::tuple<std::string, std::string, std::int64_t>> unprinted_attempts(const Json& run) {
    std::set<std::tuple<std::string, std::string, std::int64_t>> attempts;
    for (const Json& task : run["tasks"]) {
      const std::int64_t wanted = attempt_.value_or(std::ssize(task["attempts"]));
      if (wanted == 0 || wanted > std::ssize(task["attempts"]) || !printed_.emplace(task["id"], wanted).second)
        continue;
      attempts.emplace(task["attempts"][static_cast<std::size_t>(wanted - 1)]["started_at"], task["id"], wanted);
    }
    return attempts;
  }

  const Arguments& arguments_;
  RunId run_;
  std::optional<std::int64_t> attempt_;
  bool follows_;
  Client client_;
  bool ends_line_ = true;
  std::set<std::pair<std::string, std::int64_t>> printed_;
  Json collected_ = Json::array();
};

Exit logs(const Arguments& arguments) {
  LogPrinter printer(arguments);
  if (const auto task = arguments.find("TASK")) {
    printer.print_task(*task);
  } else {
    printer.print_run();
  }
  return Exit::Done;
}

}  // namespace

std::vector<Command> log_commands() {
  return {{"logs",
           "Print a task's log, or those of a whole run",
           "dagward logs 42 fetch --follow",
           {{"RUN", "The run's number"},
            {"[TASK]", "The task's id"},
            {"--attempt N", "This attempt, and not the latest"},
            {"--follow", "Go on until the task, or the run, has ended"}},
           logs}};
}

}  // namespace dagward::cli
