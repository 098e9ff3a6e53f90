#include "daemon/watching/waiting_files.hpp"
#include "support/sandbox.hpp"

namespace dagward::test {
namespace {

using daemon::FileNews;
using daemon::FileVersion;
using ::testing::Key;

class Ledger : public ::testing::Test {
 protected:
  /// Lets time pass, and lists the folder.
  FileNews look_after(Duration span) {
    now += span;
    return ledger.take_in({{folder.begin(), folder.end()}, true, now, now});
  }

  SteadyTime now;
  std::map<std::string, FileVersion> folder{{"old", {1, 5, 20}}};
  daemon::FileLedger ledger{10s, {{"old", "1.000000005 20"}}};
};

TEST_F(Ledger, AFileSettlesOnceItHasStoodStill) {
  folder["new"] = {2, 0, 1};
  EXPECT_TRUE(look_after(0s).is_empty());
  folder["new"].size = 2;
  EXPECT_TRUE(look_after(10s).is_empty());
  EXPECT_EQ(ledger.next_due(), now + 10s);
  EXPECT_TRUE(look_after(9s).is_empty());
  EXPECT_THAT(ledger.due(now + 1s), ElementsAre("new"));
  EXPECT_THAT(look_after(1s).settled, ElementsAre(Key("new")));
  EXPECT_TRUE(look_after(1h).is_empty());
}

TEST_F(Ledger, TheOldestFileComesFirst) {
  folder.insert({{"a", {9}}, {"b", {3}}, {"c", {3}}});
  look_after(0s);
  EXPECT_THAT(look_after(10s).settled, ElementsAre(Key("b"), Key("c"), Key("a")));
}

TEST_F(Ledger, AFolderThatLooksEmptyMakesItForgetNothing) {
  folder.clear();
  EXPECT_THAT(look_after(0s).withdrawn, ElementsAre("old"));
  EXPECT_TRUE(look_after(1000h).is_empty());
}

TEST_F(Ledger, AFileThatIsGoneForADayIsForgottenOnceAnotherArrives) {
  folder = {{"first", {2}}};
  look_after(0s);
  EXPECT_THAT(look_after(23h).forgotten, IsEmpty());
  folder["second"] = {3};
  look_after(1h);
  EXPECT_THAT(look_after(10s).forgotten, ElementsAre("old"));
}

TEST_F(Ledger, AFileThatIsReplacedWhileItWaitsWaitsOnceInItsNewVersion) {
  daemon::WaitingFiles waiting("job");
  folder["new"] = {2};
  look_after(0s);
  waiting.take_in(look_after(10s));
  EXPECT_THAT(waiting.files(), SizeIs(1));
  folder["new"] = {3};
  EXPECT_THAT(waiting.take_in(look_after(1s)), ElementsAre("new"));
  EXPECT_TRUE(waiting.files().empty());
  waiting.take_in(look_after(10s));
  ASSERT_THAT(waiting.files(), SizeIs(1));
  EXPECT_EQ(waiting.files().front().version, folder["new"].text());
}

}  // namespace
}  // namespace dagward::test
