// A task that writes or forks without pause is still held to its limits.

#include "support/site.hpp"

namespace dagward::test {
namespace {

using ::testing::Field;
using ::testing::Gt;
using ::testing::Lt;

class Floods : public Site {
 protected:
  static std::string many_patterns() {
    Words patterns;
    for (int i = 0; i < 100; ++i) patterns.push_back(fmt::format("never{}", i));
    return "fail_if_log_matches: " + Json(patterns).dump();
  }
};

// The task's pace follows the worker's, so the size of the log tells how much was read without a look at the clock.
TEST_F(Floods, ALogWithPatternsDoesNotPutOffTheTimeout) {
  EXPECT_EQ(run_job("yes", "timeout: 200ms, " + many_patterns())["reason"], "timeout");
  EXPECT_THAT(log().size(), AllOf(Gt(0), Lt(4 * kMiB)));
}

TEST_F(Floods, ALogWithPatternsDoesNotPutOffACancel) {
  put_job("yes & gate g", many_patterns());
  start();
  trigger();
  reached("g");
  const std::size_t before = log().size();
  json({"cancel", "1"});
  EXPECT_EQ(wait("1")["state"], "cancelled");
  EXPECT_LT(log().size(), before + (8 * kMiB));
}

TEST_F(Floods, APatternIsStillFoundAtTheEndOfOne) {
  EXPECT_EQ(run_job("seq 100000; echo never7", "fail_if_log_matches: [never7, other]")["reason"], "log_match");
}

TEST_F(Floods, TheOutputFileIsBoundedEvenIfSigtermIsIgnored) {
  const Json task =
      run_job("trap '' TERM; yes progress=1 | head -c 70000000 >> $DAGWARD_OUTPUT; sleep 999", "kill_grace: 1h");
  EXPECT_EQ(task["reason"], "bad_output");
  EXPECT_THAT(task["cause"].get<std::string>(), HasSubstr("64MiB"));
}

TEST_F(Floods, AProcessThatIsBornAsTheTimeoutStrikesGetsSigtermToo) {
  EXPECT_EQ(run_job("while :; do sleep 999 & done", "timeout: 500ms, kill_grace: 1h")["reason"], "timeout");
}

TEST_F(Floods, ProcessesThatAreShedWithoutPauseAllGoAtTheTimeout) {
  const Json task = run_job("echo $$ > $BOX/session; trap '' TERM; while :; do (sleep 999 &); (true &); done",
                            "timeout: 500ms, kill_grace: 100ms");
  EXPECT_EQ(task["reason"], "timeout");
  EXPECT_THAT(descendants(), Not(Contains(Field(&os::Process::session, std::stoi(box.read("session"))))));
}

}  // namespace
}  // namespace dagward::test
