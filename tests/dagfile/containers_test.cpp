#include "dagfile/checking.hpp"

namespace dagward::test {
namespace {

std::vector<std::string> mistakes_beside_image(const std::string& keys) {
  return mistakes("tasks: {a: {image: x, " + keys + "}}");
}

TEST(ContainerKeys, AnImageNeedsNoRun) {
  const Task task = valid("tasks: {a: {image: 'r.example:5000/a/b:1.10', volumes: './d:/d:ro'}}").tasks[0];
  EXPECT_EQ(task.extras->image, "r.example:5000/a/b:1.10");
  EXPECT_THAT(task.extras->volumes, ElementsAre("./d:/d:ro"));
  EXPECT_TRUE(task.has_command());
}

TEST(ContainerKeys, DefaultsSpareTasksThatOptOutOrOnlyAsk) {
  const Dag dag = valid(
      "defaults: {image: x, volumes: ['v:/v'], container_args: --init}\n"
      "tasks: {a: {}, b: {image: false, run: y}, c: {approval: 'Go?'}, d: {approval: 'Go?', image: z}}");
  EXPECT_THAT(dag.tasks[0].extras->container_args, ElementsAre("--init"));
  EXPECT_EQ(dag.tasks[1].extras->image, "");
  EXPECT_THAT(dag.tasks[1].extras->volumes, IsEmpty());
  EXPECT_FALSE(dag.tasks[2].has_command());
  EXPECT_TRUE(dag.tasks[3].has_command());
  EXPECT_THAT(mistakes("defaults: {image: x}\ntasks: {a: {image: false}}"), says("has no 'run'"));
}

TEST(ContainerKeys, WhatCannotWorkIsAMistake) {
  EXPECT_THAT(mistakes("tasks: {a: {image: --privileged}}"), one_mistake("1:20", "not the name of an image"));
  EXPECT_THAT(mistakes("tasks: {a: {image: true}}"), says("name an image"));
  EXPECT_THAT(mistakes("tasks: {a: {image: no}}"), says("has no 'run'"));
  EXPECT_THAT(mistakes("tasks: {a: {image: x, volumes: './a:/a:readonly'}}"), says("write :ro"));
  EXPECT_THAT(mistakes("tasks: {a: {image: x, volumes: [{source: a}]}}"), says("items like ./data:/data"));
  EXPECT_THAT(mistakes("tasks: {a: {image: x, container_args: ['--label=a --network=none']}}"), says("each word"));
  EXPECT_THAT(mistakes("tasks: {a: {image: x, container_args: [--mount, type=bind,source=/a]}}"), says("a comma"));
  EXPECT_THAT(mistakes("tasks: {a: {image: 'alpine sh'}}"), says("not the name of an image"));
  EXPECT_THAT(mistakes("tasks: {a: {run: x, volumes: 'v:/v'}}"), says("needs an 'image'"));
  EXPECT_THAT(mistakes("tasks: {a: {run: x, container_args: --init}}"), says("needs an 'image'"));
  EXPECT_THAT(mistakes_beside_image("workdir: sub"), says("absolute path"));
  for (const char* volume : {"/data", "./data:data", ":/data", "a:/b:ro:z"})
    EXPECT_THAT(mistakes_beside_image(fmt::format("volumes: '{}'", volume)), says("./data:/data")) << volume;
  EXPECT_THAT(mistakes_beside_image("volumes: '$PWD:/w'"), says("no shell"));
}

TEST(ContainerKeys, OnlyTheImageTakesReferences) {
  EXPECT_THAT(mistakes("params: {tag: 1}\ntasks: {a: {image: 'x:${{ params.tag }}'}}"), IsEmpty());
  EXPECT_THAT(mistakes("defaults: {image: 'x:${{ params.tag }}'}\ntasks: {a: {}}"), says("no param 'tag'"));
  EXPECT_THAT(mistakes_beside_image("volumes: '${{ params.p }}:/p'"), says("stands only in"));
  EXPECT_THAT(mistakes_beside_image("container_args: '--cpus=${{ params.p }}'"), says("stands only in"));
}

TEST(ContainerKeys, OptionsThatWouldBreakAPromiseAreRefused) {
  const auto with = [](const std::string& options) {
    return mistakes_beside_image("container_args: [" + options + "]");
  };
  for (const char* options : {"--name, x", "--name=x", "-d", "--detach=true", "--rm", "--restart=always", "-t", "-it",
                              "-Pd", "--entrypoint=x"})
    EXPECT_THAT(with(options), says("cannot be used")) << options;
  EXPECT_THAT(with("--network host"), says("each word as an item"));
  EXPECT_THAT(with("--network, host, ls"), says("neither an option"));
  EXPECT_THAT(with("-e, TOKEN"), says("'secrets'"));
  EXPECT_THAT(with("--network, host, -p80:80, -v/data:/data, -e, 'A=b c', '--label=a b', --init"), IsEmpty());
}

}  // namespace
}  // namespace dagward::test
