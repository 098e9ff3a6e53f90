#include "dagfile/checking.hpp"
#include "dagward/model/definition/params.hpp"

namespace dagward::test {
namespace {

/// The one mistake of a file in which `b` needs `a`, `c` needs `b`, and `c` has these keys too.
std::string mistake_with(const std::string& keys, const std::string& top = "") {
  const auto all =
      mistakes(fmt::format("params: {{day: x}}\n{}\ntasks:\n  a: {{run: x}}\n  beside: {{run: x}}\n"
                           "  b: {{run: x, needs: a}}\n  c:\n    needs: b\n    {}\n",
                           top, keys));
  return all.size() == 1 ? all.front() : fmt::format("{}", fmt::join(all, " AND "));
}

std::string mistake_in_env(const std::string& text) { return mistake_with("run: x\n    env:\n      V: " + text); }

TEST(References, EachIsCheckedAtLoad) {
  EXPECT_EQ(mistake_in_env("${{ tasks.a.rows }} of ${{params.day}}, $HOME ${X} {{ y }}"), "");
  EXPECT_EQ(mistake_in_env("${{ tasks.beside.rows }}"),
            "d.yaml:11:10: 'beside' is not upstream of 'c'; add it to 'needs'");
  const std::map<std::string, std::string> cases{{"${{ params.dya }}", "did you mean 'day'"},
                                                 {"${{ param.day }}", "did you mean 'params'"},
                                                 {"${{ matrix.os }}", "has no matrix axis 'os'"},
                                                 {"${{ tasks.besid.rows }}", "did you mean 'beside'"},
                                                 {"${{ tasks.a }}", "tasks.a.OUTPUT"},
                                                 {"${{ tasks.c.rows }}", "its own output"},
                                                 {"${{ tasks.a.outputs.rows }}", "tasks.a.rows"},
                                                 {"${{ secrets.KEY }}", "under 'secrets'"},
                                                 {"${{ params.day || 1 }}", "no expression"},
                                                 {"${{ params.day }", "not closed"}};
  for (const auto& [text, words] : cases)
    EXPECT_THAT(mistake_in_env(text), AllOf(HasSubstr(words), Not(HasSubstr(" AND "))));
}

TEST(References, NoneIsPastedIntoShellCodeOrTakenAsPlainText) {
  EXPECT_THAT(mistake_with("run: echo ${{ params.day }}"), HasSubstr("never pasted into shell code"));
  EXPECT_THAT(mistake_with(R"(run: [/bin/sh, -ec, "echo ${{ params.day }}"])"), HasSubstr("never pasted"));
  EXPECT_THAT(mistake_with(R"(run: [sudo, bash, -o, pipefail, -c, --, "${{ params.day }}"])"),
              HasSubstr("never pasted"));
  EXPECT_EQ(mistake_with(R"(run: [sh, -c, 'echo "$1"', sh, "${{ params.day }}"])"), "");
  EXPECT_EQ(mistake_with(R"(run: [head, -c, "${{ params.day }}"])"), "");
  EXPECT_THAT(mistake_with("run: x\n    workdir: ${{ params.day }}"), HasSubstr("stands only in"));
  EXPECT_THAT(mistake_with("run: x\n    expect:\n      n:\n        equals: ${{ tasks.a.n }}"),
              HasSubstr("stands only in"));
}

TEST(References, OneThatIsBareInBracketsGetsTheRemedy) {
  for (const char* keys : {"run: [echo, ${{ params.day }}]", "run: x\n    env: {A: ${{ params.day }}}"})
    EXPECT_THAT(mistake_with(keys), HasSubstr("put the value in quotes")) << keys;
}

TEST(References, ThoseForEveryTaskMustHoldForEach) {
  EXPECT_EQ(mistake_with("run: x", R"(env: {A: "${{ params.day }}"})"), "");
  EXPECT_THAT(mistake_with("run: x", R"(env: {A: "${{ tasks.a.n }}"})"), HasSubstr("a task's own 'env'"));
  EXPECT_THAT(mistake_with("run: x", R"(defaults: {env: {A: "${{ matrix.os }}"}})"),
              HasSubstr("'a' has no matrix axis"));
  EXPECT_THAT(mistake_with("", R"(defaults: {run: [x, "${{ tasks.beside.n }}"]})"), HasSubstr("not upstream of 'c'"));
}

TEST(References, UpstreamIsToldApartForHundredsOfTasks) {
  std::string yaml = "tasks:\n  t0: {run: x}\n  t1: {run: x}\n";
  for (int task = 2; task < 300; ++task)
    yaml += fmt::format("  t{}: {{needs: t{}, run: [x, '${{{{ tasks.t{}.n }}}}']}}\n", task, task - 2,
                        task - (task == 250 ? 3 : 2));
  EXPECT_THAT(mistakes(yaml), ElementsAre(HasSubstr("'t247' is not upstream of 't250'")));
}

TEST(FanOutKeys, MistakesAreNamed) {
  const std::map<std::string, std::string> cases{
      {"matrix: {os: [a, a]}", "two instances would be named 'c[a]'"},
      {"matrix: {x: ['a,b', a], y: [c, 'b,c']}", "two instances would be named 'c[a,b,c]'"},
      {"matrix: {os: [a], OS: [b]}", "both be the variable MATRIX_OS"},
      {"matrix: {os: }", "must be a list of values"},
      {"matrix: {os: 'x${{ tasks.a.n }}'}", "nothing around it"},
      {"matrix: {os: ['${{ tasks.a.n }}']}", "leave out the brackets"},
      {"matrix: {os: [a], y: '${{ matrix.os }}'}", "from another axis"},
      {"matrix: {os: [" + std::string(510, 'x') + "]}", "limit of 512 bytes"},
      {"matrix: {os: [a]}\n    shards: 2", "either 'matrix' or 'shards'"},
      {"matrix:\n      os: a, b", "write several as a list"},
      {"poll: 1h", "never poll again"},
      {"approval: false", "the question to ask"},
      {"shards: 0", "from 1 to"},
      {"max_parallel: 2", "has neither"},
      {"pool: {db: 0}", "from 1 to"}};
  for (const auto& [keys, words] : cases)
    EXPECT_THAT(mistake_with("run: x\n    " + keys), AllOf(HasSubstr(words), Not(HasSubstr(" AND ")))) << keys;
}

TEST(FanOutKeys, ARunHasAtMostAHundredThousandInstances) {
  const auto chain = [](int second) {
    return fmt::format("tasks:\n  a: {{run: x, shards: 50000}}\n  b: {{run: x, needs: a, shards: {}}}", second);
  };
  EXPECT_THAT(mistakes(chain(50'000)), IsEmpty());
  EXPECT_THAT(
      mistakes(chain(50'001)),
      one_mistake("3:33", "'b' has 50001 instances beside 50000 of other tasks, which is over the limit of 100,000"));
  std::string axes;
  for (char name = 'a'; name <= 'z'; ++name) axes += fmt::format("{}: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9], ", name);
  EXPECT_THAT(mistake_with("run: x\n    matrix: {" + axes + "}"), HasSubstr("limit of 100,000"));
}

TEST(FanOutKeys, TheRunsTimeoutLeavesRoomForEveryWaveAndEveryQuestion) {
  EXPECT_EQ(valid("tasks: {a: {run: x, shards: 100, max_parallel: 3}}").timeout, 34h);
  EXPECT_EQ(valid("tasks: {ok: {approval: 'Go?'}, a: {run: x, needs: ok}}").timeout, 25h);
}

TEST(ApprovalKeys, AQuestionTakesNoKeyThatJudgesACommand) {
  EXPECT_THAT(mistake_with("approval: Go?\n    expect: {n: {min: 1}}"), HasSubstr("'expect' needs a 'run'"));
  EXPECT_THAT(valid("defaults: {expect: {n: {min: 1}}}\ntasks: {ok: {approval: 'Go?'}}").tasks[0].extras->expect,
              IsEmpty());
  EXPECT_THAT(mistakes("tasks: {ok: {approval: 'Go?'}, a: {needs: ok, run: [x, '${{ tasks.ok.who }}']}}"),
              ElementsAre(HasSubstr("has no outputs")));
}

TEST(ApprovalKeys, ANoIsAllowedToPassOnlyWhereTheTaskItselfSaysSo) {
  const Dag dag =
      valid("defaults: {allow_failure: true}\ntasks: {a: {approval: Go}, b: {approval: Go, allow_failure: true}}");
  EXPECT_EQ(std::pair(dag.tasks[0].allow_failure, dag.tasks[1].allow_failure), std::pair(false, true));
}

TEST(ApprovalKeys, AQuestionMarkInBracesGetsTheRemedy) {
  for (const char* question : {"Go?", "Go? Say so", "Go?, timeout: 1h"})
    EXPECT_THAT(mistakes(fmt::format("tasks: {{ok: {{approval: {}}}}}", question)), ElementsAre(HasSubstr("in quotes")))
        << question;
}

TEST(Params, MistakesInTheFileAreNamed) {
  const auto of = [](const std::string& top) { return mistakes(top + "\ntasks: {a: {run: x}}"); };
  EXPECT_THAT(of("params: {n: {default: 3, choices: [1, 2]}}"), one_mistake("1:13", "must be one of: 1, 2"));
  EXPECT_THAT(of("params: {n: {pattern: '('}}"), one_mistake("1:23", "not an RE2 pattern"));
  EXPECT_THAT(of("params: {n: {defualt: 1}}\nschedule: '@daily'"), one_mistake("1:14", "did you mean 'default'"));
  EXPECT_THAT(of("params: {n: }\nschedule: '@daily'"), one_mistake("1:10", "needs a default"));
  EXPECT_THAT(of("params: {n: }\nafter: other"), one_mistake("1:10", "'after' starts a run"));
  EXPECT_THAT(of("params: {a-b: 1}"), one_mistake("1:10", "not a variable name"));
  EXPECT_THAT(of("after: d"), one_mistake("1:8", "after itself"));
}

TEST(Params, ValuesAreCheckedAllAtOnceAndDefaultsStayAsWritten) {
  const Dag dag = valid(R"(
params:
  table: {description: What to copy, pattern: "[a-z]+"}
  mode: {default: no, choices: [no, yes]}
  version: 1.10
  note: ""
tasks: {a: {run: x}})");
  EXPECT_EQ(resolve_params(dag, {{"table", "gems"}}),
            (Variables{{"table", "gems"}, {"mode", "no"}, {"version", "1.10"}, {"note", ""}}));
  EXPECT_EQ(resolve_params(dag, {{"tabel", "gems"}, {"mode", "maybe"}}).error(),
            "d has no param 'tabel'; did you mean 'table'?\n"
            "the param 'table' is required (What to copy); give it with --param table=VALUE\n"
            "the param 'mode' is 'maybe', and must be one of: no, yes");
  for (const char* value : {"gems; drop", "gems\n"})
    EXPECT_THAT(resolve_params(dag, {{"table", value}}).error(), HasSubstr("all of it must match"));
  EXPECT_THAT(resolve_params(dag, {{"table", std::string(kArgumentLimit, 'x')}}).error(), HasSubstr("128KiB"));
}

TEST(Needs, ATaskMayNotWaitForASuccessAndForTheHandlerOfItsFailure) {
  const std::string tasks =
      "tasks: {load: {run: x}, tell: {run: x, needs: load, when: failure}, publish: {run: x, needs: ";
  EXPECT_THAT(mistakes(tasks + "[load, tell]}}"), says("'publish' would never run"));
  EXPECT_THAT(mistakes(tasks + "[load, tell], when: no_failure}}"), IsEmpty());
  EXPECT_THAT(mistakes(tasks + "tell}}"), IsEmpty());
}

}  // namespace
}  // namespace dagward::test
