// The daemon must notice each of these by itself, so none of them asks it to reload.

#include <sched.h>
#include <sys/mount.h>
#include <unistd.h>

#include "support/site.hpp"

namespace dagward::test {
namespace {

namespace fs = std::filesystem;

class Folder : public Site {
 protected:
  static std::string named(const std::string& name) {
    return fmt::format("name: {}\ntasks: {{a: {{run: 'true'}}}}\n", name);
  }

  void point_link_at(const std::string& target) const {
    fs::create_directory_symlink(target, box / "link.new");
    fs::rename(box / "link.new", box / "link");
  }

  void expect_dags(const Words& ids) const {
    wait_until([&] { return active_dags() == ids; });
  }

  void expect_field(const std::string& dag, const char* field, const std::string& value) const {
    wait_until([&] { return status_of(dag)[field] == value; });
  }
};

TEST_F(Folder, IsReadRecursivelyAndPassesOverHiddenNames) {
  start();
  for (const char* name : {"_draft.yaml", ".hidden.yaml", ".git/x.yaml", "_old/y.yaml", "notes.txt", "a.yaml.swp",
                           "a.yaml", "B.YML", "team/deep/c.Yaml"}) {
    box.write(os::Path("dags") / name, named("x"));
  }
  expect_dags({"B", "a", "c"});
  fs::remove_all(box / "dags/team");
  expect_dags({"B", "a"});
}

TEST_F(Folder, ABadFileLeavesTheRestAloneAndKeepsItsLastGoodVersion) {
  put("a", named("a"));
  put("b", named("good"));
  start();
  box.write("dags/b.yaml", "tasks: [");
  expect_field("b", "health", "broken");
  EXPECT_EQ(status_of("a")["health"], "new");
  EXPECT_EQ(run("b")["state"], "success");
  box.write("dags/b.yaml", named("mended"));
  expect_field("b", "health", "ok");
}

TEST_F(Folder, AFileThatIsReplacedByRenameIsSeenEachTime) {
  put("a", named("zero"));
  start();
  for (const char* name : {"one", "two"}) {
    fs::rename(box.write("dags/.a.tmp", named(name)), box / "dags/a.yaml");
    expect_field("a", "name", name);
  }
}

TEST_F(Folder, ACommandSeesTheFileThatWasSavedJustBefore) {
  const auto save = [&](int code) {
    box.write("dags/job.yaml", fmt::format("tasks: {{work: {{run: exit {}}}}}", code));
  };
  start();
  for (const int code : {3, 4}) {
    save(code);
    EXPECT_EQ(run()["tasks"][0]["attempts"][0]["exit_code"], code);
  }
  save(0);
  EXPECT_EQ(dagward({"retry", "1", "--wait"}).status, 0);
}

/// Its mounts are seen only by the test and by the daemon that it starts.
class MountedFolder : public Folder {
 protected:
  void SetUp() override {
    if (::unshare(CLONE_NEWNS) != 0 || ::mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) != 0)
      GTEST_SKIP() << "this takes the right to mount";
  }

  void TearDown() override {
    ::umount2(target_.c_str(), MNT_DETACH);
    Folder::TearDown();
  }

  void bind(const os::Path& source, const os::Path& target) {
    target_ = box / target;
    ASSERT_EQ(::mount((box / source).c_str(), target_.c_str(), nullptr, MS_BIND, nullptr), 0);
  }

 private:
  os::Path target_;
};

TEST_F(MountedFolder, AMountedFileThatIsEditedAtItsSourceIsSeen) {
  put("a", named("hidden"));
  box.write("source.yaml", named("before"));
  bind("source.yaml", "dags/a.yaml");
  start();
  expect_field("a", "name", "before");
  box.write("source.yaml", named("after"));
  expect_field("a", "name", "after");
}

TEST_F(MountedFolder, ACommandSeesAMountOverTheFolderAtOnce) {
  put_job("echo under");
  start();
  run();
  box.write("other/job.yaml", "tasks: {work: {run: echo over}}");
  bind("other", "dags");
  run();
  EXPECT_EQ(log("2"), "over\n");
  box.write("other/more.yaml", named("more"));
  expect_dags({"job", "more"});
}

TEST_F(Folder, AMovedFileKeepsItsHistory) {
  put("a", "id: etl\n" + named("x"));
  start();
  run("etl");
  fs::create_directory(box / "dags/team");
  fs::rename(box / "dags/a.yaml", box / "dags/team/b.yaml");
  expect_field("etl", "file", box / "dags/team/b.yaml");
  EXPECT_EQ(status_of("etl")["health"], "ok");
}

TEST_F(Folder, ARenamedDagTakesItsHistoryAndCursorAlong) {
  const std::string tasks = "tasks: {a: {cursor: {}, run: 'echo cursor=${DAGWARD_CURSOR}x >> $DAGWARD_OUTPUT'}}";
  put("old", tasks);
  start();
  run("old");
  fs::remove(box / "dags/old.yaml");
  box.write("dags/new.yaml", "renamed_from: old\n" + tasks);
  expect_dags({"new"});
  run("new");
  EXPECT_THAT(json({"runs", "new"}), SizeIs(2));
  EXPECT_EQ(json({"cursor", "history", "new"})[1]["value"], "x");
  EXPECT_EQ(dagward({"cursor", "get", "new"}).out, "xx\n");
}

TEST_F(Folder, ASymlinkThatIsSwappedLeavesNoGhostsAndTasksRunInTheNewTree) {
  const auto check_out = [&](const std::string& revision, const Words& dags) {
    box.write(os::Path(revision) / "jobs/revision", revision);
    for (const std::string& id : dags)
      box.write(os::Path(revision) / "jobs" / (id + ".yaml"), "tasks: {work: {run: cat revision}}");
    point_link_at(revision);
  };
  check_out("first", {"a", "b"});
  start({"--dags", "link/jobs"});
  check_out("second", {"a", "c"});
  fs::remove_all(box / "first");
  expect_dags({"a", "c"});
  check_out("third", {"a", "d"});
  fs::remove_all(box / "second");
  expect_dags({"a", "d"});
  box.write("third/jobs/e.yaml", named("e"));
  expect_dags({"a", "d", "e"});
  run("a");
  EXPECT_EQ(log(), "third");
}

TEST_F(Folder, ARunStaysInTheTreeThatItBeganInAndFailsIfThatIsDeleted) {
  const auto deploy = [&](const std::string& version) {
    box.write(version + "/version", version);
    box.write(version + "/job.yaml",
              "name: " + version + "\ntasks: {a: {run: gate g$DAGWARD_RUN}, work: {needs: a, run: cat version}}");
    point_link_at(version);
  };
  deploy("first");
  start({"--dags", "link"});
  trigger();
  reached("g1");
  deploy("second");
  expect_field("job", "name", "second");
  open("g1");
  EXPECT_EQ(wait("1")["state"], "success");
  EXPECT_EQ(log("1"), "first");

  trigger();
  reached("g2");
  deploy("third");
  fs::remove_all(box / "second");
  open("g2");
  EXPECT_THAT(wait("2")["cause"].get<std::string>(), HasSubstr("second, which has been deleted"));
  EXPECT_EQ(json({"retry", "2", "--wait"})["state"], "success");
  EXPECT_EQ(log("2"), "third");
}

TEST_F(Folder, ABrokenBaseLeavesItsUsersOnTheirLastGoodVersions) {
  box.write("dags/_base.yaml", "tasks: {work: {run: echo good}}");
  put("a", "extends: _base.yaml\nid: job");
  start();
  box.write("dags/_base.yaml", "tasks: [");
  expect_field("job", "health", "broken");
  EXPECT_THAT(status_of("job")["error"].get<std::string>(), HasSubstr("_base.yaml:1:"));
  run();
  EXPECT_EQ(log(), "good\n");
  box.write("dags/_base.yaml", named("mended"));
  expect_field("job", "name", "mended");
  expect_dags({"job"});
}

TEST_F(Folder, AFileThatIsBeingWrittenKeepsItsEarlierContentUntilItIsClosed) {
  put("a", named("before"));
  start();
  {
    const os::Fd file = os::open_file(box / "dags/a.yaml", O_WRONLY | O_TRUNC);
    os::write_at(file, 0, "name: half\ntasks: {a: {run: 'true'}}\n");
    box.write("dags/marker.yaml", named("marker"));
    expect_dags({"a", "marker"});
    EXPECT_EQ(status_of("a")["name"], "before");
    os::write_at(file, 0, named("after"));
  }
  expect_field("a", "name", "after");
}

TEST_F(Folder, AnEmptyFileIsAnErrorAndNoDeletion) {
  put("a", named("a"));
  start();
  box.write("dags/a.yaml", "");
  expect_field("a", "health", "broken");
  EXPECT_THAT(status_of("a")["error"].get<std::string>(), HasSubstr("empty"));
}

TEST_F(Folder, OneThatVanishesRetiresNothingAndIsSeenWhenItReturns) {
  put("a", named("a"));
  start();
  fs::remove_all(box / "dags");
  expect_field("a", "health", "broken");
  box.write("dags/a.yaml", named("back"));
  expect_field("a", "name", "back");
  EXPECT_EQ(status_of("a")["health"], "new");
}

TEST_F(Folder, ARunFinishesAsItBeganThoughItsFileGoesAndTheDaemonRestarts) {
  put("other", named("other"));
  put("job", "tasks: {a: {run: gate g}, work: {needs: a, run: echo original}}");
  start();
  trigger();
  reached("g");
  put("job", "tasks: {a: {run: gate g}}");
  fs::remove(box / "dags/job.yaml");
  expect_dags({"other"});
  stop();
  start();
  open("g");
  EXPECT_EQ(wait("1")["state"], "success");
  EXPECT_EQ(log(), "original\n");
}

}  // namespace
}  // namespace dagward::test
