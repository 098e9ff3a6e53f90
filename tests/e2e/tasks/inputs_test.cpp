// The keys `inputs` and `last_line`.

#include "support/site.hpp"

namespace dagward::test {
namespace {

using TaskInputs = Site;

TEST_F(TaskInputs, HaveTheStateAndTheOutputsOfEachTaskUpstream) {
  put("job", R"(
params: {size: small}
tasks:
  first: {run: 'echo rows=3 >> $DAGWARD_OUTPUT'}
  each: {needs: first, matrix: {item: [a, b]}, run: 'echo got=$MATRIX_ITEM >> $DAGWARD_OUTPUT; [ $MATRIX_ITEM = a ]'}
  aside: {run: 'true'}
  work: {needs: each, when: always, inputs: true, retries: 1, retry_delay: 1ms, run: 'cat $DAGWARD_INPUTS; [ $DAGWARD_ATTEMPT = 2 ]'}
)");
  start();
  run();
  const Json inputs = Json::parse(log());
  EXPECT_EQ(inputs["run"], 1);
  EXPECT_EQ(inputs["trigger"], "manual");
  EXPECT_EQ(inputs["params"]["size"], "small");
  EXPECT_EQ(inputs["failures"], 1);
  EXPECT_EQ(inputs["upstream"]["first"]["outputs"]["rows"], "3");
  EXPECT_EQ(inputs["upstream"]["each"]["instances"][0]["outputs"]["got"], "a");
  EXPECT_EQ(inputs["upstream"]["each"]["instances"][1]["state"], "failed");
  EXPECT_EQ(inputs["other_tasks"], Json::array({"aside"}));
}

TEST_F(TaskInputs, PastTheLimitTheTaskDoesNotStart) {
  put("job", R"(
tasks:
  large: {shards: 17, run: 'printf "text=%01000000d\n" 0 >> $DAGWARD_OUTPUT'}
  work: {needs: large, inputs: true, run: 'true'}
)");
  start();
  const Json task = task_of(run(), "work");
  EXPECT_EQ(task["reason"], "start_error");
  EXPECT_THAT(task["cause"].get<std::string>(), HasSubstr("'inputs' takes at most 16MiB"));
}

using LastLine = Site;

TEST_F(LastLine, BecomesAnOutputThatExpectCanTest) {
  EXPECT_EQ(run_job("echo 1; printf ' 가 b=c \\r\\n' >&2", "last_line: said")["outputs"]["said"], " 가 b=c");
  EXPECT_EQ(run_job("printf 'no newline'", "last_line: said")["outputs"]["said"], "no newline");
  EXPECT_EQ(run_job("true", "last_line: said")["outputs"]["said"], "");
  EXPECT_EQ(run_job("echo 0", "last_line: rows, expect: {rows: {min: 1}}")["reason"], "expectation");
}

TEST_F(LastLine, ThatIsTooLongOrHasASecretIsNotReported) {
  env["TOKEN"] = "s3cret-token";
  EXPECT_EQ(run_job("printf %0200000d 0", "last_line: said")["outputs"], Json::object());
  EXPECT_EQ(run_job("printf %0200000d 0", "last_line: cursor, cursor: {}")["reason"], "bad_output");
  EXPECT_EQ(run_job("echo key $TOKEN", "last_line: said, secrets: [TOKEN]")["outputs"], Json::object());
}

}  // namespace
}  // namespace dagward::test
