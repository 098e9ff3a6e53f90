// The configuration's `env` and `schedules`.

#include "support/site.hpp"

namespace dagward::test {
namespace {

class Staging : public Site {};

TEST_F(Staging, EveryTaskGetsEnvUnlessItsFileSaysOtherwiseAndASecretInItIsMasked) {
  box.write("home/secrets/PASSWORD", "hunter2hunter2");
  configure("secrets_dir: secrets\nenv: {STAGE: staging, REGION: north, TARGET: 'db:${PASSWORD}'}");
  run_job(R"(echo "$STAGE $REGION $TARGET"; echo "$TARGET" > "$BOX/target")", "env: {REGION: south}");
  EXPECT_EQ(log(), "staging south ***\n");
  EXPECT_EQ(box.read("target"), "db:hunter2hunter2\n");
}

TEST_F(Staging, WithSchedulesOffAllSaySoAndAWatchedFileWaits) {
  configure("schedules: false");
  box.write("in/a.csv", "1");
  put("files", fmt::format("watch: {}\nsettle: 1ms\ntasks: {{work: {{run: 'true'}}}}", (box / "in/*.csv").native()));
  EXPECT_EQ(run_job("true")["state"], "success");
  for (const std::string& text : {daemon->err(), dagward({"status"}).out, dagward({"doctor"}).out})
    EXPECT_THAT(text, HasSubstr("schedules are off"));
  EXPECT_THAT(json({"runs", "files"}), IsEmpty());
  configure("");
  EXPECT_THAT(json({"reload"})["problems"], IsEmpty());
  wait_until([&] { return json({"runs", "files"}).size() == 1; });
}

}  // namespace
}  // namespace dagward::test
