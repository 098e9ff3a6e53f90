#include <fmt/core.h>

#include <limits>
#include <set>
#include <thread>

#include "cli/framework/client.hpp"
#include "cli/framework/selectors.hpp"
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

/// Carries out `--grep`. It prints each page as it comes, with `--json` too, so its memory does not grow with the
/// matches.
class MatchPrinter {
 public:
  explicit MatchPrinter(const Arguments& arguments)
      : arguments_(arguments),
        limit_(arguments.number("--limit", 1, kNoLimit).value_or(kNoLimit)),
        request_(with_selectors_of(arguments)) {
    arguments.refuse_together("--grep", "--follow");
    if (arguments.has("RUN")) request_[parse_integer(arguments.text("RUN")) ? "run" : "dag"] = arguments.text("RUN");
    request_["grep"] = arguments.text("--grep");
    request_["task"] = arguments.find("TASK");
    request_["attempt"] = arguments.number("--attempt", 1, std::numeric_limits<int>::max());
  }

  /// The status is that of grep, so 1 is proof that the chosen logs do not have the pattern.
  Exit search() {
    const Client client(arguments_);
    Json page;
    do {
      // One match more than the limit shows whether the list is cut.
      if (limit_ - matches_ < kFewMatches) request_["limit"] = limit_ - matches_ + 1;
      const auto ask = [&] { page = client.get("logs", request_); };
      // A search that has printed a part of its result goes on through a restart of the daemon.
      page.is_null() ? ask() : Client::persist(ask);
      take(page);
      request_["after"] = page["next"];
    } while (!is_cut_ && !page["next"].is_null());
    conclude(page);
    return matches_ > 0 ? Exit::Done : unsearched_count_ > 0 ? Exit::Usage : Exit::Failed;
  }

 private:
  static constexpr std::int64_t kNoLimit = std::numeric_limits<std::int64_t>::max();
  static constexpr std::int64_t kFewMatches = 1000;
  static constexpr std::size_t kMostUnsearchedListed = 20;

  static std::string name_of_log(const Json& entry) {
    const int attempt = entry["attempt"];
    return fmt::format("{} {} {}{}", text_of(entry, "dag"), text_of(entry, "run"), one_line(text_of(entry, "task")),
                       attempt > 1 ? fmt::format(", attempt {}", attempt) : "");
  }

  void take(const Json& page) {
    for (const Json& match : page["matches"]) {
      is_cut_ = matches_ == limit_;
      if (is_cut_) break;
      if (arguments_.wants_json()) {
        print((matches_ == 0 ? "{\n  \"matches\": [\n    " : ",\n    ") + json_text(match));
      } else {
        print_line(styled(name_of_log(match) + ":", Tone::Active) + " " + text_of(match, "line"));
      }
      ++matches_;
    }
    flush_output();
    logs_ += page["logs"].get<std::int64_t>();
    for (const Json& log : page["unsearched"]) {
      ++unsearched_count_;
      if (unsearched_.size() < kMostUnsearchedListed) unsearched_.push_back(log);
    }
  }

  void conclude(const Json& last_page) const {
    if (arguments_.wants_json()) {
      const Json rest{{"cut", is_cut_},
                      {"logs", logs_},
                      {"removed_until", last_page["removed_until"]},
                      {"unsearched", unsearched_},
                      {"unsearched_count", unsearched_count_}};
      return print_line((matches_ == 0 ? "{\n  \"matches\": []," : "\n  ],") + json_text(rest, 2).substr(1));
    }
    for (const Json& log : unsearched_)
      print_error(fmt::format("The log of {} was not searched in full: {}.\n", name_of_log(log), text_of(log, "why")));
    if (const std::int64_t more = unsearched_count_ - std::ssize(unsearched_); more > 0)
      print_error(fmt::format("The same goes for {}.\n", count_of(more, "more log")));
    if (const auto removed = time_of(last_page, "removed_until"); removed && !is_cut_)
      print_error(fmt::format("Retention has removed runs up to {}, with their logs.\n", local_time(*removed)));
    if (is_cut_) print_error(fmt::format("More lines match than these {}; a higher --limit lists them.\n", limit_));
    if (matches_ == 0) print_error(fmt::format("No line matches in {}.\n", count_of(logs_, "log")));
  }

  const Arguments& arguments_;
  std::int64_t limit_;
  Json request_;
  std::int64_t matches_ = 0;
  std::int64_t logs_ = 0;
  std::int64_t unsearched_count_ = 0;
  Json unsearched_ = Json::array();
  bool is_cut_ = false;
};

Exit grep(const Arguments& arguments) {
  try {
    return MatchPrinter(arguments).search();
  } catch (const CommandError& error) {
    // A refusal must not pass for a search that has found nothing.
    throw CommandError(error.exit == Exit::Failed ? Exit::Usage : error.exit, error.what());
  }
}

Exit logs(const Arguments& arguments) {
  if (arguments.has("--grep")) return grep(arguments);
  if (has_selectors(arguments) || arguments.has("--limit"))
    throw CommandError(Exit::Usage, "selectors and --limit work only with --grep PATTERN");
  if (!arguments.has("RUN")) throw CommandError(Exit::Usage, "give a RUN's number, or --grep PATTERN");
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
  return {{"logs", "Print a task's log or those of a whole run, or search many logs", "dagward logs 42 fetch --follow",
           with_selectors({{"[RUN]", "The run's number. With --grep it may be a DAG's id, or be left out"},
                           {"[TASK]", "The task's id"},
                           {"--attempt N", "This attempt, and not the latest"},
                           {"--follow", "Go on until the task, or the run, has ended"},
                           {"--grep PATTERN", "Print the lines that match this RE2 pattern, from all attempts"},
                           {"--limit N", "With --grep: stop after this many lines"}}),
           logs}};
}

}  // namespace dagward::cli
