#include "dagward/daemon/trial.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>

#include "daemon/driver/driver.hpp"
#include "daemon/driver/system_clock.hpp"
#include "daemon/jobs/combined_runner.hpp"
#include "daemon/jobs/helper_pods.hpp"
#include "dagward/logscan/log_file.hpp"
#include "dagward/model/text.hpp"
#include "dagward/os/file_tree.hpp"
#include "dagward/os/signals.hpp"

namespace dagward::daemon {
namespace {

constexpr Duration kPollInterval = 30ms;
constexpr RunId kOnlyRun = 1;

class TemporaryFolder {
 public:
  explicit TemporaryFolder(const TrialListener& listener) : listener_(listener) {
    std::string name = std::filesystem::temp_directory_path() / "dagward-try-XXXXXX";
    if (::mkdtemp(name.data()) == nullptr) os::throw_errno("cannot create " + name);
    path_ = name;
    // As in a real home, tasks with `user` pass through it.
    ::chmod(name.c_str(), 0711);
  }
  ~TemporaryFolder() {
    if (const auto removed = os::remove_tree_or_explain(path_); !removed) listener_.said(removed.error());
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;

  [[nodiscard]] const os::Path& path() const { return path_; }

 private:
  const TrialListener& listener_;
  os::Path path_;
};

/// Drives the one run of `dagward try`. It keeps the run in place of a database, and tells a person what happens to it.
class TrialRun : public Storage, public DriverHooks {
 public:
  TrialRun(const Trial& trial, Config config, const TrialListener& listener)
      : config_(std::move(config)), listener_(listener) {
    // The DAGs in `after` are not there, so the run must not wait for them.
    auto alone = std::make_shared<Dag>(*trial.dag);
    alone->after.clear();
    driver_.load(
        {.folder = alone->folder, .files = {{"file", alone->id, alone}}, .trees = {{alone->folder, trial.tree}}});
    submit([&](engine::Engine& engine, Instant now) {
      const auto run = engine.trigger({trial.dag->id, trial.params, {}, trial.slot, trial.file}, actor_, now);
      if (run) return;
      refusal_ = run.error().message;
      loop_.stop();
    });
  }

  Result<StoredRun> run_to_end() {
    loop_.run();
    if (!refusal_.empty()) return std::unexpected(refusal_);
    clear_run_volume();
    for (auto& [key, attempt] : attempts_) run_.attempts.push_back(std::move(attempt));
    return std::move(run_);
  }

  void open(Listener listener) override {
    loop_.post([this, listener] {
      committed_ = listener.committed;
      listener.opened({}, false);
    });
  }

  void commit(Changes changes, Haste /*haste*/) override {
    for (RunRecord& record : changes.runs) run_.record = std::move(record);
    for (const FirstRecords& records : changes.first_records)
      records.make([this](TaskRecord task) { run_.tasks.push_back(std::move(task)); });
    for (TaskRecord& task : changes.tasks) {
      run_.tasks.resize(std::max<std::size_t>(run_.tasks.size(), task.index + 1));
      if (task.waits_for == Wait::Approval) questions_.insert(task.index);
      if (task.waits_for != Wait::Approval) questions_.erase(task.index);
      run_.tasks[task.index] = std::move(task);
    }
    for (const CursorWriteChange& row : changes.cursor_writes) run_.tasks[row.index].cursor_write = row.cursor_write;
    for (const AttemptRecord& attempt : changes.attempts) take_attempt(attempt);
    if (!timer_.is_set()) timer_.set(os::now().steady + kPollInterval);
    loop_.post([this] { committed_(); });
  }

 private:
  engine::Limits limits() override {
    return {.workers = config_.workers,
            .memory_budget = config_.memory_budget,
            .pools = config_.pools,
            .max_pods = config_.kubernetes ? config_.kubernetes->max_pods : 0,
            .has_run_volume = has_run_volume(),
            .is_trial = true};
  }

  [[nodiscard]] bool has_run_volume() const { return config_.kubernetes && !config_.kubernetes->run_volume.empty(); }

  void after_commit(const StoredBatch& batch) override { has_ended_ = has_ended_ || batch.ends_a_run; }

  void after_turn() override {
    if (has_ended_ && !runner_.pods().is_removing_pods()) loop_.stop();
  }

  void clear_run_volume() const {
    if (!has_run_volume()) return;
    std::set<std::string> namespaces;
    for (const auto& [key, attempt] : attempts_) {
      if (attempt.pod) namespaces.insert(attempt.pod->name_space);
    }
    for (const Outcome& outcome :
         run_helper_pods(*config_.kubernetes, {namespaces.begin(), namespaces.end()}, run_.record.folder)) {
      if (outcome.reason)
        listener_.said(fmt::format("The folder {} stays on the 'run_volume': {}", run_.record.folder, outcome.cause));
    }
  }

  void submit(EngineDriver::Command command) {
    driver_.submit(std::move(command), [](const Answer<>&) {});
  }

  void take_attempt(const AttemptRecord& attempt) {
    if (const AttemptRecord earlier = std::exchange(attempts_[attempt.key()], attempt);
        !attempt.obstacle.empty() && attempt.obstacle != earlier.obstacle)
      listener_.said(fmt::format("{}: {}", run_.tasks[attempt.task].id, attempt.obstacle));
    offsets_.try_emplace(attempt.key());
    if (!attempt.ended_at) return;
    show_log(attempt);
    offsets_.erase(attempt.key());
    const TaskRecord& task = run_.tasks[attempt.task];
    if (!task.retry_at) return;
    listener_.said(fmt::format("{} {} again in {}, after: {}", task.id,
                               task.waits_for == Wait::Poll ? "polls" : "is tried",
                               brief(task.retry_at->steady - os::now().steady), task.cause));
  }

  void show_log(const AttemptRecord& attempt) {
    const std::string& task = run_.tasks[attempt.task].id;
    Bytes& offset = offsets_.at(attempt.key());
    for (bool goes_on = true; goes_on;) {
      const LogPiece piece = logscan::read_log(home_.log_of(run_.record.folder, attempt, task), offset, 4 * kMiB,
                                               attempt.ended_at ? std::optional(attempt.log_size) : std::nullopt);
      offset = piece.next_offset;
      goes_on = attempt.ended_at && !piece.complete && !piece.bytes.empty();
      try {
        listener_.printed(task, piece.bytes);
      } catch (const std::exception&) {
        // Nobody reads any more, as after `| head`. The tasks must not be left behind.
        if (cancels_ == 0) cancel();
      }
    }
  }

  void poll_logs_and_input() {
    for (const auto& [key, offset] : offsets_) show_log(attempts_.at(key));
    if (!questions_.empty() && driver_.is_settled()) ask(run_.tasks[*questions_.begin()]);
    timer_.set(os::now().steady + kPollInterval);
  }

  /// Asks for an approval on standard input. The end of the input counts as a no.
  void ask(const TaskRecord& task) {
    if (std::exchange(asked_, task.id) != task.id)
      listener_.said(fmt::format("{} asks: {} [y/N]", task.id, task.question));
    char byte = 0;
    for (pollfd input{STDIN_FILENO, POLLIN, 0}; byte != '\n'; typed_ += byte) {
      if (::poll(&input, 1, 0) <= 0) return;
      if (::read(STDIN_FILENO, &byte, 1) != 1 || typed_.size() > kKiB) byte = '\n';
    }
    const std::string word = lower_ascii(trim(std::exchange(typed_, {})));
    submit([this, id = task.id, approves = word == "y" || word == "yes"](engine::Engine& engine, Instant now) {
      std::ignore = engine.answer(kOnlyRun, id, approves, actor_, now);
    });
  }

  void cancel() {
    const bool forces = cancels_++ > 0;
    listener_.said(forces ? "Stopping every task." : "Cancelling. Ctrl-C again stops 'when: always' tasks too.");
    submit([this, forces](engine::Engine& engine, Instant now) {
      std::ignore = engine.cancel(kOnlyRun, forces, actor_, now);
    });
  }

  void take_signals() {
    while (const auto signal = signals_.take()) {
      if (signal != SIGPIPE) cancel();
    }
  }

  Config config_;
  const TrialListener& listener_;
  std::string actor_ = os::account_name(::geteuid());
  os::Signals signals_{SIGINT, SIGTERM, SIGHUP, SIGPIPE};
  TemporaryFolder folder_{listener_};
  Home home_{folder_.path() / "home"};
  os::Fd lock_ = home_.lock();

  std::string refusal_;
  StoredRun run_;
  std::map<AttemptKey, AttemptRecord> attempts_;
  std::map<AttemptKey, Bytes> offsets_;  ///< How much of each live attempt's log has been shown.
  std::set<TaskIndex> questions_;
  std::string asked_;
  std::string typed_;
  int cancels_ = 0;
  bool has_ended_ = false;

  std::function<void()> committed_;
  os::Loop loop_;
  os::Timer<SteadyTime> timer_{loop_, [this] { poll_logs_and_input(); }};
  os::DescriptorWatch signal_watch_{loop_, signals_.fd(), [this] { take_signals(); }};
  SystemClock clock_{loop_};
  BackgroundCalls background_{loop_};
  CombinedRunner runner_{loop_, home_, config_, background_, {.ends_with_daemon = true}};
  EngineDriver driver_{clock_, *this, runner_, *this};
};

}  // namespace

Result<StoredRun> run_trial(const Trial& trial, Config config, const TrialListener& listener) {
  std::signal(SIGCHLD, SIG_DFL);
  // An author's machine need not have the daemon's pools.
  std::map<std::string, int> largest_claims;
  for (const Task& task : trial.dag->tasks) {
    for (const auto& [pool, slots] : task.extras->pools) largest_claims[pool] = std::max(largest_claims[pool], slots);
  }
  config.pools.merge(largest_claims);
  if (std::ranges::none_of(trial.dag->tasks, [](const Task& task) { return task.extras->kubernetes.has_value(); }))
    config.kubernetes.reset();
  if (config.kubernetes && !config.kubernetes->access) return std::unexpected(config.kubernetes->access.error());
  return TrialRun(trial, std::move(config), listener).run_to_end();
}

}  // namespace dagward::daemon
