#include "support/rig.hpp"

namespace dagward::test {
namespace {

class FileRuns : public Rig {
 protected:
  FileRuns() { put("job", kWatching); }

  /// Offers files, each as its name and its version, and returns how many the engine takes.
  std::size_t offer(const std::vector<std::pair<std::string, std::string>>& versions, const std::string& dag = "job") {
    std::vector<SeenFile> offered;
    offered.reserve(versions.size());
    for (const auto& [name, version] : versions) offered.push_back({dag, "/in/" + name, version});
    const std::size_t taken = engine->take_files(dag, offered, now);
    decide();
    return taken;
  }

  static constexpr const char* kWatching = "watch: /in/*\nmax_active_runs: 2\ntasks: {load: {run: x}}";
};

TEST_F(FileRuns, EachVersionRunsOnceThroughARestart) {
  offer({{"a", "1"}});
  EXPECT_EQ(launch("load").variables.at("DAGWARD_FILE"), "/in/a");
  EXPECT_EQ(store.runs.at(1).trigger, Trigger::Watch);
  fail("load");
  restart();
  EXPECT_EQ(offer({{"a", "1"}}), 1);
  EXPECT_THAT(store.runs, SizeIs(1));
  offer({{"a", "2"}});
  EXPECT_THAT(store.runs, SizeIs(2));
}

TEST_F(FileRuns, ARetryHasTheSameFile) {
  offer({{"a", "1"}});
  fail("load");
  ASSERT_TRUE(retry(1));
  EXPECT_EQ(launch("load").variables.at("DAGWARD_FILE"), "/in/a");
}

TEST_F(FileRuns, AFileIsTakenOnlyWhenItsRunCanStart) {
  EXPECT_EQ(offer({{"a", "1"}, {"b", "1"}, {"c", "1"}, {"d", "1"}}), 2);
  EXPECT_THAT(why("job"), HasSubstr("wait for their run: 2."));
  succeed("load");
  EXPECT_EQ(offer({{"c", "1"}, {"d", "1"}}), 1);
  succeed("load");
  set_paused("job", true);
  EXPECT_EQ(offer({{"d", "1"}}), 0);
  set_paused("job", false);
  limits.start_runs = false;
  engine->set_limits(limits);
  EXPECT_EQ(offer({{"d", "1"}}), 0);
}

TEST_F(FileRuns, AFileThatIsForgottenLeavesNoRow) {
  offer({{"a", "1"}});
  set_paused("job", true);
  EXPECT_EQ(offer({{"a", ""}, {"unknown", ""}}), 2);
  EXPECT_THAT(store.files, IsEmpty());
}

TEST_F(FileRuns, TheyAreRememberedThroughRetirementAndRename) {
  put("other", "tasks: {a: {run: x}}");
  offer({{"a", "1"}});
  succeed("load");
  remove("job");
  EXPECT_EQ(offer({{"b", "1"}}), 0);
  put("heir", std::string("renamed_from: job\n") + kWatching);
  restart();
  EXPECT_EQ(offer({{"a", "1"}}, "heir"), 1);
  EXPECT_THAT(store.runs, SizeIs(1));
  EXPECT_THAT(engine->seen_files("job"), IsEmpty());
}

TEST_F(FileRuns, OneThatTheDatabaseRejectsIsNotMadeAgain) {
  engine->abandon({.id = 1, .dag = "job", .trigger = Trigger::Watch, .file = "/in/a"}, "rejected", now);
  decide();
  restart();
  EXPECT_EQ(offer({{"a", "1"}}), 1);
  EXPECT_THAT(store.runs, IsEmpty());
  offer({{"a", "2"}});
  EXPECT_THAT(store.runs, SizeIs(1));
}

}  // namespace
}  // namespace dagward::test
