#include "dagward/os/folder_identity.hpp"

#include "support/mounts.hpp"
#include "support/sandbox.hpp"

namespace dagward::test {
namespace {

namespace fs = std::filesystem;

/// A file's time moves in ticks of some milliseconds, and no deploy replaces a folder within the tick that made it.
void replace_folder(const os::Path& folder) {
  const std::string birth = os::time_of_birth(folder);
  wait_until([&] {
    fs::remove_all(folder);
    fs::create_directory(folder);
    return os::time_of_birth(folder) != birth || birth.empty();
  });
}

TEST(FolderIdentity, OnAnOverlayItLastsThroughTheFirstWriteAndNotThroughAReplacement) {
  const Sandbox box;
  box.write("layer/dags/job.yaml", "");
  for (const char* name : {"upper", "work", "root"}) fs::create_directory(box / name);
  const MountArea area(box / "root");
  const std::string layers = fmt::format("lowerdir={},upperdir={},workdir={}", (box / "layer").native(),
                                         (box / "upper").native(), (box / "work").native());
  if (!area.is_ready() || ::mount("overlay", (box / "root").c_str(), "overlay", 0, layers.c_str()) < 0)
    GTEST_SKIP() << "this takes the right to mount an overlay";
  const os::Path folder = box / "root/dags";
  const auto is_still = [&](const std::string& earlier) {
    return os::is_same_folder(earlier, os::folder_identity(folder).value());
  };

  const std::string in_layer = os::folder_identity(folder).value();
  box.write("root/dags/__pycache__/job.pyc", "");
  EXPECT_TRUE(is_still(in_layer));
  const std::string written = os::folder_identity(folder).value();

  replace_folder(folder);
  EXPECT_FALSE(is_still(in_layer));
  EXPECT_FALSE(is_still(written));

  const std::string replacement = os::folder_identity(folder).value();
  box.write("root/dags/__pycache__/job.pyc", "");
  EXPECT_TRUE(is_still(replacement));
  replace_folder(folder);
  EXPECT_FALSE(is_still(replacement));
  ::umount2((box / "root").c_str(), MNT_DETACH);
}

}  // namespace
}  // namespace dagward::test
