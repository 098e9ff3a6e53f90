// Which program runs a task's `run` text, and how strictly.

#include <unistd.h>

#include "support/site.hpp"

namespace dagward::test {
namespace {

using Scripts = Site;

TEST_F(Scripts, AFailureInsideACommandSubstitutionFailsTheTask) {
  EXPECT_EQ(run_job("x=$(false; echo later)")["reason"], "exit");
  EXPECT_EQ(run_job("#" + std::string(200'000, 'x') + "\nx=$(false; echo later)")["reason"], "exit");
}

TEST_F(Scripts, AFirstLineNamesTheProgram) {
  box.write("dags/input", "read\n");
  int run = 0;
  for (const char* line :
       {"#!/usr/bin/env python3", "#! /usr/bin/env python3 -u\r", "#!/usr/bin/env -S python3 -W 'ignore'"}) {
    run_job(std::string(line) + "\nimport sys\nprint(open('input').read().strip(), repr(sys.stdin.read()))");
    EXPECT_EQ(log(std::to_string(++run)), "read ''\n") << line;
  }
  wait_until([&] { return std::filesystem::is_empty(home() / "tmp"); });
  const Json missing = run_job("#!/absent/ruby\nputs 1");
  EXPECT_EQ(missing["reason"], "start_error");
  EXPECT_THAT(missing["cause"].get<std::string>(), HasSubstr("/absent/ruby"));
}

TEST_F(Scripts, AShellStaysStrictWhenAFirstLineNamesIt) {
  for (const std::string line : {"#!/bin/bash", "#!/usr/bin/env bash", "#!/bin/sh", "#!/bin/sh -", "#!/bin/bash -u"}) {
    for (const char* body : {"\n(exit 3)\ntrue", "\n(exit 3) | true", "\nx=$( (exit 3); true)"})
      EXPECT_EQ(run_job(line + body)["attempts"][0]["exit_code"], 3) << line << body;
  }
  EXPECT_EQ(run_job("#!/bin/sh\n[ /proc/$$/exe -ef /bin/sh ]")["state"], "success");
  EXPECT_EQ(run_job("#!/bin/bash -u\necho $absent")["state"], "failed");
}

TEST_F(Scripts, AFirstLineWorksForAnotherUserWhereNothingMayBeExecuted) {
  SKIP_UNLESS_ROOT();
  std::filesystem::permissions(box.root(), std::filesystem::perms::others_exec, std::filesystem::perm_options::add);
  program = box.write("bin/with-noexec",
                      "#!/bin/sh\nexec unshare --mount --propagation private sh -ec 'mkdir -p home/tmp; mount -t tmpfs "
                      "-o noexec,mode=711 tmp home/tmp; exec dagward \"$@\"' sh \"$@\"\n");
  put_job("#!/usr/bin/env python3\nimport os\nprint(os.getuid(), os.statvfs(__file__).f_flag & os.ST_NOEXEC > 0)",
          "user: daemon, workdir: /");
  start();
  program = kProgram;
  run();
  EXPECT_EQ(log(), fmt::format("{} True\n", os::find_account("daemon").value().uid));
}

}  // namespace
}  // namespace dagward::test
