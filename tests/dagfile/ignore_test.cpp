#include "dagfile/ignore/ignore_patterns.hpp"
#include "dagward/dagfile/folder.hpp"
#include "dagward/model/text.hpp"
#include "support/process.hpp"
#include "support/sandbox.hpp"

namespace dagward::test {
namespace {

using Names = std::vector<std::string>;

class Ignoring : public ::testing::Test {
 protected:
  void add_dags(const Names& names) const {
    for (const std::string& name : names) box.write(name, "tasks: {t: {run: x}}");
  }

  [[nodiscard]] Names listed() const {
    Names names;
    for (const os::Path path : dagfile::list_dag_files(box.root()).files)
      names.push_back(path.lexically_relative(box.root()));
    return names;
  }

  Sandbox box;
};

TEST_F(Ignoring, ASubfoldersFileOverridesAndNothingComesBackFromAnIgnoredFolder) {
  add_dags({"a.yml", "b.yaml", "sub/a.yml", "sub/b.yaml", "sub/deep/b.yaml", "out/keep.yaml"});
  box.write(".dagwardignore", "*.yml\nout/\n!out/keep.yaml\n");
  box.write("sub/.dagwardignore", "!a.yml\n/b.yaml\n");
  EXPECT_THAT(listed(), ElementsAre("b.yaml", "sub/a.yml", "sub/deep/b.yaml"));
  EXPECT_THAT(dagfile::list_dag_files(box.root()).ignored, ElementsAre(box / "a.yml", box / "out", box / "sub/b.yaml"));
}

TEST_F(Ignoring, TheFileMayBeSavedAsWindowsSavesIt) {
  add_dags({"a.yaml", "b.yaml", "c.yaml"});
  std::string utf16 = "\xff\xfe";
  for (const char each : std::string_view("a.yaml\r\nb.yaml\r\n")) utf16 += {each, '\0'};
  for (const std::string& text : Names{"\uFEFFa.yaml  \r\nb.yaml\r\n", "# caf\xe9\na.yaml\nb.yaml", utf16}) {
    box.write(".dagwardignore", text);
    EXPECT_THAT(listed(), ElementsAre("c.yaml"));
  }
}

TEST_F(Ignoring, AFileThatCannotBeReadMakesItsFolderUnreadable) {
  add_dags({"a.yaml", "link/a.yaml", "folder/a.yaml", "large/a.yaml", "binary/sub/a.yaml"});
  std::filesystem::create_symlink("gone", box / "link/.dagwardignore");
  std::filesystem::create_directory(box / "folder/.dagwardignore");
  box.write("large/.dagwardignore", std::string(kMiB, '#'));
  box.write("binary/.dagwardignore", std::string("a\0b\0", 4));
  EXPECT_THAT(listed(), ElementsAre("a.yaml"));
  const auto unreadable = dagfile::list_dag_files(box.root()).unreadable;
  EXPECT_THAT(unreadable, SizeIs(4));
  EXPECT_THAT(unreadable.at(box / "large"), HasSubstr("large/.dagwardignore: it is over the limit of 256"));
}

// Matching by plain backtracking would not end.
TEST_F(Ignoring, ManyStarsAreNoTrouble) {
  std::string stars;
  std::string double_stars;
  for (int count = 0; count < 40; ++count) {
    stars += "*a";
    double_stars += "**/a/";
  }
  EXPECT_EQ(dagfile::IgnorePatterns(stars + "b").ignores(Names{std::string(250, 'a')}, false), std::nullopt);
  EXPECT_EQ(dagfile::IgnorePatterns(double_stars + "b").ignores(Names(250, "a"), false), std::nullopt);
  EXPECT_EQ(dagfile::IgnorePatterns(double_stars + "a").ignores(Names(250, "a"), false), true);
}

std::string random_pattern(std::mt19937& random) {
  const auto pick = [&](const Names& choices) { return choices[random() % choices.size()]; };
  // A `**` stands only between slashes, since git's versions differ on `a**/b`.
  static const Names parts{"a",
                           "b",
                           "ab",
                           "*",
                           "*",
                           "**",
                           "**",
                           "***",
                           "a*",
                           "*b",
                           "?",
                           "?b",
                           "[ab]",
                           "[!a]",
                           "[^/]*",
                           "[a-c]*",
                           "[]a]",
                           "[[:alpha:]]*",
                           "[",
                           "\\a",
                           "\\#b",
                           "#b",
                           "\\!a",
                           "a b",
                           "c\\ ",
                           "\\[a]",
                           "a.yaml",
                           "*.yaml",
                           "[[:upper:]].yaml",
                           "?.y*l",
                           "a\\",
                           "",
                           "*a**b*"};
  std::string pattern = pick({"", "", "", "!", "/", "!/", " "}) + pick(parts);
  while (random() % 5 < 2) pattern += "/" + pick(parts);
  return pattern + pick({"", "", "", "/", " ", "/  ", "\r"});
}

TEST_F(Ignoring, RandomPatternsMeanWhatTheyMeanToGit) {
  std::mt19937 random(static_cast<unsigned>(setting("SEED", 16)));
  Names all;
  for (std::int64_t trial = 0; trial < setting("TRIALS", 150); ++trial) {
    for (const char* folder : {"", "a/", "a/b/", "a/b/a/", "ab/", "b/a/", "#b/", "!a/", "a b/", "c /", "[a]/"}) {
      for (const char* name : {"a.yaml", "B.yaml"}) all.push_back(fmt::format("t{}/{}{}", trial, folder, name));
    }
    for (const char* folder : {"", "a/"}) {
      std::string text;
      for (auto lines = 1 + (random() % 4); lines > 0; --lines) text += random_pattern(random) + "\n";
      for (const char* name : {".gitignore", ".dagwardignore"})
        box.write(fmt::format("t{}/{}{}", trial, folder, name), text);
    }
  }
  add_dags(all);
  box.write("paths", fmt::to_string(fmt::join(all, "\n")) + "\n");
  const Exited git =
      run_program({"/bin/bash", "-c", R"(cd "$0" && git init -q && git check-ignore --stdin < paths)", box.root()},
                  {{"PATH", "/usr/bin:/bin"}, {"GIT_CONFIG_NOSYSTEM", "1"}});
  ASSERT_EQ(git.status, 0) << git;
  const auto lines = split(git.out, '\n');
  const std::set<std::string_view> ignored_by_git(lines.begin(), lines.end());
  ASSERT_GT(ignored_by_git.size(), all.size() / 10);
  const Names kept = listed();
  for (const std::string& path : all) {
    const os::Path trial = *os::Path(path).begin();
    ASSERT_NE(std::ranges::binary_search(kept, path), ignored_by_git.contains(path))
        << path << "\n"
        << box.read(trial / ".gitignore") << "and in a/\n"
        << box.read(trial / "a/.gitignore");
  }
}

TEST_F(Ignoring, OtherToolsFilesArePassedOver) {
  const std::map<std::string, std::string> files{
      {"docker-compose.prod.yml", "services:\n  tasks:\n    extends: {service: base}\nsecrets: {}\n"},
      {"environment.yml", "name: etl\ndependencies: [python]\n"},
      {"mkdocs.yml", "site_name: x\nwatch: [docs]\nemoji: !!python/name:material.emoji\n"},
      {"pnpm-lock.yaml", "lockfileVersion: '9.0'\n"},
      {"Taskfile.yml", "version: '3'\ntasks:\n  build: {cmds: [make]}\n"},
      {"dbt/dbt_project.yml", "name: shop\nprofile: shop\n"},
      {"dbt/packages.yml", ""},
      {"dbt/profiles.yml", "shop:\n  target: dev\n"},
      {"dbt/models/schema.yml", "\uFEFFversion: 2\r\nmodels:\r\n  - name: tasks\r\n    tags: {{ var('x') }}\r\n"},
      {"dbt/models/metrics.yml", "semantic_models: []\n"},
      {"dbt/models/later.yml", "# version: 2\n"},
      {"dbt/ci/settings.yml", "threads: 4\n"},
      {"chart/Chart.yaml", "apiVersion: v2\nname: x\n"},
      {"chart/values.yaml", "env: {}\n"},
      {"chart/templates/all.yaml", "{{- include \"common.all\" . }}\n"},
      {"stack/compose.yaml", "services: {}\n"},
      {"stack/grafana/board.yml", "providers: []\n"}};
  for (const auto& [name, text] : files) box.write(name, text);
  EXPECT_THAT(listed(), IsEmpty());
  const auto tools = dagfile::list_dag_files(box.root()).other_tools;
  EXPECT_EQ(tools.size(), files.size());
  EXPECT_EQ(tools.at(box / "dbt/models/schema.yml"), "dbt");
}

TEST_F(Ignoring, ADagAmongOtherToolsFilesStaysOneWhateverItsMistake) {
  box.write("docker-compose.yml", "services: {}");
  box.write("dbt/dbt_project.yml", "name: shop");
  const Names dags{"beside.yaml", "dbt/models/nightly.yml", "dbt/nightly.yaml", "environment.yml"};
  for (const char* text :
       {"tasks: {t: {run: x}}", R"({"tasks": {"t": {"run": "x"}}})", "extends: _base.yaml", "extend: _base.yaml",
        "description: \"\nversion: 2\"\n'tasks': {t: {run: x}}", "version: 2\ntasks:\n  t: [", "taks:\n  t: {run: x}",
        "tasks\n  t:\n    run: x", "name: x\n  tasks:\n    t: {run: x}", "jobs:\n  t: {run: x}", "owner: me", "",
        "<<<<<<< HEAD\ntasks: {}\n=======\n", "# tasks:\n#   t: {run: x}\n", "broken: [", "{{{{"}) {
    for (const std::string& name : dags) box.write(name, text);
    EXPECT_EQ(listed(), dags) << text;
  }
}

TEST_F(Ignoring, AnUnknownFileOutsideAnyProjectIsTakenForADag) {
  box.write("settings.yml", "version: 2\n");
  EXPECT_THAT(listed(), ElementsAre("settings.yml"));
}

}  // namespace
}  // namespace dagward::test
