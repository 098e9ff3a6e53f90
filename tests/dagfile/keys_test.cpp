#include "dagfile/checking.hpp"

namespace dagward::test {
namespace {

TEST(DagFile, HasTheDocumentedDefaults) {
  const Dag dag = valid("tasks: {a: {run: x}}");
  EXPECT_EQ(dag.id, "d");
  EXPECT_EQ(dag.catchup, Catchup::Latest);
  EXPECT_EQ(dag.max_active_runs, 1);
  EXPECT_EQ(dag.timeout, 24h);
  const Task& task = dag.tasks[0];
  EXPECT_EQ(std::tuple(task.timeout, task.kill_grace, task.retries, task.retry_delay, task.max_retry_delay),
            std::tuple(1h, 10s, 0, 30s, 1h));
}

TEST(DagFile, TheRunTimeoutCoversTheLongestPath) {
  EXPECT_EQ(valid("tasks: {a: {run: x, timeout: 20h}, b: {run: x, timeout: 20h, needs: a}, c: {run: x, timeout: 30h}}")
                .timeout,
            40h);
}

TEST(DagFile, DefaultsApplyUnlessATaskSaysOtherwise) {
  const Dag dag = valid("defaults: {retries: 2}\ntasks: {a: {run: x}, b: {run: [y, z], retries: 0, needs: a}}");
  EXPECT_EQ(dag.tasks[0].retries, 2);
  EXPECT_EQ(dag.tasks[1].retries, 0);
  EXPECT_THAT(dag.tasks[1].argv, ElementsAre("y", "z"));
  EXPECT_THAT(dag.tasks[1].needs, ElementsAre(0));
}

TEST(DagFile, SkipsAndLeftoversAreStrictUnlessATaskOrItsDefaultsSayOtherwise) {
  const Task strict = valid("tasks: {a: {run: x}}").tasks[0];
  EXPECT_EQ(std::pair(strict.allow_skip, strict.kills_leftovers), std::pair(false, false));
  const Dag dag = valid(
      "defaults: {allow_skip: true, leftovers: kill}\n"
      "tasks: {a: {run: x}, b: {run: x, allow_skip: false, leftovers: wait}}");
  EXPECT_EQ(std::pair(dag.tasks[0].allow_skip, dag.tasks[0].kills_leftovers), std::pair(true, true));
  EXPECT_EQ(std::pair(dag.tasks[1].allow_skip, dag.tasks[1].kills_leftovers), std::pair(false, false));
  EXPECT_THAT(mistakes("tasks: {a: {run: x, leftovers: keep}}"), says("must be wait or kill"));
}

TEST(DagFile, AllMistakesComeAtOnceWithTheNearestName) {
  EXPECT_THAT(mistakes("shedule: '@daily'\ntimezone: Asia/Seol\ntasks:\n  fetch:\n    run: x\n    timeout: 30\n  "
                       "load:\n    run: y\n    needs: fech\n    when: sucess\n"),
              ElementsAre(AllOf(StartsWith("d.yaml:1:1:"), HasSubstr("'schedule'")),
                          AllOf(StartsWith("d.yaml:2:11:"), HasSubstr("'Asia/Seoul'")),
                          AllOf(StartsWith("d.yaml:6:14:"), HasSubstr("30s")),
                          AllOf(StartsWith("d.yaml:9:12:"), HasSubstr("'fetch'")),
                          AllOf(StartsWith("d.yaml:10:11:"), HasSubstr("success"))));
}

TEST(DagFile, TheCaretStandsUnderThePlaceAfterWideLetters) {
  const auto checked = dagfile::check_text("d.yaml", "tasks: {수집: {run: x, retries: many}}\n", "UTC");
  EXPECT_EQ(checked.diagnostics.at(0).column, 31);
  EXPECT_THAT(dagfile::render(checked.diagnostics), HasSubstr("| tasks: {수집: {run: x, retries: many}}\n"));
  EXPECT_THAT(dagfile::render(checked.diagnostics), HasSubstr("| " + std::string(32, ' ') + "^"));
}

TEST(DagFile, ACycleIsPrintedAsItsPath) {
  EXPECT_THAT(
      mistakes("tasks: {a: {run: x, needs: c}, b: {run: x, needs: a}, c: {run: x, needs: b}, d: {run: x, needs: c}}"),
      ElementsAre(HasSubstr("a -> c -> b -> a")));
}

TEST(DagFile, KeysFromOtherSchedulersAreTranslated) {
  EXPECT_THAT(mistakes("tasks: {a: {run: x}, b: {run: x, depends_on: a}}"), ElementsAre(HasSubstr("'needs'")));
  EXPECT_THAT(mistakes("retries: 2\ntasks: {a: {run: x}}"), ElementsAre(HasSubstr("'defaults'")));
}

TEST(DagFile, NoValueIsPastedIntoShellCode) {
  EXPECT_THAT(mistakes("tasks: {a: {run: 'echo ${{ params.x }}'}}"), ElementsAre(HasSubstr("'env'")));
}

TEST(DagFile, WhatCouldNeverWorkIsRefused) {
  for (const char* yaml : {"",
                           "# only a comment\n",
                           "tasks: {}",
                           "tasks: {a: {}}",
                           "tasks: {a: {run: ''}}",
                           "tasks: {a: {run: []}}",
                           "tasks: {a: {run: x, timeout: 0s}}",
                           "tasks: {a: {run: x, when: failure}}",
                           "max_active_runs: 0\ntasks: {a: {run: x}}",
                           "tasks: {a: {run: x, needs: a}}",
                           "tasks: {a: {run: x, cursor: {name: c}}, b: {run: x, cursor: {name: c}}}",
                           "tasks: {a: {run: x, cursor: {order: number, initial: x}}}",
                           "tasks: {a: {run: x, fatal_exit_codes: 3, skip_exit_codes: 3}}",
                           "env: {DAGWARD_RUN: 1}\ntasks: {a: {run: x}}",
                           "- a\n- b\n",
                           "tasks: {a: {run: x, fail_if_log_matches: '(?<=a)b'}}",
                           "tasks: {a: {run: x, expect: {rows: {min: 2, max: 1}}}}",
                           "tasks: {a: {run: x, expect: {rows: {max_drop: 0.5}}}}",
                           "tasks: {a: {run: x, expect: {rows: {min: few}}}}",
                           "alerts: {channels: }\ntasks: {a: {run: x}}"}) {
    EXPECT_THAT(mistakes(yaml), SizeIs(1)) << yaml;
  }
}

TEST(DagFile, APeriodInDaysIsRefusedWhereItIsNotTheZonesDay) {
  const auto in_zone = [](const std::string& zone, const std::string& rule) {
    return mistakes(fmt::format("timezone: {}\nschedule: {}\ntasks: {{a: {{run: x}}}}", zone, rule));
  };
  EXPECT_THAT(in_zone("Europe/London", "every 1d"), one_mistake("2:11", "'@daily' for midnight there, or 'every 24h'"));
  EXPECT_THAT(in_zone("Asia/Seoul", "['@hourly', every 7d]"), one_mistake("2:23", "'@weekly'"));
  EXPECT_THAT(in_zone("Europe/London", "[every 24h, every 1d1h, every 15m]"), IsEmpty());
  EXPECT_THAT(in_zone("Etc/UTC", "every 1d"), IsEmpty());
  const std::string_view with_no_zone = "schedule: every 1d\ntasks: {a: {run: x}}";
  EXPECT_THAT(dagfile::check_text("d.yaml", with_no_zone, "Australia/Sydney").diagnostics, SizeIs(1));
  EXPECT_THAT(dagfile::check_text("d.yaml", with_no_zone, "Asia/Seoul").diagnostics, IsEmpty());
}

TEST(DagFile, TakesAHundredThousandTasksAndNotOneMore) {
  std::string yaml = "tasks:\n  t0: {run: x}\n";
  for (int i = 1; i < 100'000; ++i) yaml += fmt::format("  t{}: {{run: x, needs: t{}}}\n", i, i - 1);
  EXPECT_THAT(valid(yaml).tasks, SizeIs(100'000));
  EXPECT_THAT(mistakes(yaml + "  more: {run: x}\n"), ElementsAre(HasSubstr("100,000")));
}

TEST(DagFile, WordsFromAirflowAndDockerLeadToOurs) {
  EXPECT_THAT(mistakes("catchup: False\ntasks: {a: {run: x}}"), says("did you mean 'latest'"));
  EXPECT_THAT(mistakes("tasks: {a: {run: x}, b: {run: x, needs: a, when: all_done}}"), says("did you mean 'always'"));
  EXPECT_THAT(mistakes("tasks: {a: {image: x, ports: '80:80'}}"), says("did you mean 'container_args'"));
}

}  // namespace
}  // namespace dagward::test
