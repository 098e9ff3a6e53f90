// How `run` text is run in a container, and what becomes of the processes that it leaves.

#include "e2e/containers.hpp"

namespace dagward::test {
namespace {

class ContainerScripts : public ContainerSite {
 protected:
  /// Debian's sh, which has no `pipefail`, and no bash.
  static std::string with_dash() {
    std::string volumes = "/bin/dash:/bin/sh:ro";
    for (const char* folder : {"/lib", "/lib64"}) {
      if (std::filesystem::exists(folder)) volumes += fmt::format(", {0}:{0}:ro", folder);
    }
    return in_image("volumes: [" + volumes + "]");
  }
};

TEST_F(ContainerScripts, APipelineCannotStartWhereNoShellHasPipefail) {
  if (shell("dash -o pipefail -c :").status == 0) GTEST_SKIP() << "this machine's dash has pipefail";
  const Json task = run_job("touch /shared/ran; x=$(false | true)", with_dash());
  EXPECT_EQ(task["reason"], "start_error");
  EXPECT_THAT(task["cause"].get<std::string>(), HasSubstr("pipefail"));
  EXPECT_FALSE(box.has("shared/ran"));
  run_job("# a | b\nfalse || echo 'a|b' >| /shared/file; case b in a|b) read -r x < /shared/file;; esac; echo $x",
          with_dash());
  EXPECT_EQ(log("2"), "a|b\n");
}

TEST_F(ContainerScripts, AFailureInsideACommandSubstitutionFailsTheTask) {
  for (const std::string first_line : {"", "#!/bin/sh\n"}) {
    const Json task = run_job(first_line + "echo '$(text)'; x=$( (exit 3); echo later)", in_image());
    EXPECT_EQ(task["attempts"][0]["exit_code"], 3) << first_line;
  }
  EXPECT_EQ(log(), "$(text)\n");
}

TEST_F(ContainerScripts, AFirstLineNamesTheProgram) {
  run_job("#!/bin/env awk -f\nBEGIN { print 6 * 7, ENVIRON[\"code\"] }", in_image("user: 1234, env: {code: mine}"));
  EXPECT_EQ(log(), "42 mine\n");
  const Json missing = run_job("#!/absent/ruby\nputs 1", in_image());
  EXPECT_EQ(missing["state"], "failed");
  EXPECT_THAT(missing["cause"].get<std::string>(), HasSubstr("/absent/ruby"));
}

TEST_F(ContainerScripts, ABackgroundJobFinishesAndADaemonIsNamed) {
  const Json task = run_job("setsid sleep 600 & (sleep 1; echo rows=7 >> $DAGWARD_OUTPUT; echo late) & sleep .2",
                            in_image("user: 1234, kill_grace: 1h"));
  EXPECT_EQ(task["state"], "success");
  EXPECT_EQ(task["outputs"]["rows"], "7");
  EXPECT_EQ(log(), "late\n[dagward: killed what had made itself a daemon: sleep]\n");
}

TEST_F(ContainerScripts, ABackgroundJobThatIsCutOffIsNoSuccess) {
  const Json task = run_job("/bin/sleep 600 &", in_image("kill_grace: 300ms"));
  EXPECT_EQ(task["reason"], "leftover");
  EXPECT_THAT(task["cause"].get<std::string>(), StartsWith("sleep had not finished"));
  EXPECT_EQ(run_job("/bin/sleep 600 &", in_image("kill_grace: 1h, leftovers: kill"))["state"], "success");
  EXPECT_THAT(log("2"), HasSubstr("exited: sleep]"));
  EXPECT_EQ(run_job("sleep 600 &", in_image("kill_grace: 1h, timeout: 3s"))["reason"], "timeout");
}

TEST_F(ContainerScripts, SigtermFromOutsideLosesTheAttemptButTheScriptsOwnDoesNot) {
  begin("trap 'exit 0' TERM; gate g & wait");
  shell("own-podman kill --signal TERM --all; own-podman exec --latest sh -c 'kill -TERM -1' || true");
  EXPECT_EQ(wait("1")["tasks"][0]["reason"], "lost");
  EXPECT_EQ(run_job("sleep 600 & sleep .2; trap '' TERM; kill 0", in_image())["state"], "success");
}

}  // namespace
}  // namespace dagward::test
