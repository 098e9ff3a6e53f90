#include "dagfile/checker.hpp"
#include "dagfile/checking.hpp"

namespace dagward::test {
namespace {

class Extends : public testing::Test {
 protected:
  /// Checks the files as part of the DAG folder `dags`.
  [[nodiscard]] std::vector<dagfile::Checked> check_all(const std::vector<std::string>& names) const {
    std::vector<std::string> paths;
    paths.reserve(names.size());
    for (const std::string& name : names) paths.push_back(box / "dags" / name);
    return dagfile::check_files(paths, "UTC", {box / "dags"});
  }

  [[nodiscard]] std::vector<std::string> headlines_of(const std::vector<std::string>& names) const {
    std::vector<std::string> headlines;
    for (const auto& each : dagfile::distinct_diagnostics(check_all(names)))
      headlines.push_back(each.headline().substr((box / "dags/").native().size()));
    return headlines;
  }

  void put(const std::string& name, std::string_view yaml) const { box.write("dags/" + name, yaml); }

  [[nodiscard]] Dag dag_of(const std::string& name, std::string_view yaml) const {
    put(name, yaml);
    const dagfile::Checked checked = check_all({name}).front();
    if (!checked.dag) throw std::runtime_error(dagfile::render(checked.diagnostics));
    return *checked.dag;
  }

  [[nodiscard]] Dag merged(std::string_view base, const std::string& own) const {
    put("_base.yaml", base);
    return dag_of("d.yaml", "extends: _base.yaml\n" + own);
  }

  [[nodiscard]] std::vector<std::string> refusals(std::string_view base, const std::string& own,
                                                  const std::string& extends = "_base.yaml") const {
    put("_base.yaml", base);
    put("d.yaml", "extends: " + extends + "\n" + own);
    return headlines_of({"d.yaml"});
  }

  static auto only(const std::string& place, const std::string& words) {
    return ElementsAre(AllOf(StartsWith(place + ":"), HasSubstr(words)));
  }

  static constexpr const char* kOneTask = "tasks: {a: {run: x}}\n";
  Sandbox box;
};

TEST_F(Extends, MapsMergeAndAnythingElseIsReplaced) {
  const Dag dag = merged(R"(
tags: [x, y]
env: {A: base, B: base}
tasks:
  b: {run: first, retries: 2, expect: {rows: {min: 1}}}
  a: {run: [second, word], needs: b})",
                         R"(
tags: [z]
env: {B: own, C: own}
tasks:
  new: {run: third}
  a: {run: [other]}
  b: {expect: {rows: {max: 5}}})");
  EXPECT_EQ(dag.id, "d");
  EXPECT_THAT(dag.tags, ElementsAre("z"));
  EXPECT_EQ(dag.env, (Variables{{"A", "base"}, {"B", "own"}, {"C", "own"}}));
  EXPECT_EQ(dag.tasks, valid(R"(tasks:
  b: {run: first, retries: 2, expect: {rows: {min: 1, max: 5}}}
  a: {run: [other], needs: b}
  new: {run: third})")
                           .tasks);
}

TEST_F(Extends, NullRemovesAKeyAtAnyDepth) {
  const Dag dag = merged("schedule: '@daily'\nenv: {A: 1, B: 2}\ntasks: {a: {run: x, timeout: 5m}, b: {run: y}}",
                         "schedule: null\nowner: null\nenv: {A: ~, C: null, D: 'null'}\ntasks: {a: {timeout: null}, b: "
                         "null, c: {run: z, retries: null}}");
  EXPECT_THAT(dag.schedules, IsEmpty());
  EXPECT_EQ(dag.owner, "");
  EXPECT_EQ(dag.env, (Variables{{"B", "2"}, {"D", "null"}}));
  EXPECT_EQ(dag.tasks, valid("tasks: {a: {run: x}, c: {run: z}}").tasks);
}

TEST_F(Extends, NullInABaseThatExtendsNothingKeepsItsMeaningUnlessItRemovesSomething) {
  put("_more.yaml", "params: {day: null, size: null}\nenv: {B: null}");
  put("_base.yaml", "params: {day: null}\nenv: {A: null, B: 1}");
  const Dag dag = dag_of("d.yaml", std::string("extends: [_base.yaml, _more.yaml]\nparams: {who: }\n") + kOneTask);
  EXPECT_THAT(dag.params, ElementsAre(Param{"day"}, Param{"size"}, Param{"who"}));
  EXPECT_EQ(dag.env, (Variables{{"A", "null"}}));
}

TEST_F(Extends, WhatMayNotBeMeantAsARemovalIsRefused) {
  const char* base = "schedule: '@daily'\ntasks: {a: {run: x}, verify: {run: y}}";
  EXPECT_THAT(refusals(base, "tasks:\n  verify:\n    # retries: 2\n"), only("d.yaml:3:3", "write null to remove it"));
  EXPECT_THAT(refusals(base, "shedule: null"), only("d.yaml:2:1", "did you mean 'schedule'?"));
}

TEST_F(Extends, AShortFormMergesAsTheMapThatItStandsFor) {
  const Dag dag = merged(R"(
secrets: [TOKEN, DB, OLD, DB]
params: {size: {default: s, choices: [s, m]}, day: today}
tasks: {a: {run: x, cursor: {order: time}, secrets: {A: B}}})",
                         R"(
secrets: {DB: PROD_DB, OLD: null}
params: {size: m, day: {description: when}}
tasks: {a: {cursor: true, secrets: [C]}})");
  EXPECT_EQ(secrets_of(dag, dag.tasks[0]), (Variables{{"C", "C"}, {"DB", "PROD_DB"}, {"TOKEN", "TOKEN"}}));
  EXPECT_THAT(dag.params, ElementsAre(Param{"size", "m", "", {"s", "m"}}, Param{"day", "today", "when"}));
  EXPECT_EQ(name_of(dag.tasks[0].extras->cursor->order.value()), "time");
}

TEST_F(Extends, ABaseThatTwoBasesShareIsAppliedOnceBelowBoth) {
  put("_common.yaml", std::string("owner: common\nname: common\n") + kOneTask);
  put("_bases/left.yaml", "extends: ../_common.yaml\nowner: left\nrunbook: left");
  put("_right.yaml", "extends: ./_common.yaml\nrunbook: right");
  const Dag dag = dag_of("team/d.yaml", "extends: [../_bases/left.yaml, ../_right.yaml]");
  EXPECT_THAT((std::vector{dag.name, dag.owner, dag.runbook}), ElementsAre("common", "left", "right"));
}

TEST_F(Extends, AnchorsAreExpandedInTheirOwnFileAndAnAliasIsChangedAlone) {
  const Dag dag = merged("x-t: &t {run: x, retries: 1}\ntasks: {a: *t, b: *t}",
                         "x-t: &t {retries: null, priority: 3}\ntasks: {b: {<<: *t}}");
  EXPECT_EQ(dag.tasks, valid("tasks: {a: {run: x, retries: 1}, b: {run: x, priority: 3}}").tasks);
}

TEST_F(Extends, PathsInABaseBeginAtTheDagFilesFolder) {
  put("_base.yaml", std::string("schedule: '@daily'\nholidays: days.txt\n") + kOneTask);
  put("days.txt", "2026-01-01");
  put("team/days.txt", "2026-05-05");
  EXPECT_THAT(dag_of("team/d.yaml", "extends: ../_base.yaml").holidays, ElementsAre("2026-05-05"));
}

TEST_F(Extends, ALinkedFolderReachesTheBasesOfTheDagFolder) {
  put("_base.yaml", kOneTask);
  std::filesystem::create_directories(box / "far/team");
  std::filesystem::create_directory_symlink(box / "far/team", box / "dags/team");
  EXPECT_THAT(dag_of("team/d.yaml", "extends: ../_base.yaml").tasks, SizeIs(1));
}

TEST_F(Extends, ABaseThatCannotBeUsedIsRefusedWhereItIsNamed) {
  box.write("dags-old/_far.yaml", kOneTask);
  for (const auto& [extends, words] : Variables{{"_none.yaml", "dags/_none.yaml: No such file"},
                                                {"../dags-old/_far.yaml", "is outside the DAG folder"},
                                                {box / "dags/_base.yaml", "a path from this file's folder"},
                                                {"_base", "ends in .yaml"},
                                                {"_a.yaml, _base.yaml", "as a list"},
                                                {"[]", "name a file"},
                                                {"{a: b}", "be text"},
                                                {"d.yaml", "cycle: d.yaml -> d.yaml"}}) {
    EXPECT_THAT(refusals(kOneTask, "", extends), only("d.yaml:1:10", words));
  }
  put("_other.yaml", "extends: _base.yaml");
  EXPECT_THAT(refusals("extends: _other.yaml", ""),
              only("_other.yaml:1:10", "_base.yaml -> _other.yaml -> _base.yaml"));
  EXPECT_THAT(refusals("# nothing\n", kOneTask), only("_base.yaml", "the base is empty"));
  EXPECT_THAT(refusals("- a", kOneTask), only("_base.yaml:1:1", "must be a map"));
  put("d.yaml", "extends: ../dags-old/_far.yaml");
  EXPECT_TRUE(dagfile::check_file(box / "dags/d.yaml", "UTC").dag) << "with no DAG folder, a base may be anywhere";
}

TEST_F(Extends, BasesAreLimitedInNumberAndSizeHoweverOftenTheyAreReached) {
  for (int level = 1; level <= 32; ++level)
    put(fmt::format("_{}.yaml", level), fmt::format("extends: [_{0}.yaml, _{0}.yaml, _{0}.yaml]", level - 1));
  put("_0.yaml", kOneTask);
  EXPECT_THAT(refusals("", "", "_31.yaml"), IsEmpty());
  EXPECT_THAT(refusals("", "", "_32.yaml"), only("_1.yaml:1:11", "at most 32 bases"));

  const auto aliases = [](const std::string& name, int count) {
    return fmt::format("[{}]\n", fmt::join(std::vector(static_cast<std::size_t>(count), name), ","));
  };
  const std::string million = "x-a: &a " + aliases("x", 1000) + "x-b: " + aliases("*a", 1001);
  EXPECT_THAT(refusals(million, million + kOneTask), only("d.yaml:1:10", "2 million nodes"));
  const std::string long_text = "x-a: &a " + std::string(kMiB, 'x') + "\ntags: " + aliases("*a", 17);
  EXPECT_THAT(refusals(long_text, kOneTask), only("d.yaml:1:1", "with its bases merged in"));
}

TEST_F(Extends, AMistakeIsPlacedInTheFileThatHasIt) {
  const char* own = "name: a line that is long enough to have each of these offsets\ntasks: {a: {retries: 1}}";
  for (const auto& [base, place] : Variables{{"tasks: {a: {run: x, timeout: 5}}", "1:30"},
                                             {"tasks: {a: {run: x, neds: b}}", "1:21"},
                                             {"tasks: {a: {run: x, needs: a}}", "1:28"},
                                             {"tasks: {a: {run: [x, '${{ params.p }}']}}", "1:22"},
                                             {"tasks: {b: {run: x}, a: {run: [x, '${{ tasks.b.n }}']}}", "1:35"},
                                             {"tasks:\n  a:\n    run: |\n      x\n      echo $PARAM_P\n", "5:12"},
                                             {"tasks:\n  a:\n    run: echo 'a # b'\n", "3:18"},
                                             {"tasks:\n  a:\n    run: echo {{ ds }}\n", "3:15"},
                                             {"env: {A: $HOME/x}\ntasks: {a: {run: x}}", "1:10"},
                                             {"name: a\nname: b\ntasks: {a: {run: x}}", "2:1"}}) {
    EXPECT_THAT(refusals(base, own), ElementsAre(StartsWith("_base.yaml:" + place + ":"))) << base;
  }
  EXPECT_THAT(refusals("tasks: {a: {run: x, timeout: 5}}", "tasks: {a: {retries: x}}"),
              ElementsAre(StartsWith("d.yaml:2:22:"), StartsWith("_base.yaml:1:30:")));
}

TEST_F(Extends, AMistakeInABaseIsShownOnceWithTheDagsThatItBreaks) {
  put("_base.yaml", "tasks:\n  a:\n    run: echo $PARAM_DAY");
  put("a.yaml", "extends: _base.yaml");
  put("team/b.yaml", "extends: ../_base.yaml");
  put("c.yaml", "extends: _base.yaml\nparams: {day: today}");
  for (const auto& names : std::vector<std::vector<std::string>>{
           {"a.yaml", "team/b.yaml", "c.yaml"}, {"_base.yaml"}, {"_base.yaml", "a.yaml"}}) {
    const auto distinct = dagfile::distinct_diagnostics(check_all(names));
    EXPECT_THAT(distinct, SizeIs(1));
    EXPECT_THAT(dagfile::render(distinct),
                EndsWith("    3 |     run: echo $PARAM_DAY\n      |               ^\n      this breaks a, b"));
  }
  EXPECT_TRUE(check_all({"a.yaml", "c.yaml"}).back().dag);
}

TEST_F(Extends, AnIdIsNeverInheritedAndSurvivesABrokenBase) {
  for (const std::string key : {"id", "renamed_from"}) {
    EXPECT_THAT(refusals(key + ": old", kOneTask), only("_base.yaml:1:1", "belongs to one DAG"));
    EXPECT_THAT(refusals(key + ": old", key + ": null\n" + kOneTask), IsEmpty());
  }
  EXPECT_EQ(merged("id: old", std::string("id: own\n") + kOneTask).id, "own");
  put("_base.yaml", "tasks: [");
  EXPECT_EQ(check_all({"d.yaml"}).front().id, "own");
}

TEST_F(Extends, AFileThatIsNotYamlKeepsItsId) {
  for (const std::string line : {"id: own", "id : 'own'  # as before\r", "\"id\": own"}) {
    put("moved.yaml", "idle: 1\n" + line + "\ntasks:\n  id: inner\n  a: [\n");
    const auto file = check_all({"moved.yaml"}).front();
    EXPECT_FALSE(file.dag);
    EXPECT_EQ(file.id, "own") << line;
  }
  put("moved.yaml", "id: [\n");
  EXPECT_EQ(check_all({"moved.yaml"}).front().id, "moved");
}

TEST_F(Extends, AHiddenFileIsCheckedThroughItsUsersOrElseAsFarAsItGoes) {
  put("_base.yaml", "tasks: {a: {retries: 1}}");
  EXPECT_THAT(headlines_of({"_base.yaml"}), only("_base.yaml:1:9", "has no 'run'"));
  put("d.yaml", std::string("extends: _base.yaml\n") + kOneTask);
  EXPECT_THAT(headlines_of({"_base.yaml"}), IsEmpty());
  const dagfile::Checked in_no_folder = dagfile::check_files({box / "dags/_base.yaml"}, "UTC").front();
  EXPECT_TRUE(in_no_folder.is_base && in_no_folder.diagnostics.empty());
  put("_keys.yaml", "due: 3h\ndefaults: {retries: x}");
  EXPECT_THAT(headlines_of({"_keys.yaml"}), only("_keys.yaml:2:21", "whole number"));
}

TEST(Bases, EachIsReadOnceForAllItsUsers) {
  int readings = 0;
  dagfile::Checker checker("UTC", [&](const std::string&) {
    ++readings;
    return "tasks: {a: {run: x}}";
  });
  for (const char* path : {"/dags/a.yaml", "/dags/b.yaml"}) EXPECT_TRUE(checker.check(path, "extends: _base.yaml").dag);
  EXPECT_EQ(readings, 1);
}

}  // namespace
}  // namespace dagward::test
