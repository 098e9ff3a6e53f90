// The daemon is killed, the API server restarts and pods are deleted, while the tasks keep their own record of what
// ran.

#include <csignal>
#include <set>
#include <thread>

#include "dagward/model/text.hpp"
#include "pods/pod_site.hpp"

namespace dagward::test {
namespace {

constexpr int kLinesInALog = 20'000;
/// Each of these shards holds still in its first attempt, until the test deletes its pod. It then exits with 0.
constexpr int kEveryDoomed = 6;

class PodChaosAlone : public PodSite {
 protected:
  PodChaosAlone() : PodSite(Cluster::Use::Alone) {}

  void put_work() {
    box.write("shared/step", fmt::format(R"sh(
look_for_retry() {{
  if grep -qx "$DAGWARD_SHARD $((DAGWARD_ATTEMPT + 1))" /shared/starts; then echo $DAGWARD_SHARD >> /shared/overlaps; fi
}}
echo $DAGWARD_SHARD $DAGWARD_ATTEMPT >> /shared/starts
trap 'sleep 1; look_for_retry; exit 0' TERM
seq {0}
if [ $((DAGWARD_SHARD % {1})) = 0 ] && [ $DAGWARD_ATTEMPT = 1 ]; then
  echo $DAGWARD_SHARD $(hostname) >> /shared/doomed
  while :; do look_for_retry; sleep 1; done
fi
sleep $((DAGWARD_SHARD % 3))
seq {0}
echo $DAGWARD_SHARD $DAGWARD_ATTEMPT
echo $DAGWARD_SHARD >> /shared/ends
look_for_retry
)sh",
                                         kLinesInALog, kEveryDoomed));
    configure_cluster("max_pods: 15");
    put_pods(fmt::format("  work: {{run: [sh, /shared/step], shards: {}, retries: 20, retry_delay: 0s}}", tasks_));
  }

  void delete_doomed_pods() {
    const auto doomed = box.lines("shared/doomed");
    for (; deleted_ < doomed.size(); ++deleted_)
      cluster->kubectl({"delete", "pod", std::string(split_words(doomed[deleted_]).at(1)), "--wait=false"});
  }

  /// It may be at any stage, from not yet scheduled to about to be removed.
  void delete_any_pod() {
    const Json pods = cluster->pods();
    if (pods.empty()) return;
    const std::string name = pods[random_() % pods.size()]["metadata"]["name"];
    cluster->kubectl({"delete", "pod", name, "--wait=false", "--ignore-not-found"});
  }

  void await_starts(std::int64_t count) {
    wait_for_cluster([&] {
      delete_doomed_pods();
      return std::ssize(box.lines("shared/starts")) >= count;
    });
  }

  void work_through(std::int64_t daemon_kills, std::int64_t api_restarts, std::int64_t deletions) {
    std::string plan = std::string(static_cast<std::size_t>(daemon_kills), 'd')
                           .append(static_cast<std::size_t>(api_restarts), 'a')
                           .append(static_cast<std::size_t>(deletions), 'p');
    std::ranges::shuffle(plan, random_);
    for (std::int64_t done = 0; const char victim : plan) {
      await_starts(tasks_ * done++ / std::ssize(plan));
      std::this_thread::sleep_for(std::chrono::milliseconds(random_() % 1000));
      if (victim == 'a') cluster->restart_api_server();
      if (victim == 'p') delete_any_pod();
      if (victim != 'd') continue;
      kill_daemon(SIGKILL);
      start();
    }
    wait_for_cluster([&] {
      delete_doomed_pods();
      return json({"runs"})[0]["state"] != "running";
    });
  }

  /// Returns how many of the shard's attempts were lost.
  std::size_t check_shard(const Json& task, std::int64_t shard, const std::string& half_log) const {
    const Json& attempts = task["attempts"];
    EXPECT_EQ(task["state"], "success") << task;
    for (std::size_t index = 0; index + 1 < attempts.size(); ++index)
      expect_failure(attempts[index], "lost", "deleted");
    EXPECT_GE(attempts.size(), shard % kEveryDoomed == 0 ? 2 : 1) << task;
    EXPECT_TRUE(log("1", task["id"]) == fmt::format("{0}{0}{1} {2}\n", half_log, shard, attempts.size())) << task;
    return attempts.size() - 1;
  }

  std::int64_t tasks_ = setting("CHAOS_POD_TASKS", 30);
  std::size_t deleted_ = 0;
  std::mt19937_64 random_{static_cast<std::uint64_t>(setting("CHAOS_SEED", 1))};
};

TEST_F(PodChaosAlone, NoAttemptRunsTwiceNoDeletedPodIsGreenAndEveryLogIsWhole) {
  put_work();
  start();
  trigger();
  const std::int64_t deletions = tasks_ / 10;
  work_through(tasks_ / 4, 1 + (tasks_ / 50), deletions);

  const Json ended = json({"show", "1"});
  EXPECT_EQ(ended["state"], "success");
  const auto starts = box.lines("shared/starts");
  EXPECT_EQ(std::set(starts.begin(), starts.end()).size(), starts.size());
  EXPECT_EQ(box.read("shared/overlaps"), "");
  const auto ends = box.lines("shared/ends");
  EXPECT_THAT(std::set(ends.begin(), ends.end()), SizeIs(tasks_));
  std::string half_log;
  for (int line = 1; line <= kLinesInALog; ++line) half_log += std::to_string(line) + '\n';
  std::size_t lost = 0;
  for (std::int64_t shard = 0; shard < tasks_; ++shard)
    lost += check_shard(task_of(ended, fmt::format("work[{}]", shard)), shard, half_log);
  // Only a deletion may cost an attempt.
  EXPECT_LE(lost, deleted_ + static_cast<std::size_t>(deletions));
  std::cout << lost << " attempts were lost\n";
  await_no_pods();
}

}  // namespace
}  // namespace dagward::test
