#include "dagfile/checking.hpp"

namespace dagward::test {
namespace {

std::string with_a_task(const std::string& keys) { return keys + "\ntasks: {a: {run: x}}"; }

TEST(StartKeys, DueIsATimeOfDayOrATimeAfterTheSlot) {
  for (const char* clock : {"'07:05'", "07:05", "7:05", "07:05:00"}) {
    const Dag dag = valid(with_a_task(fmt::format("schedule: '@daily'\ndue: {}", clock)));
    EXPECT_EQ(std::pair(dag.due_at, dag.due_after),
              std::pair(std::optional<Duration>(425min), std::optional<Duration>()));
  }
  const Dag dag = valid(with_a_task("after: other\ndue: 3h"));
  EXPECT_EQ(dag.due_after, 3h);
  EXPECT_EQ(dag.due_at, std::nullopt);
  for (const char* wrong : {"24:00", "7", "7am", "07:60", "07:00Z", "07:00+09:00", "0s"})
    EXPECT_THAT(mistakes(with_a_task(fmt::format("after: other\ndue: {}", wrong))), one_mistake("2:6", "time of day"));
}

TEST(StartKeys, CumulativeOverridesWhatACursorImplies) {
  EXPECT_TRUE(is_cumulative(valid(with_a_task("cumulative: true"))));
  EXPECT_FALSE(is_cumulative(valid("cumulative: false\ntasks: {a: {run: x, cursor: {}}}")));
}

TEST(StartKeys, KeysThatWouldMeanNothingAreRefused) {
  EXPECT_THAT(mistakes(with_a_task("due: 3h")), one_mistake("1:1", "needs 'schedule' or 'after'"));
  EXPECT_THAT(mistakes(with_a_task("holidays: [2026-01-01]")), says("out of a 'schedule'"));
  EXPECT_THAT(mistakes(with_a_task("settle: 1m")), says("for the files of 'watch'"));
  EXPECT_THAT(mistakes(with_a_task("watch: /in/*\nschedule: '@daily'")), says("does not go with"));
  EXPECT_THAT(mistakes(with_a_task("watch: /in/*\nafter: other")), says("does not go with"));
  EXPECT_THAT(mistakes(with_a_task("watch: /in/*\nparams: {p: {}}")), says("when 'watch' starts a run"));
}

TEST(StartKeys, APatternBeginsAtTheFilesFolder) {
  const Dag dag = valid(with_a_task("watch: ./in/*.csv\nsettle: 1m"));
  EXPECT_EQ(dag.watch, dag.folder + "/in/*.csv");
  EXPECT_EQ(dag.settle, 1min);
  EXPECT_EQ(valid(with_a_task("watch: /srv//dags/../in/[ab]?.csv")).watch, "/srv/in/[ab]?.csv");
}

TEST(StartKeys, APatternThatWouldMatchNothingIsRefused) {
  const std::map<std::string, std::string> cases{{"/srv/in/", "as in '/srv/in/*'"},
                                                 {"/srv/*/a.csv", "one folder"},
                                                 {"/srv/**", "one folder"},
                                                 {"/srv/.*", "passed over"},
                                                 {"/srv/*.{csv,tsv}", "not '{a,b}'"},
                                                 {"~/in/*", "no shell"},
                                                 {"$HOME/in/*", "no shell"},
                                                 {"[/a/*, /b/*]", "one pattern"},
                                                 {"/" + std::string(1100, 'a'), "at most 1024 bytes"}};
  for (const auto& [pattern, words] : cases) EXPECT_THAT(mistakes(with_a_task("watch: " + pattern)), says(words));
}

TEST(StartKeys, OnlyADagThatWatchesHasTheFilesVariable) {
  const std::string tasks = "tasks: {a: {run: 'load \"$DAGWARD_FILE\"'}}";
  EXPECT_THAT(mistakes("watch: /in/*\n" + tasks), IsEmpty());
  EXPECT_THAT(mistakes(tasks), says("'watch'"));
}

}  // namespace
}  // namespace dagward::test
