#include "dagward/dagfile/comparison.hpp"

#include "dagward/dagfile/dagfile.hpp"
#include "dagward/dagfile/folder.hpp"
#include "support/sandbox.hpp"

namespace dagward::test {
namespace {

using Files = std::map<std::string, std::string>;

const std::string kPlain = "tasks: {t: {run: x}}";
const std::string kCollector = "tasks: {fetch: {run: y, cursor: {}}}";

/// Returns a line for each change. That of a loss starts with `LOSS`, or with `MEANT` if it is accepted.
std::vector<std::string> changes(const Files& before, const Files& after) {
  const Sandbox box;
  const auto version = [&](const os::Path& name, const Files& files) {
    for (const auto& [file, text] : files) box.write(name / file, text);
    dagfile::FolderVersion folder{box / name, dagfile::list_dag_files(box / name).files};
    folder.files = dagfile::check_files(folder.paths, "UTC");
    return folder;
  };
  const auto found = dagfile::compare_folders(version("old", before), version("new", after));
  std::vector<std::string> lines;
  for (const dagfile::DagChange& change : found.value()) {
    const char* mark = change.is_open_loss() ? "LOSS " : change.is_accepted ? "MEANT " : "";
    lines.push_back(
        fmt::format("{}{} {}: {} {}", mark, name_of(change.kind), change.dag, change.message, change.remedy));
  }
  return lines;
}

std::vector<std::string> edit(const std::string& before, const std::string& after) {
  return changes({{"d.yaml", before}}, {{"d.yaml", after}});
}

std::vector<std::string> edit_cursor_task(const std::string& before, const std::string& after) {
  const auto file = [](const std::string& keys) {
    return "params: {p: '[]'}\ntasks: {t: {run: x, cursor: {}, " + keys + "}}";
  };
  return edit(file(before), file(after));
}

auto line(const std::string& start, const std::string& words = "") {
  return AllOf(StartsWith(start), HasSubstr(words));
}

TEST(Comparing, ARevertOfARenameLosesNothing) {
  EXPECT_THAT(changes({{"b.yaml", "renamed_from: a\n" + kCollector}}, {{"a.yaml", kCollector}}),
              ElementsAre(line("renamed a", "takes back the history and cursors of b")));
}

TEST(Comparing, WhatKeepsIdsAndCursorsIsNoChange) {
  EXPECT_THAT(
      changes({{"a.yaml", kCollector}, {"w.yaml", "watch: in/*\n" + kPlain}, {"v.yaml", "watch: /srv/*\n" + kPlain}},
              {{"sub/b.yaml", "id: a\ntasks: {get: {run: z, cursor: {name: fetch}}}"},
               {"sub/w.yaml", "watch: ../in/*\n" + kPlain},
               {"v.yaml", "watch: /srv/*\n" + kPlain}}),
      IsEmpty());
  EXPECT_THAT(edit("tasks: {t: {run: x, shards: 2}}", "tasks: {u: {run: x, shards: 3}}"), IsEmpty());
}

TEST(Comparing, ChangesToWhenADagRunsAreListedAndAreNoLoss) {
  EXPECT_THAT(
      edit("schedule: '@daily'\nholidays: [2030-01-01]\n" + kPlain,
           "schedule: '@hourly'\nholidays: [2030-01-02]\ntimezone: Asia/Seoul\nafter: up\n" + kPlain),
      ElementsAre(line("schedule d", "from '@daily' to '@hourly'"), line("timezone d", "'UTC' to 'Asia/Seoul'"),
                  line("after d", "from none to 'up'"), line("holidays d", "gains 2030-01-02, and loses 2030-01-01")));
  EXPECT_THAT(edit("watch: in/*\n" + kPlain, "watch: out/*\n" + kPlain),
              ElementsAre(line("watch d", "from 'in/*' to 'out/*' Every file")));
}

TEST(Comparing, ARetirementIsALossIfItLeavesCursorsOrLooksLikeARename) {
  const std::string other = "tasks: {u: {run: z}}";
  EXPECT_THAT(changes({{"a.yaml", "schedule: '@daily'\n" + kPlain}}, {{"b.yaml", other}}),
              ElementsAre(line("retires a", "no longer runs on '@daily'"), line("appears b")));
  EXPECT_THAT(changes({{"a.yaml", kCollector}}, {{"_a.yaml", kCollector}}),
              ElementsAre(line("LOSS retires a", "cursors")));
  EXPECT_THAT(
      changes({{"a.yaml", kPlain}}, {{"b.yaml", other}, {"c.yaml", kPlain}}),
      ElementsAre(line("LOSS retires a", "c starts without its history"), line("appears b"), line("appears c")));
  EXPECT_THAT(edit(kPlain, "id: e\n" + other), Contains(line("LOSS retires d", "add 'renamed_from: d' to")));
  EXPECT_THAT(changes({{"a.yaml", "watch: /srv/*\n" + kPlain}}, {{"b.yaml", other}}),
              Contains(line("LOSS retires a", "files that have run")));
  EXPECT_THAT(changes({{"a.yaml", "tasks: {t: {run: x $DAGWARD_SINCE}}"}}, {{"b.yaml", other}}),
              Contains(line("LOSS retires a", "DAGWARD_SINCE")));
}

TEST(Comparing, RenamedFromCarriesAllOverOnceAndToOneDag) {
  const std::string heir = "renamed_from: a\n" + kCollector;
  EXPECT_THAT(changes({{"a.yaml", kCollector}}, {{"b.yaml", heir}, {"c.yaml", heir}}),
              ElementsAre(line("renamed b", "takes over"), line("LOSS renamed c", "go to b")));
  EXPECT_THAT(changes({{"a.yaml", kCollector}}, {{"b.yaml", "renamed_from: a\n" + kPlain}}),
              ElementsAre(line("renamed b"), line("LOSS cursor b", "fetch")));
  EXPECT_THAT(changes({{"a.yaml", kCollector}}, {{"a.yaml", kCollector}, {"b.yaml", heir}}),
              ElementsAre(line("broken b", "still has that id")));
  EXPECT_THAT(changes({{"b.yaml", heir}}, {{"a.yaml", kCollector}, {"b.yaml", heir}}), ElementsAre(line("appears a")));
  EXPECT_THAT(changes({{"b.yaml", heir}}, {{"c.yaml", heir}}),
              ElementsAre(line("LOSS retires b"), line("appears c", "names a, which the old folder does not have")));
  EXPECT_THAT(edit(kCollector, heir), ElementsAre(line("renamed d", "go back")));
}

TEST(Comparing, ADagThatStillNamesTheOldIdBreaks) {
  const Files users{{"f.yaml", "after: a\n" + kPlain}, {"g.yaml", "tasks: {c: {dag: a}}"}};
  Files before = users;
  Files after = users;
  before["a.yaml"] = kPlain;
  after["b.yaml"] = "renamed_from: a\n" + kPlain;
  EXPECT_THAT(changes(before, after),
              ElementsAre(line("renamed b"), line("broken f", "'after' names a, which is now b"),
                          line("broken g", "'dag' names a")));
}

TEST(Comparing, ACursorIsLostWithItsNameItsShardsOrItsItem) {
  EXPECT_THAT(edit(kCollector, "tasks: {get: {run: y, cursor: {}}}"),
              ElementsAre(line("LOSS cursor d", "give get 'cursor: {name: fetch}'")));
  EXPECT_THAT(edit(kCollector, "tasks: {get: {run: y, cursor: {}, shards: 2}}"),
              ElementsAre(line("LOSS cursor d"), line("LOSS shards d", "from none to 2")));
  EXPECT_THAT(edit(kCollector, "tasks: {fetch: {run: y, cursor: {order: time}}}"), ElementsAre(line("order d")));
  EXPECT_THAT(edit("tasks: {a: {run: x, shards: 2}, b: {run: x, each: a, cursor: {}}}",
                   "tasks: {a: {run: x, shards: 3}, b: {run: x, each: a, cursor: {}}}"),
              ElementsAre(line("LOSS shards d", "dagward cursor reset d b")));
  EXPECT_THAT(edit_cursor_task("matrix: {s: [a, b]}", "matrix: {s: [c, a]}"),
              ElementsAre(line("LOSS cursor d", "of t[b] ")));
  EXPECT_THAT(edit_cursor_task("retries: 1", "matrix: {s: [a]}"), ElementsAre(line("LOSS cursor d", "cursor of t ")));
  EXPECT_THAT(edit_cursor_task("matrix: {s: [{name: a, url: u}]}", "matrix: {r: [b, {name: a, url: v}]}"), IsEmpty());

  const std::string made = "'${{ params.p }}'";
  EXPECT_THAT(edit_cursor_task("matrix: {s: [a]}", "matrix: {s: " + made + "}"), IsEmpty());
  EXPECT_THAT(edit_cursor_task("matrix: {s: " + made + "}", "matrix: {s: " + made + ", r: [a]}"),
              ElementsAre(line("LOSS cursor d", "t[*]")));
  EXPECT_THAT(edit_cursor_task(fmt::format("matrix: {{s: {0}, r: {0}}}", made),
                               fmt::format("matrix: {{r: {0}, s: {0}}}", made)),
              ElementsAre(line("LOSS cursor d", "t[*,*]")));
}

TEST(Comparing, AnInvalidFileRetiresNothingAndItsMendingIsNoLoss) {
  EXPECT_THAT(edit("id: e\n" + kCollector, "tasks: ["), IsEmpty());
  EXPECT_THAT(edit("tasks: [", "id: e\n" + kCollector), ElementsAre(line("unknown e", "d.yaml is invalid")));
  EXPECT_THAT(changes({{"a.yaml", "x: 1"}}, {{"a.yaml", "x: 1"}, {".dagwardignore", "a.yaml"}}),
              ElementsAre(line("retires a")));
  EXPECT_THAT(changes({{"a.yaml", "tasks: ["}}, {{"b.yaml", kPlain}}), Contains(line("LOSS retires a")));
}

TEST(Comparing, OnlyANewLineAcceptsALoss) {
  const auto with_lines = [](const std::string& before, const std::string& after) {
    return changes({{"d.yaml", kCollector}, {".dagwardaccept", before}},
                   {{"d.yaml", kPlain}, {".dagwardaccept", after}});
  };
  EXPECT_THAT(with_lines("", "\uFEFF cursor  d fetch # The source is gone.\r\n"), ElementsAre(line("MEANT cursor d")));
  EXPECT_THAT(with_lines("", "cursor d other\nretires d"), ElementsAre(line("LOSS")));
  EXPECT_THAT(with_lines("cursor d fetch\n", "cursor d fetch\n"), ElementsAre(line("LOSS")));
  EXPECT_THAT(with_lines("cursor d fetch\n", "cursor d fetch\ncursor d fetch\n"), ElementsAre(line("MEANT")));
}

}  // namespace
}  // namespace dagward::test
