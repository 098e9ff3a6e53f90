#include "dagfile/checking.hpp"

namespace dagward::test {
namespace {

TEST(SecretNames, ATasksOwnReplaceThoseOfDefaultsAndThoseReplaceTheDags) {
  const Dag dag = valid(R"(
secrets: {A: DAG_A, B: DAG_B, C: DAG_C, D: DAG_D}
defaults: {secrets: {B: B, C: DEFAULT_C}}
tasks:
  first: {run: x, secrets: [D]}
  second: {run: x, secrets: {C: OWN_C, E: DAG_A}})");
  EXPECT_EQ(secrets_of(dag, dag.tasks[0]), (Variables{{"A", "DAG_A"}, {"B", "B"}, {"C", "DEFAULT_C"}, {"D", "D"}}));
  EXPECT_EQ(secrets_of(dag, dag.tasks[1]),
            (Variables{{"A", "DAG_A"}, {"B", "B"}, {"C", "OWN_C"}, {"D", "DAG_D"}, {"E", "DAG_A"}}));
}

TEST(SecretNames, OneThatIsAPathOrDagwardsOwnIsRefused) {
  const auto with = [](const std::string& secrets) {
    return mistakes("secrets: " + secrets + "\ntasks: {a: {run: x}}");
  };
  EXPECT_THAT(with("{A: ../key}"), one_mistake("1:14", "not a variable name"));
  EXPECT_THAT(with("{A: DAGWARD_DATABASE}"), one_mistake("1:14", "set by Dagward itself"));
  EXPECT_THAT(with("{DAGWARD_RUN: A}"), one_mistake("1:11", "set by Dagward itself"));
  EXPECT_THAT(with("{A: null}"), says("as in 'A: A'"));
  EXPECT_THAT(with("[A, B: C]"), says("as a map"));
}

}  // namespace
}  // namespace dagward::test
