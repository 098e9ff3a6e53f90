#include "dagward/dagfile/surroundings.hpp"

#include "dagfile/checking.hpp"
#include "dagward/model/definition/instances.hpp"

namespace dagward::test {
namespace {

class Surroundings : public ::testing::Test {
 protected:
  Surroundings() {
    box.write("fetch.py", "print(1)");
    box.write("load.sh", "psql -f load.sql");
    box.write("gen.sh", "echo true > made.sh");
    box.write("build.sh", "tar xf tools.tgz");
    box.write("bin/tool", "");
    std::filesystem::permissions(box.write("plain.sh", ""), std::filesystem::perms::owner_read);
  }

  [[nodiscard]] std::vector<std::string> findings(const std::string& yaml) const {
    dagfile::LocalFileChecker local_files;
    const auto files =
        dagfile::check_files({box.write("d.yaml", yaml)}, "UTC", {}, [&](const dagfile::Value& root, const Dag& dag) {
          local_files.check(root, dag);
          dagfile::check_offers(root, dag, {{{"database", 2}}, {"ops"}, kGiB});
        });
    EXPECT_TRUE(files.front().dag) << yaml << "\n" << dagfile::render(files.front().diagnostics);
    std::vector<std::string> headlines;
    for (const auto& each : files.front().diagnostics)
      headlines.push_back(each.headline().substr(box.root().native().size() + 1));
    return headlines;
  }

  [[nodiscard]] std::vector<std::string> of_run(const std::string& text) const {
    return findings("tasks: {t: {run: " + json_quoted(text) + "}}");
  }

  Sandbox box;
};

TEST_F(Surroundings, AMissingProgramIsPlacedAndItsNameIsGuessed) {
  EXPECT_THAT(findings("tasks:\n  t:\n    run: |\n      ./fetch.py\n      timeout -k 1 5 ./laod.sh x\n"),
              one_mistake("5:22", "did you mean './load.sh'?"));
  EXPECT_THAT(findings("defaults: {run: [bni/tool, x]}\ntasks: {a: , b: }"),
              one_mistake("1:18", "did you mean 'bin/tool'?"));
  EXPECT_THAT(findings("tasks: {t: {run: x, workdir: bim}}"), one_mistake("1:30", "there is no folder 'bim'"));
  EXPECT_THAT(findings("tasks: {t: {run: x, workdir: load.sh}}"), says("is not a folder"));
  EXPECT_THAT(findings("tasks: {t: {run: ./load.sh, workdir: bin}}"), says("there is no file './load.sh' in"));
  EXPECT_THAT(findings("tasks: {a: {run: ./fetch.py}, b: {needs: a, run: ./gone.sh}}"), says("no file './gone.sh'"));
  EXPECT_THAT(findings("tasks: {a: {run: make}, b: {run: ./app}}"), says("no file './app'"));
  EXPECT_THAT(of_run("./plain.sh"), says("is not executable"));
  EXPECT_THAT(of_run("./bin"), says("is a folder"));
  box.write("windows.sh", "#!/bin/sh\r\ntrue\r\n");
  std::filesystem::permissions(box / "windows.sh", std::filesystem::perms::owner_all);
  EXPECT_THAT(of_run("./windows.sh"), says("has Windows line ends"));
  for (const char* text : {"python3 -u gone.py", "bash -eu gone.sh", "uv run python gone.py", "A=1 ./gone | cat",
                           "echo gone; ./gone", "x=$(./gone)", "git pull; ./laod.sh", "./gone; cd bin"})
    EXPECT_THAT(of_run(text), says("there is no file")) << text;
}

TEST_F(Surroundings, WhatMayExistWhenItRunsIsNoMistake) {
  for (const char* text : {"./fetch.py; bin/tool; bash plain.sh",
                           "cd sub && ./x.sh",
                           ". ./lib.sh; ./x.sh",
                           "f() { ./x.sh; }; cd sub; f",
                           "./$NAME.sh",
                           "\"$PWD\"/x.sh",
                           "~/x.sh",
                           "/opt/x.sh",
                           "./x*.sh",
                           "make && ./out/app",
                           "cc -o app a.c && ./app",
                           "echo true > x.sh; bash x.sh",
                           "./gen.sh; bash made.sh",
                           "./build.sh; ./tools.sh",
                           "[ -x ./hook.sh ] && ./hook.sh",
                           "chmod +x *.sh; ./plain.sh",
                           "ssh host ./x.sh",
                           "docker run image ./x.sh",
                           "env -C sub ./x.sh",
                           "python3 -m pkg x.py",
                           "bash -c 'cd sub; ./x.sh'",
                           ".venv/bin/python fetch.py",
                           "cat <<E\n./x.sh\nE",
                           "case $1 in a/b) true;; esac",
                           "#!/usr/bin/python3\na/b",
                           "n=$((a/b))",
                           "[[ -n $a && a/b = $a ]]"})
    EXPECT_THAT(of_run(text), IsEmpty()) << text;
  for (const char* tasks : {"{a: {run: mkdir bim}, b: {needs: a, workdir: bim, run: ./x.sh}}",
                            "{b: {needs: a, run: ./x.sh}, a: {run: git pull}}",
                            "{t: {run: ./x.sh, image: i, workdir: /app}}", "{t: {run: ./x.sh, workdir: /srv/app}}",
                            "{t: {run: ['./${{ matrix.a }}.sh'], matrix: {a: [x]}}}", "{t: {approval: Go}}"})
    EXPECT_THAT(findings(std::string("tasks: ") + tasks), IsEmpty()) << tasks;
}

TEST_F(Surroundings, PoolsChannelsAndMemoryMustBeOnOffer) {
  EXPECT_THAT(findings("alerts: {channels: [ops]}\ntasks: {t: {run: x, pool: {database: 2}, memory: 1GiB}}"),
              IsEmpty());
  EXPECT_THAT(findings("alerts: {channels: [ops, opz]}\ntasks: {t: {run: x}}"),
              one_mistake("1:26", "no channel 'opz'; did you mean 'ops'?"));
  EXPECT_THAT(findings("defaults: {pool: gpu}\ntasks: {a: {run: x}, b: {run: x}}"),
              one_mistake("1:18", "it has database"));
  EXPECT_THAT(findings("tasks: {t: {run: x, pool: {database: 3}}}"), one_mistake("1:38", "which has only 2"));
  EXPECT_THAT(findings("tasks: {t: {run: x, memory: 2GiB}}"), one_mistake("1:29", "memory_budget of 1"));
}

}  // namespace
}  // namespace dagward::test
