// Somebody deletes the folders that an attempt writes to.

#include "support/site.hpp"

namespace dagward::test {
namespace {

namespace fs = std::filesystem;

using DeletedLogs = Site;

TEST_F(DeletedLogs, OneThatGoesWhileItsAttemptRunsComesBackWhole) {
  put_job("echo before; gate g; echo after; rm -r $DAGWARD_HOME/logs");
  start();
  trigger();
  wait_until([&] { return log() == "before\n"; });
  fs::remove_all(home() / "logs");
  wait_until([&] { return log() == "before\n"; });
  open("g");
  EXPECT_EQ(wait("1")["state"], "success");
  EXPECT_EQ(log(), "before\nafter\n");
}

TEST_F(DeletedLogs, TheNextAttemptHasItsFoldersAgain) {
  const Json task = run_job(
      "touch $TMPDIR/file; [ $DAGWARD_ATTEMPT = 2 ] || { cd $DAGWARD_HOME; rm -r logs tmp runs; exit 1; }\n"
      "touch $DAGWARD_RUN_DIR/file; echo again",
      "retries: 1, retry_delay: 0s");
  EXPECT_EQ(task["state"], "success");
  EXPECT_EQ(log(), "again\n");
}

}  // namespace
}  // namespace dagward::test
