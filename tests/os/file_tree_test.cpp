#include "dagward/os/file_tree.hpp"

#include <sys/fsuid.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <thread>

#include "support/mounts.hpp"
#include "support/sandbox.hpp"

namespace dagward::test {
namespace {

namespace fs = std::filesystem;

const auto kToTheEnd = [] { return true; };

class MountedTree : public ::testing::Test {
 protected:
  void SetUp() override {
    if (!area.is_ready()) GTEST_SKIP() << "this takes the right to mount";
    box.write("disk/sub/data", "precious");
    box.write("tree/a/junk", "");
    box.write("tree/z/junk", "");
  }

  void bind(const std::string& source, const std::string& target) {
    if (fs::is_directory(box / source)) fs::create_directories(box / target);
    ASSERT_EQ(::mount((box / source).c_str(), (box / target).c_str(), nullptr, MS_BIND, nullptr), 0);
  }

  [[nodiscard]] std::string left_of_tree() const {
    const auto removed = os::remove_tree_or_explain(box / "tree");
    return removed ? "" : removed.error();
  }

  [[nodiscard]] std::string words_for(const std::string& mount) const {
    return fmt::format("clean-up left {} (something is mounted there)", (box / mount).string());
  }

  Sandbox box;
  MountArea area{box.root()};
};

TEST_F(MountedTree, ABindMountOfTheSameFileSystemStaysAndAllElseGoes) {
  bind("disk", "tree/m/deep");
  EXPECT_EQ(left_of_tree(), words_for("tree/m/deep"));
  EXPECT_EQ(box.read("disk/sub/data"), "precious");
  EXPECT_FALSE(box.has("tree/a") || box.has("tree/z"));
  ::umount2((box / "tree/m/deep").c_str(), 0);
  EXPECT_TRUE(os::remove_tree(box / "tree"));
  EXPECT_FALSE(box.has("tree"));
}

TEST_F(MountedTree, AnotherFileSystemStays) {
  ASSERT_EQ(::mount("tmpfs", (box / "tree/a").c_str(), "tmpfs", 0, "size=1m"), 0);
  box.write("tree/a/data", "precious");
  EXPECT_EQ(left_of_tree(), words_for("tree/a"));
  EXPECT_EQ(box.read("tree/a/data"), "precious");
}

TEST_F(MountedTree, AMountAtTheTopIsNotEnteredHoweverThePathEnds) {
  bind("disk", "tree");
  EXPECT_EQ(left_of_tree(), words_for("tree"));
  for (const char* path : {"tree/", "tree/.", "tree/sub/.."}) EXPECT_FALSE(os::remove_tree(box / path));
  EXPECT_EQ(box.read("disk/sub/data"), "precious");
  EXPECT_TRUE(os::is_link_or_mount(box / "tree"));
  EXPECT_FALSE(os::is_link_or_mount(box / "disk"));
}

TEST_F(MountedTree, AMountedFileStays) {
  bind("disk/sub/data", "tree/a/junk");
  EXPECT_EQ(left_of_tree(), words_for("tree/a/junk"));
  EXPECT_EQ(box.read("disk/sub/data"), "precious");
}

TEST_F(MountedTree, OnlyTheFirstFewAreNamed) {
  for (int number = 0; number < 10; ++number) bind("disk", fmt::format("tree/{}", number));
  EXPECT_THAT(left_of_tree(), EndsWith(" and 7 more"));
}

TEST_F(MountedTree, AMountIsNotMeasuredButIsFoundWhateverItsName) {
  box.write("disk/large", std::string(kMiB, 'x'));
  box.write("tree/own", std::string(64 * kKiB, 'x'));
  bind("disk", "tree/odd \\name/m");
  EXPECT_THAT(os::measure_tree(box / "tree", kToTheEnd).bytes, AllOf(testing::Ge(64 * kKiB), testing::Lt(kMiB)));
  EXPECT_TRUE(os::holds_mount(box / "tree/odd \\name"));
  EXPECT_FALSE(os::holds_mount(box / "tree/odd"));
}

TEST(FileTree, LinksAreRemovedAndNotFollowed) {
  const Sandbox box;
  box.write("disk/data", "precious");
  box.write("tree/junk", "");
  for (const char* link : {"tree/link", "top"}) fs::create_directory_symlink(box / "disk", box / link);
  EXPECT_TRUE(os::remove_tree(box / "tree"));
  EXPECT_TRUE(os::remove_tree(box / "top"));
  EXPECT_FALSE(box.has("tree") || box.has("top"));
  EXPECT_EQ(box.read("disk/data"), "precious");
}

TEST(FileTree, ALinkThatIsSwappedInMeanwhileIsNotFollowed) {
  const Sandbox box;
  box.write("disk/data", "precious");
  const os::Path folder = box / "tree/folder";
  const os::Path link = box / "tree/link";
  const std::jthread rival([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) ::renameat2(AT_FDCWD, folder.c_str(), AT_FDCWD, link.c_str(), RENAME_EXCHANGE);
  });
  for (int round = 0; round < 300; ++round) {
    box.write("tree/folder/data", "");
    fs::create_directory_symlink(box / "disk", link);
    wait_until([&] { return os::remove_tree(box / "tree"); });
  }
  EXPECT_EQ(box.read("disk/data"), "precious");
}

TEST(FileTree, AWalkEndsIfItsFolderIsMovedOutOfTheTree) {
  const Sandbox box;
  for (const char* name : {"tree/a/file", "tree/b/file"}) box.write(name, "");
  for (const char* name : {"other/a/large", "other/b/large"}) box.write(name, std::string(kMiB, 'x'));
  int steps = 0;
  // By the third step it is in `a` or `b`, and would go on to the other one in the wrong folder.
  const os::TreeSize size = os::measure_tree(box / "tree", [&] {
    if (++steps != 3) return true;
    for (const std::string name : {"a", "b"}) fs::rename(box / "tree" / name, box / "other" / (name + ".moved"));
    return true;
  });
  EXPECT_GT(steps, 3);
  EXPECT_LT(size.bytes, kMiB);
}

TEST(FileTree, ATreeThatIsDeeperThanAnyPathOrTheLimitOnOpenFilesIsRemoved) {
  constexpr int kDepth = 5000;
  const Sandbox box;
  os::Fd folder = os::open_file(box.root(), O_PATH);
  for (int depth = 0; depth < kDepth; ++depth) {
    ASSERT_EQ(::mkdirat(folder.get(), "deep", 0700), 0);
    folder = os::Fd(::openat(folder.get(), "deep", O_PATH));
  }
  folder = {};
  rlimit before{};
  ::getrlimit(RLIMIT_NOFILE, &before);
  const rlimit few{64, before.rlim_max};
  ::setrlimit(RLIMIT_NOFILE, &few);
  EXPECT_EQ(os::measure_tree(box / "deep", kToTheEnd).files, kDepth);
  EXPECT_TRUE(os::remove_tree(box / "deep"));
  ::setrlimit(RLIMIT_NOFILE, &before);
  EXPECT_FALSE(box.has("deep"));
}

TEST(FileTree, WithoutRootFoldersThatWereClosedAreRemoved) {
  const Sandbox box;
  fs::permissions(box.root(), fs::perms::all);
  // Under root, this thread alone gives up its rights over files.
  std::jthread([&] {
    ::setfsuid(65534);
    box.write("tree/closed/read-only/file", "");
    ::chmod((box / "tree/closed/read-only").c_str(), 0500);
    ::chmod((box / "tree/closed").c_str(), 0);
    EXPECT_TRUE(os::remove_tree(box / "tree"));
  }).join();
  EXPECT_FALSE(box.has("tree"));
}

}  // namespace
}  // namespace dagward::test
