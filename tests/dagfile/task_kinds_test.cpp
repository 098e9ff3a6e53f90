#include "dagfile/checking.hpp"

namespace dagward::test {
namespace {

/// The mistakes of a file in which `plain` is a task, `many` has a matrix, and `t` has these keys.
std::vector<std::string> mistakes_with(const std::string& keys) {
  return mistakes(
      "tasks:\n  plain: {run: x}\n  many: {run: x, matrix: {site: [{name: a, url: u}, {name: b, url: v, key: k}]}}\n  "
      "t: {" +
      keys + "}");
}

void expect_mistakes(const std::map<std::string, std::string>& cases) {
  for (const auto& [keys, words] : cases) EXPECT_THAT(mistakes_with(keys), says(words)) << keys;
}

TEST(EachKey, AFollowerHasTheVariablesOfItsSourceWhereverThatStands) {
  const Dag dag = valid(R"(
defaults: {matrix: {other: [1]}}
tasks:
  ship: {each: test, run: 'echo $MATRIX_APP', max_parallel: 1}
  test: {each: build, needs: build, when: failure, run: [x, "${{ tasks.build.digest }}"]}
  build: {run: x, matrix: {app: [api, web]}})");
  EXPECT_EQ(dag.tasks[0].extras->matrix, dag.tasks[2].extras->matrix);
  EXPECT_THAT(dag.tasks[1].needs, ElementsAre(2));
}

TEST(EachKey, MistakesAreNamedOnceAndInPlace) {
  EXPECT_THAT(mistakes_with("run: x, each: plain"), one_mistake("4:21", "no instances to follow; use 'needs'"));
  expect_mistakes({{"run: x, each: mnay", "did you mean 'many'"},
                   {"run: x, each: [many, plain]", "name one task that fans out"},
                   {"run: x, each: t", "form a cycle"},
                   {"run: x, each: many, shards: 2", "takes no 'shards'"},
                   {"each: many", "has no 'run'"}});
  EXPECT_THAT(mistakes("tasks: {a: {run: x, shards: 60000}, b: {run: x, each: a}}"), says("limit of 100,000"));
}

TEST(MapItems, FieldsAreCheckedAgainstEveryItem) {
  EXPECT_THAT(mistakes_with("each: many, run: 'get $MATRIX_SITE_URL', env: {N: '${{ matrix.site.name }}'}"), IsEmpty());
  EXPECT_THAT(mistakes_with("matrix: {s: '${{ tasks.plain.x }}'}, needs: plain, run: 'get $MATRIX_S_ANY'"), IsEmpty());
  expect_mistakes({{"each: many, run: 'get $MATRIX_SITE_ULR'", "did you mean $MATRIX_SITE_URL?"},
                   {"each: many, run: 'get $MATRIX_SITE_KEY'", "only some items"},
                   {"each: many, run: [get, '${{ matrix.site.key }}']", "the item 'a' of the axis site has no 'key'"},
                   {"matrix: {s: [a]}, run: [get, '${{ matrix.s.url }}']", "is no map"},
                   {"run: x, matrix: {s: [{name: a, u: 1}, {name: a, u: 2}]}", "a 'name' of its own"},
                   {"run: x, matrix: {s: [{u: 1}], s_u: [2]}", "both be the variable MATRIX_S_U"},
                   {"run: x, matrix: {s: [{u: [1]}]}", "must be text"},
                   {"run: x, matrix: {s: {u: 1}}", "must be a list"}});
}

TEST(JoinKeys, OnlyNeedsMakeAJoin) {
  EXPECT_THAT(mistakes_with("needs: [plain, many], when: no_failure"), IsEmpty());
  expect_mistakes({{"needs: plain, retries: 2", "has no 'run'"},
                   {"needs: plain, when: failure", "has no 'run'"},
                   {"needs: plain, rnu: x", "did you mean 'run'"},
                   {"needs: []", "has no 'run'"}});
  const Dag dag = valid("defaults: {cursor: {}, shards: 2}\ntasks: {a: {run: x}, j: {needs: a}}");
  EXPECT_FALSE(dag.tasks[1].extras->cursor || dag.tasks[1].fans_out());
  EXPECT_THAT(mistakes("tasks: {a: {run: x}, j: {needs: a}, b: {needs: j, run: [x, '${{ tasks.j.n }}']}}"),
              says("has no outputs"));
}

TEST(CallKeys, ACallTakesNoKeyOfAProcess) {
  EXPECT_THAT(mistakes_with("dag: c, retries: 2"),
              one_mistake("4:15", "takes no 'retries'; set it in the DAG that is called"));
  expect_mistakes({{"dag: c, run: x", "a task of its own"},
                   {"dag: c, env: {A: b}", "under 'params'"},
                   {"dag: d", "cannot call itself"},
                   {"dag: c.yaml", "not the name of its file"},
                   {"dag: c, params: {a: '${{ tasks.plain.n }}'}", "not upstream"},
                   {"run: x, params: {a: 1}", "this task calls none"}});
  const Task call = valid("defaults: {run: x, image: i, retries: 2}\ntasks: {t: {dag: c}}").tasks[0];
  EXPECT_FALSE(call.has_command());
  EXPECT_EQ(call.timeout, 24h);
}

TEST(HandlerVariables, OnlyAHandlerIsToldWhatFailed) {
  EXPECT_THAT(mistakes_with("needs: plain, when: failure, run: 'say \"$DAGWARD_FAILED_TASKS $DAGWARD_CAUSE\"'"),
              IsEmpty());
  EXPECT_THAT(mistakes_with("needs: plain, run: 'say \"$DAGWARD_CAUSE\"'"), says("only a task with 'when: failure'"));
}

}  // namespace
}  // namespace dagward::test
