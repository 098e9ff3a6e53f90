#include "dagward/dagfile/watcher.hpp"

#include <poll.h>
#include <sched.h>
#include <sys/inotify.h>
#include <sys/mount.h>

#include <mutex>

#include "dagward/os/folder_identity.hpp"
#include "support/sandbox.hpp"

namespace dagward::test {
namespace {

namespace fs = std::filesystem;

/// Watches the folder that the symlink `home/current` leads to.
class WatchedDeploys : public testing::Test {
 protected:
  static std::string named(const std::string& name) { return "name: " + name + "\ntasks: {a: {run: x}}\n"; }

  void put(const std::string& path, std::string_view bytes) const { box.write("home/" + path, bytes); }

  void deploy(const std::string& target) const {
    fs::create_directory_symlink(target, box / "home/next");
    fs::rename(box / "home/next", box / "home/current");
  }

  std::vector<Catalog> catalogs() {
    const std::scoped_lock lock(mutex);
    return seen;
  }

  /// Asks for a reading, and returns its catalog.
  Catalog read() {
    const std::uint64_t request = watcher.read({box / "home/current", box / "home", "UTC"});
    wait_until([&] { return answered >= request; });
    return catalogs().back();
  }

  /// Waits until the watcher has found by itself that the DAGs have these names.
  Catalog await_names(const std::vector<std::string>& names) {
    wait_until([&] { return names_in(catalogs().back()) == names; });
    return catalogs().back();
  }

  static std::vector<std::string> names_in(const Catalog& catalog) {
    std::vector<std::string> names;
    names.reserve(catalog.files.size());
    for (const DagFile& file : catalog.files) names.push_back(file.dag ? file.dag->name : "invalid");
    return names;
  }

  [[nodiscard]] Tree tree_at(const std::string& path) const {
    return {fs::canonical(box / "home" / path), os::folder_identity(box / "home" / path).value()};
  }

  Sandbox box;
  std::mutex mutex;
  std::vector<Catalog> seen;
  std::atomic<std::uint64_t> answered = 0;
  dagfile::FolderWatcher watcher{[this](Catalog catalog, std::uint64_t request) {
                                   const std::scoped_lock lock(mutex);
                                   seen.push_back(std::move(catalog));
                                   answered = request;
                                 },
                                 1h};
};

TEST_F(WatchedDeploys, ASwapGivesNewTreesAndChecksOnlyTheFilesThatDiffer) {
  for (const std::string version : {"one", "two"}) {
    put(version + "/_base.yaml", named("shared"));
    put(version + "/a.yaml", "extends: _base.yaml");
    put(version + "/b.yaml", named(version));
    put(version + "/team/c.yaml", "tasks: [");
    put(version + "/scripts/run.sh", "");
  }
  deploy("one");
  const Catalog before = read();
  deploy("two");
  const Catalog after = await_names({"shared", "two", "invalid"});
  EXPECT_EQ(after.files[0].dag, before.files[0].dag);
  EXPECT_EQ(after.files[0].dag->folder, box / "home/current");
  EXPECT_EQ(after.trees, (std::map<std::string, Tree>{{box / "home/current", tree_at("two")},
                                                      {box / "home/current/team", tree_at("two/team")}}));
}

TEST_F(WatchedDeploys, NoCatalogMixesTwoDeploysThoughTheyComeDuringScans) {
  const auto write = [&](const std::string& version) {
    put(version + "/_base.yaml", "schedule: '@daily'\nholidays: ../days\nowner: " + version);
    put(version + "/days", version + "-01-01");
    for (int file = 0; file < 100; ++file)
      put(fmt::format("{}/{}/d{}.yaml", version, file % 5, file), "extends: ../_base.yaml\n" + named(version));
  };
  write("2000");
  deploy("2000");
  read();
  for (int year = 2001; year <= 2020; ++year) {
    write(std::to_string(year));
    watcher.read({box / "home/current", box / "home", "UTC"});
    deploy(std::to_string(year));
    fs::remove_all(box / "home" / std::to_string(year - 1));
  }
  await_names(std::vector<std::string>(100, "2020"));
  for (const Catalog& catalog : catalogs()) {
    ASSERT_THAT(catalog.files, SizeIs(100));
    std::set<std::string> versions;
    for (const DagFile& file : catalog.files) {
      ASSERT_TRUE(file.dag) << file.error;
      const os::Path tree = catalog.trees.at(file.dag->folder).folder;
      versions.insert(
          {file.dag->name, file.dag->owner, file.dag->holidays.at(0).substr(0, 4), tree.parent_path().filename()});
    }
    EXPECT_THAT(versions, SizeIs(1));
  }
}

TEST_F(WatchedDeploys, AFileThatIsOpenInTheOldTargetDoesNotHoldBackItsSuccessor) {
  put("one/a.yaml", named("one"));
  put("two/a.yaml", named("two"));
  deploy("one");
  read();
  const os::Fd file = os::open_file(box / "home/one/a.yaml", O_WRONLY | O_TRUNC);
  EXPECT_THAT(names_in(read()), ElementsAre("one"));
  deploy("two");
  EXPECT_THAT(names_in(read()), ElementsAre("two"));
}

TEST_F(WatchedDeploys, AFileThatIsHeldBackNeverGetsTheTreeOfALaterDeploy) {
  put("shared.yaml", named("before"));
  for (const std::string version : {"one", "two"}) {
    fs::create_directory(box / "home" / version);
    fs::create_symlink("../shared.yaml", box / "home" / version / "a.yaml");
  }
  deploy("one");
  read();
  {
    const os::Fd file = os::open_file(box / "home/shared.yaml", O_WRONLY | O_TRUNC);
    os::write_at(file, 0, named("after"));
    read();
    // No catalog may come now, so the opening of this file is all that shows a scan of the new target.
    put("two/b.yaml", named("new"));
    const os::Fd openings(::inotify_init1(IN_CLOEXEC));
    ::inotify_add_watch(openings.get(), (box / "home/two/b.yaml").c_str(), IN_OPEN);
    deploy("two");
    pollfd opened{openings.get(), POLLIN, 0};
    wait_until([&] { return ::poll(&opened, 1, 0) > 0; });
  }
  await_names({"after", "new"});
  for (const Catalog& catalog : catalogs())
    EXPECT_EQ(catalog.trees.begin()->second, tree_at(catalog.files[0].dag->name == "before" ? "one" : "two"));
}

TEST_F(WatchedDeploys, AnEditOfABaseReloadsItsUsersOnceItIsWhole) {
  put("one/_bases/top.yaml", named("before"));
  put("one/_middle.yaml", "extends: _bases/top.yaml");
  put("one/a.yaml", "extends: _middle.yaml");
  put("one/b.yaml", named("other"));
  deploy("one");
  const DagPtr other = read().files[1].dag;
  {
    const os::Fd file = os::open_file(box / "home/one/_bases/top.yaml", O_WRONLY | O_TRUNC);
    os::write_at(file, 0, named("half"));
    put("one/c.yaml", "extends: _middle.yaml");
    EXPECT_THAT(names_in(read()), ElementsAre("before", "other"));
    os::write_at(file, 0, named("after"));
  }
  EXPECT_EQ(await_names({"after", "other", "after"}).files[1].dag, other);
  fs::remove(box / "home/one/_middle.yaml");
  await_names({"invalid", "other", "invalid"});
  put("one/_middle.yaml", named("back"));
  await_names({"back", "other", "back"});
}

TEST_F(WatchedDeploys, EachFileOfALargeFolderGetsItsOwnResultFromOneReadingOfTheirBase) {
  put("one/_base.yaml", "owner: before");
  std::vector<std::string> names;
  for (int file = 1000; file < 3000; ++file) {
    const bool is_valid = file % 7 != 0;
    names.push_back(is_valid ? std::to_string(file) : "invalid");
    const std::string padding = file % 500 == 0 ? "# " + std::string(100'000, 'x') : "";
    put(fmt::format("one/d{}.yaml", file),
        is_valid ? "extends: _base.yaml\n" + named(names.back()) + padding : "tasks: [");
  }
  deploy("one");
  // Closings are watched too, since the kernel joins equal events that follow each other.
  const os::Fd uses(::inotify_init1(IN_CLOEXEC | IN_NONBLOCK));
  ::inotify_add_watch(uses.get(), (box / "home/one/_base.yaml").c_str(), IN_OPEN | IN_CLOSE_NOWRITE);
  EXPECT_EQ(names_in(read()), names);
  std::array<char, 8 * sizeof(inotify_event)> events{};
  EXPECT_EQ(::read(uses.get(), events.data(), events.size()), 2 * sizeof(inotify_event));

  put("one/_base.yaml", "owner: after");
  const Catalog after = read();
  ASSERT_EQ(names_in(after), names);
  for (const DagFile& file : after.files) EXPECT_TRUE(!file.dag || file.dag->owner == "after") << file.path;
}

TEST_F(WatchedDeploys, AnIgnoreFileOrAMarkerThatComesChangesOrGoesIsSeen) {
  put("one/a.yaml", named("a"));
  put("one/dbt/models/schema.yml", "version: 2\nsomething: else");
  deploy("one");
  EXPECT_THAT(names_in(read()), ElementsAre("a", "invalid"));
  put("one/.dagwardignore", "dbt/");
  await_names({"a"});
  put("one/.dagwardignore", "a.yaml");
  await_names({"invalid"});
  fs::remove(box / "home/one/.dagwardignore");
  await_names({"a", "invalid"});
  put("one/dbt/dbt_project.yml", "name: shop");
  await_names({"a"});
  fs::remove(box / "home/one/dbt/dbt_project.yml");
  await_names({"a", "invalid"});
}

TEST(FolderWatcher, FindsByItselfAChangeThatTheKernelDoesNotReport) {
  if (::unshare(CLONE_NEWNS) != 0 || ::mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) != 0)
    GTEST_SKIP() << "this takes the right to mount";
  const Sandbox box;
  box.write("dags/under.yaml", "tasks: {a: {run: x}}");
  box.write("other/over.yaml", "tasks: {a: {run: x}}");
  std::mutex mutex;
  std::vector<std::string> seen;
  dagfile::FolderWatcher watcher(
      [&](const Catalog& catalog, std::uint64_t) {
        const std::scoped_lock lock(mutex);
        seen.push_back(catalog.files.at(0).id);
      },
      20ms);
  const auto catalogs = [&] {
    const std::scoped_lock lock(mutex);
    return seen;
  };
  watcher.read({.folder = box / "dags", .timezone = "UTC"});
  wait_until([&] { return !catalogs().empty() && !watcher.has_news(); });

  ASSERT_EQ(::mount((box / "other").c_str(), (box / "dags").c_str(), nullptr, MS_BIND, nullptr), 0);
  EXPECT_TRUE(watcher.has_news());
  wait_until([&] { return catalogs().back() == "over" && !watcher.has_news(); });
  EXPECT_THAT(catalogs(), ElementsAre("under", "over"));
  ::umount2((box / "dags").c_str(), MNT_DETACH);
  wait_until([&] { return catalogs().back() == "under"; });
}

}  // namespace
}  // namespace dagward::test
