// Real processes are killed at random, while the tasks keep their own record of what ran.

#include <csignal>
#include <thread>

#include "dagward/model/text.hpp"
#include "support/site.hpp"

namespace dagward::test {
namespace {

constexpr int kLanes = 4;
constexpr int kLinks = 10;
constexpr int kTasksInARun = kLanes * kLinks;

class Chaos : public Site {
 protected:
  /// Each task holds its thread's lock, which two attempts of a task, or two tasks of a thread, would fight over.
  void put_lanes(const std::string& keys) {
    box.write("bin/step", R"sh(#!/bin/bash
exec 9> "$BOX/lock-${DAGWARD_TASK%_*}"
flock -n 9 || echo "$DAGWARD_RUN $DAGWARD_TASK" >> "$BOX/overlaps"
echo "$DAGWARD_RUN $DAGWARD_TASK $DAGWARD_ATTEMPT" >> "$BOX/starts"
sleep 0.0$((RANDOM % 4))
until (($(wc -l < "$BOX/ends") < $(< "$BOX/allowed") + 0)); do sleep 0.01; done
echo "$DAGWARD_RUN $DAGWARD_TASK" >> "$BOX/ends"
[ -z "${DAGWARD_CURSOR+set}" ] || echo "cursor=$((DAGWARD_CURSOR + 1))" >> "$DAGWARD_OUTPUT"
)sh");
    std::string yaml = fmt::format("defaults: {{run: [step], {}}}\ntasks:\n", keys);
    for (int thread = 0; thread < kLanes; ++thread) {
      yaml += fmt::format("  lane{}_0: {{cursor: {{initial: 0, order: number}}}}\n", thread);
      for (int link = 1; link < kLinks; ++link)
        yaml += fmt::format("  lane{0}_{1}: {{needs: lane{0}_{2}}}\n", thread, link, link - 1);
    }
    put("job", yaml);
  }

  void kill_database() {
    std::vector<os::Process> server;
    wait_until(
        [&] { return !(server = server_processes(home() / "postgres")).empty() && dagward({"runs"}).status == 0; });
    // The whole server, its first process alone, or any one of them.
    const auto way = random_() % 3;
    if (way > 0) server = {server[way == 1 ? 0 : random_() % server.size()]};
    for (const os::Process& process : server) os::signal_process(process, SIGKILL);
  }

  void kill_a_worker() {
    std::vector<os::Process> all;
    wait_until([&] { return !(all = workers()).empty(); });
    os::signal_process(all[random_() % all.size()], SIGKILL);
  }

  /// Tasks hold still at this many ends, so that the work cannot outrun the kills on a slow machine.
  void allow_ends(std::int64_t count) const { box.write("allowed", std::to_string(count)); }

  /// Spreads the kills evenly over the work, each at a random moment.
  void work_through(std::int64_t daemon_kills, std::int64_t database_kills, std::int64_t worker_kills) {
    box.write("ends", "");
    allow_ends(0);
    start();
    for (std::int64_t run = 0; run < runs_; ++run) trigger();
    std::string plan = std::string(static_cast<std::size_t>(daemon_kills), 'd')
                           .append(static_cast<std::size_t>(database_kills), 'p')
                           .append(static_cast<std::size_t>(worker_kills), 'w');
    std::ranges::shuffle(plan, random_);
    const std::int64_t stride = tasks_ / (std::ssize(plan) + 1);
    for (std::int64_t done = 0; const char victim : plan) {
      const std::int64_t due = stride * ++done;
      allow_ends(due + (stride / 2));
      wait_until([&] { return std::ssize(box.lines("ends")) >= due; });
      std::this_thread::sleep_for(std::chrono::microseconds(random_() % 10'000));
      if (victim == 'p') kill_database();
      if (victim == 'w') kill_a_worker();
      if (victim != 'd') continue;
      kill_daemon(SIGKILL);
      start();
    }
    allow_ends(std::numeric_limits<int>::max());
    EXPECT_EQ(wait(std::to_string(runs_))["state"], "success");
  }

  void expect_all_done_once_at_a_time() {
    wait_until([&] { return dagward({"runs"}).status == 0; });
    EXPECT_THAT(json({"runs", "--state", "success", "--limit", "1000000"}), SizeIs(runs_));
    const auto ends = box.lines("ends");
    EXPECT_THAT(std::set(ends.begin(), ends.end()), SizeIs(tasks_));
    const auto starts = box.lines("starts");
    EXPECT_EQ(std::set(starts.begin(), starts.end()).size(), starts.size());
    EXPECT_EQ(box.read("overlaps"), "");
    for (const Json& cursor : json({"cursor", "list", "job"})) EXPECT_EQ(cursor["value"], std::to_string(runs_));
  }

  std::int64_t runs_ = setting("CHAOS_TASKS", 600) / kTasksInARun;
  std::int64_t tasks_ = runs_ * kTasksInARun;
  std::mt19937_64 random_{static_cast<std::uint64_t>(setting("CHAOS_SEED", 1))};
};

TEST_F(Chaos, NoTaskIsLostOrRunTwiceThroughKillsOfTheDaemonAndTheDatabase) {
  put_lanes("retries: 0");
  work_through(setting("CHAOS_DAEMON_KILLS", 25), setting("CHAOS_DATABASE_KILLS", 4), 0);
  expect_all_done_once_at_a_time();
  EXPECT_THAT(box.lines("starts"), SizeIs(tasks_));
}

// With one short task at a time, most kills meet a task that is prepared, or a step that is only in the journal.
TEST_F(Chaos, NoTaskIsLostOrRunTwiceInAChainOfShortOnes) {
  constexpr int kLength = 200;
  std::string yaml = "defaults: {run: [sh, -c, 'echo $DAGWARD_RUN $DAGWARD_TASK >> $BOX/starts']}\ntasks:\n  t0: {}\n";
  for (int link = 1; link < kLength; ++link) yaml += fmt::format("  t{}: {{needs: t{}}}\n", link, link - 1);
  put("job", yaml);
  start();
  Words expected;
  std::string last_run;
  const std::int64_t database_kills = setting("CHAOS_DATABASE_KILLS", 4);
  for (std::int64_t kill = 0; kill < database_kills + setting("CHAOS_DAEMON_KILLS", 25); ++kill) {
    const std::size_t due = box.lines("starts").size() + 3;
    if (expected.size() < due + (kLength / 2)) {
      last_run = trigger();
      for (int link = 0; link < kLength; ++link) expected.push_back(fmt::format("{} t{}", last_run, link));
    }
    wait_until([&] { return box.lines("starts").size() >= due; });
    std::this_thread::sleep_for(std::chrono::microseconds(random_() % 3000));
    if (kill < database_kills) kill_database();
    kill_daemon(SIGKILL);
    start();
  }
  EXPECT_EQ(wait(last_run)["state"], "success");
  EXPECT_EQ(box.lines("starts"), expected);
  EXPECT_EQ(sql(database_url(), "SELECT DISTINCT state || number FROM attempts"), "success1");
}

TEST_F(Chaos, ATaskThatHasNotYetExecutedItsProgramIsNotTakenForAWorker) {
  // The search through this many folders keeps each task at that point for some milliseconds.
  std::string path;
  for (int count = 0; count < 10'000; ++count) path += "/absent:";
  env["PATH"] = path + env["PATH"];
  put("job", "tasks: {work: {run: ['true'], shards: 20}}");
  start();
  const Child waiting = spawn({"trigger", "job", "--wait"});
  std::set<pid_t> parents;
  wait_until([&] {
    for (const os::Process& worker : workers()) parents.insert(worker.parent);
    return waiting.has_exited() && !parents.empty();
  });
  EXPECT_EQ(waiting.wait().status, 0) << waiting.out();
  EXPECT_THAT(parents, ElementsAre(daemon->pid()));
}

TEST_F(Chaos, KillingWorkersTooGivesLostAttemptsAndNoOverlap) {
  put_lanes("retries: 100, retry_delay: 0s");
  work_through(setting("CHAOS_DAEMON_KILLS", 15), setting("CHAOS_DATABASE_KILLS", 2),
               setting("CHAOS_WORKER_KILLS", 25));
  expect_all_done_once_at_a_time();
  EXPECT_EQ(sql(database_url(), "SELECT DISTINCT reason FROM attempts WHERE state <> 'success'"), "lost");
  std::cout << sql(database_url(), "SELECT count(*) FROM attempts WHERE reason = 'lost'") << " attempts were lost\n";
}

}  // namespace
}  // namespace dagward::test
