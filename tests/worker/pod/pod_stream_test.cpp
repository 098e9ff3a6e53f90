// A worker in a pod through broken streams, killed daemons, late jobs and the pod's deletion.

#include <sys/resource.h>
#include <sys/stat.h>

#include <csignal>

#include "dagward/logscan/log_file.hpp"
#include "worker/pod/local_pod.hpp"
#include "worker/pod/pod_messages.hpp"

namespace dagward::test {
namespace {

std::string numbers_up_to(int last) {
  std::string text;
  for (int number = 1; number <= last; ++number) (text += std::to_string(number)) += '\n';
  return text;
}

std::map<std::string, std::string> files_below(const os::Path& folder) {
  std::map<std::string, std::string> files;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
    if (entry.is_regular_file()) files[entry.path().lexically_relative(folder)] = os::read_file(entry.path(), kGiB);
  }
  return files;
}

class WorkerInPod : public LocalPod {
 protected:
  /// Cuts each stream after a random number of bytes, and kills the daemon at every third cut.
  void finish_through_cuts(Bytes longest_stream) {
    const auto seed = static_cast<std::uint64_t>(setting("DAGWARD_TEST_SEED", 17));
    std::mt19937_64 random(seed);
    start_worker();
    restart_daemon();
    for (int cuts = 0; !outcome; ++cuts) {
      // The first streams are short, so that they break within the greeting and the job.
      const Bytes most = cuts < 20 ? Bytes{30} * (cuts + 1) : longest_stream;
      bytes_until_cut = std::uniform_int_distribution<Bytes>(1, most)(random);
      exchange_until([&] { return bytes_until_cut == 0 || outcome; });
      if (outcome) return;
      if (random() % 3 == 0) {
        restart_daemon();
      } else {
        connect();
      }
    }
  }

  /// Gives the task this long before its worker must stop it.
  void leave_time(Duration span) {
    pod_job.ends_by = os::now().steady + span + job.kill_grace + worker::safety_margin(span + job.kill_grace + 5s);
  }
};

TEST_F(WorkerInPod, RunsItsJobOnceAndDeliversAFloodWholeThroughAnyCuts) {
  job.script = "echo started >> starts; seq 1200004; echo rows=1 >> $DAGWARD_OUTPUT";
  finish_through_cuts(600 * kKiB);
  EXPECT_EQ(outcome->reason, std::nullopt) << outcome->cause;
  EXPECT_EQ(outcome->outputs.at("rows"), "1");
  EXPECT_THAT(box.lines("starts"), SizeIs(1));
  EXPECT_TRUE(log() == numbers_up_to(1'200'004));
  EXPECT_GT(relays.size(), 30);
  EXPECT_EQ(warnings, "");
}

TEST_F(WorkerInPod, LeavesTheSameFilesAsOnTheMachineOfALogThatIsTooLong) {
  job.max_log_size = 2 * kMiB;
  job.script = "for part in 1 2 3 4 5 6; do seq 100000; sleep 0.05; done";
  finish_through_cuts(200 * kKiB);
  std::filesystem::create_directories(box / "local/run");
  logscan::LogWriter local(box / "local/run/task.log", job.max_log_size);
  for (int part = 0; part < 6; ++part) local.append(numbers_up_to(100'000));
  EXPECT_EQ(outcome->log_size, local.size());
  EXPECT_TRUE(files_below(box / "home/logs") == files_below(box / "local"));
}

TEST_F(WorkerInPod, KeepsItsResultForALaterDaemonAndFetchesADeletedLogAgain) {
  const Outcome first = run("echo text; echo rows=1 >> $DAGWARD_OUTPUT");
  std::filesystem::remove_all(box / "home/logs");
  restart_daemon();
  EXPECT_EQ(finish().outputs, first.outputs);
  EXPECT_EQ(log(), "text\n");
}

TEST_F(WorkerInPod, EndsEachOldRelayEvenIfNobodyReadsIt) {
  begin("echo ready; until [ -e go ]; do sleep 0.01; done; seq 1000000; touch printed");
  box.write("go", "");
  wait_until([&] { return box.has("printed"); });
  connect();
  EXPECT_EQ(finish().reason, std::nullopt);
  wait_until([&] { return is_gone(relays.front()); });
  EXPECT_FALSE(is_gone(relays.back()));
}

TEST_F(WorkerInPod, SaysThatThePodsDiskHasRefusedPartOfTheLog) {
  start_worker();
  const rlimit limit{1000, 1000};
  ASSERT_EQ(::prlimit(container->pid(), RLIMIT_FSIZE, &limit, nullptr), 0);
  job.argv = {"head", "-c", "5000", "/dev/zero"};
  EXPECT_EQ(finish().log_size, 5000);
  EXPECT_EQ(warnings, "part of its log is lost: File too large");
  EXPECT_THAT(log(), HasSubstr("bytes are left out here"));
}

class StopSignal : public LocalPod, public ::testing::WithParamInterface<int> {};

TEST_P(StopSignal, MakesTheAttemptLostThoughTheTaskExitsWithZero) {
  begin("trap 'echo saved; exit 0' TERM; echo ready; while :; do sleep 0.05 & wait; done");
  container->signal(GetParam());
  EXPECT_EQ(finish().reason, Reason::Lost);
  EXPECT_EQ(outcome->exit_code, 0);
  EXPECT_THAT(log(), EndsWith("saved\n"));
}

INSTANTIATE_TEST_SUITE_P(OfImage, StopSignal, ::testing::Values(SIGTERM, SIGQUIT, SIGWINCH));

TEST_F(WorkerInPod, ExitsAtOnceOnSigtermIfItHasNoJob) {
  exchange_until([&] { return session->is_heard(); });
  container->signal(SIGTERM);
  EXPECT_EQ(container->wait().status, 143);
}

TEST_F(WorkerInPod, TakesNoJobIfItsContainerIsStartedAgain) {
  run("true");
  container->signal(SIGKILL);
  container->wait();
  start_worker();
  EXPECT_EQ(container->wait().status, 70);
}

TEST_F(WorkerInPod, TakesNoJobThatArrivesAfterAStop) {
  exchange_until([&] { return session->is_heard(); });
  job.script = "touch started";
  session->send_job(pod_job);
  const std::string late_job = session->take_output();
  session->stop();
  EXPECT_TRUE(finish().stopped);
  send_bytes(late_job);
  session->forget();
  exchange_until([&] { return bytes_until_cut == 0; });
  EXPECT_EQ(container->wait().status, 0);
  EXPECT_FALSE(box.has("started"));
}

TEST_F(WorkerInPod, DoesNotStartAJobThatWasHeldUpOnTheWay) {
  exchange_until([&] { return session->is_heard(); });
  job.script = "touch started";
  leave_time(200ms);
  const SteadyTime too_late = os::now().steady + 200ms;
  session->send_job(pod_job);
  const std::string order = session->take_output();
  wait_until([&] { return os::now().steady > too_late; });
  send_bytes(order);
  EXPECT_EQ(finish().reason, Reason::Lost);
  EXPECT_THAT(outcome->cause, StartsWith("it never began"));
  EXPECT_FALSE(box.has("started"));
}

TEST_F(WorkerInPod, EndsALateJobInTimeThoughItIgnoresSigterm) {
  job.kill_grace = 100ms;
  leave_time(1s);
  EXPECT_EQ(run("trap '' TERM; sleep 999").reason, Reason::Lost);
  EXPECT_THAT(outcome->cause, HasSubstr("late"));
}

TEST_F(WorkerInPod, ExitsInTimeIfTheTasksStartHangs) {
  exchange_until([&] { return session->is_heard(); });
  // Opening this to write the script blocks, as a call to a dead file server would.
  ASSERT_EQ(::mkfifo((layout.work_folder() / "tmp.sh").c_str(), 0600), 0);
  job.script = "true";
  job.kill_grace = 100ms;
  leave_time(1s);
  exchange_until([&] { return bytes_until_cut == 0 || outcome; });
  // A loaded machine may have made the job too late to start at all.
  if (outcome) {
    EXPECT_THAT(outcome->cause, StartsWith("it never began"));
  } else {
    EXPECT_THAT(container->wait().err, HasSubstr("its time ran out"));
  }
}

TEST_F(WorkerInPod, RefusesAJobWithAFieldThatItDoesNotKnow) {
  exchange_until([&] { return session->is_heard(); });
  job.script = "touch started";
  session->send_job(pod_job);
  const std::string bytes = session->take_output();
  std::string_view rest = bytes;
  worker::PodOrder order = worker::take_pod_order(rest).value();
  order.start->job_size += 10;
  send_bytes(worker::encode(order));
  EXPECT_THAT(finish().cause, HasSubstr("another version"));
  EXPECT_FALSE(box.has("started"));
}

TEST(PodDeadline, LeavesAPromptJobAllOfItsTimeout) {
  for (const Duration timeout : {Duration(1s), Duration(1h), kLongestDuration}) {
    const Duration time_left = worker::longest_pod_attempt(timeout, 30s);
    EXPECT_GE(time_left - worker::safety_margin(time_left) - 30s, timeout + 59s);
  }
}

}  // namespace
}  // namespace dagward::test
