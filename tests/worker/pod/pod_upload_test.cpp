// How the program gets into a pod, with this machine's shell and with BusyBox in the init container.

#include <elf.h>

#include <csignal>
#include <cstring>

#include "dagward/worker/pod_program.hpp"
#include "worker/pod/local_pod.hpp"

namespace dagward::test {
namespace {

class UploadToPod : public ::testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    std::filesystem::create_directories(layout.program_folder());
    if (GetParam() == "Machine") return;
    if (!std::filesystem::exists("/bin/busybox")) GTEST_SKIP() << "it takes busybox";
    env["PATH"] = box / "tools";
    std::filesystem::create_directories(box / "tools");
    ASSERT_EQ(run_program({"/bin/busybox", "--install", "-s", box / "tools"}).status, 0);
  }

  Child start_init() {
    Child init({.argv = layout.init_command(), .env = env});
    wait_until([&] { return std::filesystem::exists(layout.arrival_pipe()); });
    return init;
  }

  Exited upload(std::string_view bytes) {
    std::vector<std::string> command{"/bin/sh", "-c", R"(exec "$@" < "$0")", box.write("input", bytes)};
    std::ranges::copy(program.upload_command(layout), std::back_inserter(command));
    return run_program(command, env);
  }

  static std::optional<std::string> refusal_of(const Exited& exited) {
    return worker::PodProgram::upload_refusal(exited.status, exited.err);
  }

  Sandbox box;
  Reaper reaper;
  worker::PodLayout layout{box / "a pod"};
  worker::PodProgram program{kPodProgram};
  Variables env;
};

TEST_P(UploadToPod, IsRepeatedAfterItWasCutOffOrSpoilt) {
  const Child init = start_init();
  const std::string& whole = *program.bytes();
  std::string spoilt = whole;
  spoilt.back() ^= 1;
  for (const std::string& bytes : {std::string(), whole.substr(0, whole.size() - 1), spoilt}) {
    const Exited exited = upload(bytes);
    EXPECT_NE(exited.status, 0);
    EXPECT_EQ(refusal_of(exited), std::nullopt);
    EXPECT_FALSE(std::filesystem::exists(layout.program()));
    EXPECT_FALSE(init.has_exited());
  }
  EXPECT_EQ(upload(whole).status, 0);
  EXPECT_EQ(init.wait().status, 0);
  EXPECT_TRUE(os::read_file(layout.program(), kGiB) == whole);
  EXPECT_EQ(std::ranges::distance(std::filesystem::directory_iterator(layout.program_folder())), 2);
}

TEST_P(UploadToPod, MayComeBeforeTheInitContainerIsReady) {
  EXPECT_EQ(upload(*program.bytes()).status, 0);
  EXPECT_EQ(run_program(layout.init_command(), env).status, 0);
}

TEST_P(UploadToPod, ThatNeverComesIsNoSuccess) {
  const Child init = start_init();
  init.signal(SIGTERM);
  EXPECT_EQ(init.wait().status, 143);
}

INSTANTIATE_TEST_SUITE_P(With, UploadToPod, ::testing::Values("Machine", "BusyBox"),
                         [](const auto& each) { return each.param; });

TEST(PodsProgram, IsRefusedByANodeOfAnotherArchitecture) {
  const Sandbox box;
  box.write("uname", "#!/bin/sh\necho mips64");
  const Exited exited = run_program(worker::PodProgram(kPodProgram).upload_command(worker::PodLayout(box.root())),
                                    {{"PATH", box.root().string() + ":/bin"}});
  EXPECT_THAT(worker::PodProgram::upload_refusal(exited.status, exited.err).value(),
              HasSubstr("its node is mips64, and this Dagward is built for "));
}

TEST(PodsProgram, NeedsNoLibraryOfTheImage) {
  const std::string bytes = os::read_file(kPodProgram, kGiB);
  Elf64_Ehdr file{};
  std::memcpy(&file, bytes.data(), sizeof file);
  ASSERT_GT(file.e_phnum, 0);
  for (std::size_t at = 0; at < file.e_phnum; ++at) {
    Elf64_Phdr segment{};
    std::memcpy(&segment, &bytes.at(file.e_phoff + (at * file.e_phentsize)), sizeof segment);
    EXPECT_NE(segment.p_type, PT_INTERP);
  }
  EXPECT_FALSE(bytes.contains("nsswitch.conf"));
}

TEST(PodsProgram, HasCommandsThatTheKubeletLeavesAsTheyAre) {
  const worker::PodLayout layout;
  for (const auto& command : {layout.init_command(), layout.task_command()})
    EXPECT_THAT(command, Each(Not(AnyOf(HasSubstr("$("), HasSubstr("$$")))));
}

}  // namespace
}  // namespace dagward::test
