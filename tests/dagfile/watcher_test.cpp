#include "dagward/dagfile/watcher.hpp"

#include <sched.h>
#include <sys/mount.h>

#include <mutex>

#include "support/sandbox.hpp"

namespace dagward::test {
namespace {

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
