// The daemon's side of a pod, with messages that no real worker would send.

#include "dagward/worker/pod_session.hpp"

#include "dagward/model/text.hpp"
#include "support/sandbox.hpp"
#include "worker/pod/pod_messages.hpp"
#include "worker/protocol/frame.hpp"

namespace dagward::test {
namespace {

using worker::PodMessage;
using worker::PodStatus;

class SessionWithPod : public ::testing::Test {
 protected:
  Result<worker::PodNews> say(const PodMessage& message) { return session.receive(worker::encode(message), now); }
  Result<worker::PodNews> say_log(Bytes offset, std::string bytes) {
    return say({.log = logscan::LogChunk{offset, std::move(bytes)}});
  }
  Result<worker::PodNews> say_end(Outcome outcome) {
    PodStatus status = running;
    status.outcome = std::move(outcome);
    return say({status});
  }
  worker::PodOrder order() {
    const std::string bytes = session.take_output();
    std::string_view rest = bytes;
    return worker::take_pod_order(rest).value();
  }

  Sandbox box;
  AttemptKey key{7, 2, 1};
  Instant now = os::now();
  PodStatus idle{.pod_uid = "uid"};
  PodStatus running{.pod_uid = "uid", .attempt = key};
  worker::PodSession session{key, "uid", box / "logs/run/task.log", kMiB};
};

TEST_F(SessionWithPod, SendsNothingToAnotherPod) {
  session.send_job({.job = {.key = key, .secrets = {"swordfish"}}});
  EXPECT_EQ(session.take_output(), "");
  EXPECT_THAT(say({PodStatus{.pod_uid = "other"}}).error(), HasSubstr("another pod"));
  EXPECT_FALSE(say({idle}));
  EXPECT_EQ(session.take_output(), "");
}

TEST_F(SessionWithPod, NeverSendsAJobAgainThatAWorkerHasHad) {
  session.send_job({.job = {.key = key}});
  ASSERT_TRUE(say({idle}));
  EXPECT_TRUE(order().start);
  ASSERT_TRUE(say({running}));
  session.connect();
  EXPECT_FALSE(say({idle}));
  EXPECT_FALSE(session.needs_job());
  EXPECT_EQ(session.take_output(), "");
}

TEST_F(SessionWithPod, SpeaksOnlyOfItsOwnAttempt) {
  const AttemptKey other{8, 0, 1};
  running.report = Report{other, "page", std::nullopt, 1};
  const worker::PodNews news = say_end({.key = other, .exit_code = 0}).value();
  EXPECT_EQ(news.report->key, key);
  EXPECT_EQ(news.outcome->key, key);
  running.attempt = other;
  EXPECT_FALSE(say({running}));
}

TEST_F(SessionWithPod, SendsTimesThatNeedNoCommonClock) {
  idle.clock = SteadyTime(1000h);
  ASSERT_TRUE(say({idle}));
  session.send_job({.job = {.key = key, .run_deadline = now.steady + 1h}, .ends_by = now.steady + 2h});
  const worker::PodStart start = order().start.value();
  EXPECT_EQ(start.clock + start.time_left, SteadyTime(1002h));
  EXPECT_EQ(start.job.run_deadline, std::nullopt);
  EXPECT_THAT(start.run_time_left.value(), AllOf(::testing::Le(1h), ::testing::Gt(50min)));

  running.since_start = 5min;
  running.since_end = 1min;
  const Outcome outcome = say_end({.exit_code = 0, .ended_at = at("1999-01-01")})->outcome.value();
  EXPECT_EQ(outcome.started_at, now.wall - 5min);
  EXPECT_EQ(outcome.ended_at, now.wall - 1min);
}

TEST_F(SessionWithPod, HoldsTheOutcomeUntilTheLogIsWhole) {
  EXPECT_FALSE(say_end({.exit_code = 0, .log_size = 6})->outcome);
  EXPECT_TRUE(session.has_ended());
  EXPECT_FALSE(say_log(0, "one")->outcome);
  EXPECT_TRUE(say_log(3, "two")->outcome);
  EXPECT_FALSE(say_end({.reason = Reason::Exit})->outcome);
  EXPECT_EQ(session.outcome()->reason, std::nullopt);
}

TEST_F(SessionWithPod, ReplacesALogThatAnEarlierAttemptOfTheSameNameHasLeft) {
  box.write("logs/run/task.log", "from before a restore");
  ASSERT_TRUE(say({idle}));
  EXPECT_EQ(order().log_from, 0);
  EXPECT_FALSE(box.has("logs/run/task.log"));
}

TEST_F(SessionWithPod, NeverRewritesTheLogOrLetsItPassItsLimit) {
  ASSERT_TRUE(say({running}));
  ASSERT_TRUE(say_log(0, "first"));
  for (const Bytes offset : {Bytes{2}, Bytes{-1}, std::numeric_limits<Bytes>::max()}) {
    EXPECT_FALSE(say_log(offset, "again"));
    session.connect();
    ASSERT_TRUE(say({running}));
    EXPECT_EQ(order().log_from, 5);
  }
  for (Bytes gap = 1; gap <= 100; ++gap) ASSERT_TRUE(say_log(gap * kGiB, "x"));
  EXPECT_EQ(box.read("logs/run/task.log"), "first");
  EXPECT_EQ(std::ranges::distance(std::filesystem::directory_iterator(box / "logs/run/task.log.more")), 8);
}

TEST_F(SessionWithPod, AsksAgainForWhatTheHomeHasRefused) {
  box.write("logs", "a file in the folder's place");
  ASSERT_TRUE(say_end({.exit_code = 0, .log_size = 4}));
  EXPECT_THAT(say_log(0, "text").error(), StartsWith("its log cannot be written in the home"));
  std::filesystem::remove(box / "logs");
  session.connect();
  ASSERT_TRUE(say({running}));
  EXPECT_EQ(order().log_from, 0);
  EXPECT_TRUE(say_log(0, "text")->outcome);
  EXPECT_EQ(box.read("logs/run/task.log"), "text");
}

TEST_F(SessionWithPod, EndsWithAWarningIfTheHomeGoesOnRefusing) {
  box.write("logs", "a file in the folder's place");
  ASSERT_TRUE(say_end({.exit_code = 0, .log_size = 4}));
  EXPECT_FALSE(say_log(0, "text"));
  now = now + 1min;
  session.connect();
  ASSERT_TRUE(say({running}));
  const worker::PodNews news = say_log(0, "text").value();
  EXPECT_THAT(news.warning, StartsWith("part of its log is lost"));
  EXPECT_EQ(news.outcome->log_size, 4);
}

TEST_F(SessionWithPod, RefusesAHugeFrameByItsHeaderAndADamagedOneAtItsEnd) {
  EXPECT_FALSE(session.receive("OCI runtime exec failed", now));
  session.connect();
  std::string frame = worker::encode(PodMessage{running});
  frame.back() ^= 1;
  EXPECT_TRUE(session.receive(frame.substr(0, frame.size() - 1), now));
  EXPECT_FALSE(session.receive(frame.substr(frame.size() - 1), now));
  session.connect();
  Outcome outcome{.exit_code = 0};
  for (int name = 0; name <= 1000; ++name) outcome.outputs[fmt::format("n{}", name)];
  EXPECT_FALSE(say_end(outcome));
}

TEST_F(SessionWithPod, GivesOnlyWhatCanBeStored) {
  const std::string bad("a\0\xff\x1b[2J", 7);
  running.warning = bad;
  running.report = Report{key, bad, std::nullopt, 1};
  running.since_start = Duration::max();
  running.since_end = Duration::min();
  const worker::PodNews news = say_end({.reason = Reason::Exit,
                                        .cause = bad + std::string(kMiB, 'x'),
                                        .excerpt = bad,
                                        .exit_code = -5,
                                        .peak_memory = -1,
                                        .log_size = -1,
                                        .image_digest = bad})
                                   .value();
  const Outcome& outcome = news.outcome.value();
  EXPECT_FALSE(news.report);
  for (const std::string& text : {news.warning, outcome.cause, outcome.excerpt, outcome.image_digest})
    EXPECT_EQ(text, one_line(text, 10 * kKiB));
  EXPECT_FALSE(outcome.exit_code || outcome.peak_memory);
  EXPECT_EQ(outcome.log_size, 0);
  EXPECT_EQ(outcome.ended_at, now.wall);
}

TEST_F(SessionWithPod, BoundsTheErrorsOfASuccess) {
  EXPECT_FALSE(say_end({.exit_code = 0, .errors = std::vector<LoggedError>(1001)}));
  session.connect();
  const std::string bad = std::string("a\0\xff\x1b[2J", 7) + std::string(1000, 'x');
  const Outcome outcome =
      say_end({.exit_code = 0, .errors = std::vector(1000, LoggedError{bad, bad, bad, -1})})->outcome.value();
  ASSERT_THAT(outcome.errors, SizeIs(100));
  const LoggedError& error = outcome.errors.back();
  for (const std::string& text : {error.kind, error.line, error.excerpt}) EXPECT_EQ(text, one_line(text, 500));
  EXPECT_EQ(error.count, 1);
}

TEST_F(SessionWithPod, FailsAResultThatNoWorkerGives) {
  for (const Outcome& said : {Outcome{}, Outcome{.exit_code = 1}, Outcome{.reason = Reason::Upstream},
                              Outcome{.exit_code = 0, .outputs = {{"../name", ""}}},
                              Outcome{.exit_code = 0, .outputs = {{"name", "\xff"}}}}) {
    session = {key, "uid", box / "logs/run/task.log", kMiB};
    const Outcome outcome = say_end(said)->outcome.value();
    EXPECT_EQ(outcome.reason, Reason::BadOutput);
    EXPECT_THAT(outcome.outputs, IsEmpty());
  }
}

TEST_F(SessionWithPod, ExplainsALostAttemptFromTheHomesLogWithNoSecret) {
  session.send_job({.job = {.key = key, .secrets = {"swordfish"}}});
  ASSERT_TRUE(say({running}));
  const std::string line = "Error: sword\x1b[0mfish is wrong\n";
  ASSERT_TRUE(say_log(0, line));
  EXPECT_EQ(session.outcome_without_worker(Reason::Memory, "cause"), (Outcome{.key = key,
                                                                              .reason = Reason::Memory,
                                                                              .cause = "cause",
                                                                              .excerpt = "Error: *** is wrong",
                                                                              .log_size = std::ssize(line)}));
}

// Pods of an earlier version send and expect just these bytes, so this test must never be changed to make it pass.
TEST(PodFrames, StayAsTheFirstVersionHasThem) {
  const auto body = [](const std::string& frame) { return percent_encoded(frame.substr(sizeof(worker::FrameHeader))); };
  const AttemptKey key{7, 2, 1};
  EXPECT_EQ(body(worker::encode(worker::PodOrder{
                key, 3, worker::PodStart{{.key = key}, 4, SteadyTime(5us), 6us, 7us, true}, true, true})),
            "%A5ckey%A3crun%07dtask%02fnumber%01hlog_from%03estart%A6cjob%A1ckey%A3crun%07dtask%02fnumber%01"
            "hjob_size%04eclock%05itime_left%06mrun_time_left%07nhas_run_volume%F5dstop%F5fforget%F5");
  EXPECT_EQ(body(worker::encode(PodMessage{
                PodStatus{"u", SteadyTime(1us), key, Report{.number = 2}, "w", Outcome{.log_size = 3}, 4us, 5us},
                logscan::LogChunk{6, "b"}})),
            "%A2fstatus%A8gpod_uidaueclock%01gattempt%A3crun%07dtask%02fnumber%01freport%A1fnumber%02gwarningaw"
            "goutcome%A1hlog_size%03ksince_start%04isince_end%05clog%A2foffset%06ebytesab");
}

}  // namespace
}  // namespace dagward::test
