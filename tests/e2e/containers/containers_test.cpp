// What a task gets in a container, and how it ends.

#include "e2e/containers.hpp"

#include "e2e/containers/shared_budget.hpp"

namespace dagward::test {
namespace {

namespace fs = std::filesystem;

using Containers = ContainerSite;

TEST_F(Containers, AnyUidReportsOutputsAndSharesTheRunsFolder) {
  put("job", fmt::format(R"(
defaults: {{image: '{}'}}
tasks:
  work:
    user: 1234
    workdir: /bin
    cursor: {{}}
    run: |
      id -u; pwd >&2; echo $PATH; grep SigIgn /proc/self/status >&2
      mkdir -m 700 $TMPDIR/own $DAGWARD_RUN_DIR/own; touch $TMPDIR/own/file $DAGWARD_RUN_DIR/own/file
      echo inside > $DAGWARD_RUN_DIR/note
      printf 'checkpoint=5\nfile=%s\n' $DAGWARD_RUN_DIR/note >> $DAGWARD_OUTPUT
  outside: {{image: false, needs: work, run: [cat, '${{{{ tasks.work.file }}}}']}}
)",
                         kImage));
  start();
  const Json ended = run();
  EXPECT_EQ(ended["state"], "success") << ended;
  EXPECT_EQ(log(), "1234\n/bin\n/bin:/of/image\nSigIgn:\t0000000000000000\n");
  EXPECT_EQ(log("1", "outside"), "inside\n");
  EXPECT_EQ(dagward({"cursor", "get", "job"}).out, "5\n");
  EXPECT_EQ(ended["tasks"][0]["attempts"][0]["image_digest"].get<std::string>() + "\n",
            shell(fmt::format("own-podman image inspect --format '{{{{.Digest}}}}' {}", kImage)).out);
  EXPECT_EQ(ended["tasks"][1]["attempts"][0]["image_digest"], nullptr);
  EXPECT_TRUE(fs::is_empty(home() / "tmp/containers"));
  EXPECT_TRUE(os::remove_tree(fs::directory_iterator(home() / "runs")->path()));
}

TEST_F(Containers, KeepEntrypointGivesTheListToTheImagesEntrypoint) {
  put("job",
      fmt::format("tasks: {{work: {{image: '{}', keep_entrypoint: true, run: [a b, c], last_line: said}}}}", kImage));
  start();
  EXPECT_EQ(run()["tasks"][0]["outputs"]["said"], "entry a b c");
  box.write("text.yaml", "tasks: {work: {image: any, keep_entrypoint: true, run: a b}}");
  EXPECT_EQ(dagward({"check", box / "text.yaml"}).status, 1);
}

TEST_F(Containers, ASwallowedErrorIsSuspect) {
  put_job("[ $DAGWARD_RUN -lt 4 ] || cat /no-input || true", in_image());
  start();
  for (int night = 0; night < 4; ++night) run();
  EXPECT_THAT(dagward({"why", "job"}).out, HasSubstr("but with a new error: cat: can't open '/no-input'"));
}

TEST_F(Containers, OtherAccountsCannotReachItsFilesButTheUsersOfTasksCan) {
  SKIP_UNLESS_ROOT();
  fs::permissions(box.root(), fs::perms::others_exec, fs::perm_options::add);
  put("job",
      fmt::format("tasks:\n  work: {{{}run: 'echo $DAGWARD_RUN_DIR $TMPDIR $DAGWARD_OUTPUT > /shared/paths; gate g'}}\n"
                  "  after: {{needs: work, user: nobody, workdir: /, run: 'touch $DAGWARD_RUN_DIR/x'}}",
                  in_image()));
  start();
  trigger();
  wait_until([&] { return box.has("shared/g.reached"); });
  const auto writable_for = [&](const char* user) {
    return Child({.argv = {"/bin/sh", "-c", "for path in $0; do test -w $path && echo $path; done",
                           box.read("shared/paths")},
                  .account = os::find_account(user)})
        .wait()
        .out;
  };
  EXPECT_THAT(split_words(writable_for("root")), SizeIs(3));
  EXPECT_EQ(writable_for("daemon"), "");
  open("shared/g");
  EXPECT_EQ(wait("1")["state"], "success");
  EXPECT_EQ(writable_for("daemon"), "");
}

TEST_F(Containers, RunsTheImagesCommandAListOrTextWithVolumes) {
  box.write("dags/in put/file", "mounted\n");
  put("job", fmt::format(R"(
params: {{tag: 1}}
defaults: {{image: '{}'}}
tasks:
  own: {{image: 'localhost/tools:${{{{ params.tag }}}}'}}
  list: {{run: [printf, '%s|', 'a b', --rm, $HOME]}}
  text: {{run: 'cat /in/file; touch /kept/x; touch /in/x; echo unreached', volumes: ['./in put:/in:ro', 'kept:/kept']}}
  code: {{run: exit 125}}
)",
                         kImage));
  start();
  const Json ended = run();
  EXPECT_EQ(log("1", "own"), "entry usual\n");
  EXPECT_EQ(log("1", "list"), "a b|--rm|$HOME|");
  EXPECT_EQ(log("1", "text"), "mounted\ntouch: /in/x: Read-only file system\n");
  EXPECT_EQ(task_of(ended, "code")["reason"], "exit");
  EXPECT_EQ(task_of(ended, "code")["attempts"][0]["exit_code"], 125);
}

TEST_F(Containers, AFailureInAPipelineFailsTheTaskEvenWhereShHasNoPipefail) {
  const auto exit_code = [&](const std::string& keys) {
    return run_job("(exit 3) | :", in_image(keys))["attempts"][0]["exit_code"];
  };
  EXPECT_EQ(exit_code(""), 3);
  std::string debian = "/bin/dash:/bin/sh:ro, /bin/bash:/bin/bash:ro";
  for (const char* folder : {"/lib", "/lib64"}) {
    if (fs::exists(folder)) debian += fmt::format(", {0}:{0}:ro", folder);
  }
  EXPECT_EQ(exit_code("volumes: [" + debian + "]"), 3);
}

TEST_F(Containers, AScriptBesideTheDagFileIsSaidToBeOutside) {
  box.write("dags/collect", "#!/bin/sh\n");
  put("job", fmt::format("defaults: {{image: '{}'}}\ntasks: {{text: {{run: ./collect}}, list: {{run: [./collect]}}}}",
                         kImage));
  start();
  const Json ended = run();
  for (const char* id : {"text", "list"}) {
    EXPECT_THAT(task_of(ended, id)["cause"].get<std::string>(),
                AllOf(HasSubstr("./collect"), HasSubstr("only as a volume"), Not(HasSubstr("runc"))));
  }
}

TEST_F(Containers, ValuesArriveWholeInNoArgumentAndSteerNoClient) {
  const Variables values{{"TOKEN", " hunter2 \"x\" #y "},
                         {"KEY", "first-line\r\n\nsecond=line\n"},
                         {"LARGE", std::string(100'000, 'z')},
                         {"DOCKER_HOST", "only-inside"},
                         {"LD_PRELOAD", "only-inside"},
                         {"PATH", "/bin:/only-inside"},
                         {"EMPTY", ""}};
  Json plain = values;
  for (const char* name : {"TOKEN", "KEY"}) {
    env[name] = values.at(name);
    plain.erase(name);
  }
  const Json task = run_job("cat /proc/1/environ > /shared/variables; echo \"$TOKEN\"",
                            in_image("secrets: [TOKEN, KEY], env: " + plain.dump()));
  EXPECT_EQ(task["state"], "success") << task["cause"];
  const std::string seen = '\0' + box.read("shared/variables");
  for (const auto& [name, value] : values) EXPECT_TRUE(seen.contains('\0' + name + "=" + value + '\0')) << name;
  EXPECT_THAT(log(), AllOf(HasSubstr("***"), Not(HasSubstr("hunter2"))));
  EXPECT_THAT(box.read("calls"), AllOf(HasSubstr("create"), Not(HasSubstr("hunter2")), Not(HasSubstr("first-line"))));
  EXPECT_FALSE(box.read("client-variables").contains("only-inside"));
  EXPECT_THAT(run_job("true", in_image(R"(env: {LD_PRELOAD: "a\nb"})"))["cause"].get<std::string>(),
              HasSubstr("give it another name"));
}

TEST_F(Containers, WhatCannotStartIsAStartErrorWithItsCause) {
  fs::create_directory(box / "dags/data");
  put("job", fmt::format(R"(
params: {{image: --privileged}}
defaults: {{image: '{}'}}
tasks:
  image: {{image: 'localhost/absent:1'}}
  program: {{run: [absent-program]}}
  option: {{container_args: --absent-option}}
  volume: {{volumes: './absent:/x'}}
  name: {{volumes: 'data:/x'}}
  param: {{image: '${{{{ params.image }}}}'}}
)",
                         kImage));
  start();
  const Json ended = run();
  for (const auto& [id, words] : Variables{{"image", "localhost/absent:1"},
                                           {"program", "absent-program"},
                                           {"option", "unknown flag: --absent-option"},
                                           {"volume", "dags/absent does not exist"},
                                           {"name", "write ./data"},
                                           {"param", "not the name of an image"}}) {
    EXPECT_EQ(task_of(ended, id)["reason"], "start_error") << id;
    EXPECT_THAT(task_of(ended, id)["cause"].get<std::string>(), HasSubstr(words));
  }
  EXPECT_FALSE(box.has("dags/absent"));
}

TEST_F(Containers, ACancelGivesEveryProcessItsGrace) {
  begin("sh -c 'trap \"sleep 0.3; echo tidied; exit\" TERM; gate g'; echo unreached", "kill_grace: 1h");
  json({"cancel", "1"});
  EXPECT_EQ(wait("1")["state"], "cancelled");
  EXPECT_THAT(log(), EndsWith("tidied\n"));
}

TEST_F(Containers, ATimeoutKillsOneThatIgnoresSigterm) {
  const Json task = run_job("trap '' TERM; gate g", in_image("timeout: 3s, kill_grace: 500ms"));
  EXPECT_EQ(task["reason"], "timeout");
}

TEST_F(Containers, TheKernelHoldsItToItsMemory) {
  const Json modest = run_job("exit 3", in_image("memory: 32MiB"));
  if (modest["reason"] == "start_error" && ::geteuid() != 0) GTEST_SKIP() << modest["cause"];
  EXPECT_EQ(modest["reason"], "exit");
  EXPECT_EQ(run_job("tail /dev/zero || sleep 1", in_image("memory: 32MiB"))["reason"], "memory");
}

using PodmanBudget = SharedBudget<ContainerSite>;

TEST_F(PodmanBudget, OneContainerCannotPassItHoweverQuickItIsOrWhateverItsOptionsAllow) {
  const Json greedy = run_job("dd if=/dev/zero of=/dev/null bs=300M count=1", in_image());
  EXPECT_EQ(greedy["reason"], "memory") << greedy;
  EXPECT_THAT(greedy["cause"].dump(), HasSubstr("'memory_budget'"));
  const Json allowed = run_job("dd if=/dev/zero bs=300M count=1 | gate g", in_image("container_args: [--memory=400m]"));
  EXPECT_THAT(allowed["cause"].dump(), HasSubstr("the tasks together needed more"));
}

TEST_F(PodmanBudget, TheLargestOfThreeContainersDiesAfterATakeOverAndTheCacheOfFilesDoesNotCount) {
  start();
  expect_largest_container_to_die_after_a_take_over(kImage);
}

TEST_F(PodmanBudget, AContainerDiesIfItIsLargerThanAProcess) {
  start();
  expect_largest_to_die_beside_a_process(kImage, 70, 100);
}

TEST_F(Containers, TryRunsOneAndDoctorTriesTheEngine) {
  put_job("echo $DAGWARD_TASK", in_image());
  const Exited tried = dagward({"try", "dags/job.yaml"});
  EXPECT_EQ(tried.status, 0) << tried;
  EXPECT_THAT(tried.out, StartsWith("work\n"));
  EXPECT_THAT(dagward({"doctor"}).out, HasSubstr("engine has started a container"));
  box.write("away", "");
  EXPECT_THAT(dagward({"doctor"}).out, HasSubstr("Cannot connect to the engine"));
}

using EngineChoice = Site;

TEST_F(EngineChoice, ADockerClientWithNoEngineDoesNotHidePodman) {
  if (fs::exists("/var/run/docker.sock")) GTEST_SKIP() << "this machine has Docker";
  env["PATH"] = box / "bin";
  put_job("true", "image: x");
  EXPECT_THAT(dagward({"doctor"}).out, HasSubstr("needs Docker or Podman"));
  box.write("bin/docker", "#!/bin/sh\n");
  EXPECT_THAT(dagward({"doctor"}).out, HasSubstr("docker has started"));
  box.write("bin/podman", "#!/bin/sh\n");
  EXPECT_THAT(dagward({"doctor"}).out, HasSubstr("podman has started"));
  env["DOCKER_HOST"] = "unix://" + (box / "docker.sock").string();
  EXPECT_THAT(dagward({"doctor"}).out, HasSubstr("docker has started"));
  env["DAGWARD_CONTAINER_ENGINE"] = "podman --runtime runc";
  EXPECT_THAT(dagward({"doctor"}).out, HasSubstr("podman has started"));
}

}  // namespace
}  // namespace dagward::test
