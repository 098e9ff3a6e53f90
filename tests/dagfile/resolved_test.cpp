#include "dagfile/checker.hpp"
#include "dagfile/checking.hpp"
#include "dagward/model/definition/instances.hpp"

namespace dagward::test {
namespace {

/// Makes the files of one DAG, with values that are awkward for YAML, in each of its styles.
class RandomFiles {
 public:
  explicit RandomFiles(std::uint64_t seed) : random_(seed) {}

  std::string file(const std::string& extends) {
    const bool is_first = extends.empty();
    std::string yaml = extends + "description: " + text() + "\n";
    yaml += maybe("tags: [x, " + one_of({"-", "a:b", "'c, d'", "-1"}) + "]\n");
    yaml += maybe("secrets: " + one_of({"S", "[S, T]", "{S: U}", "null", "[]"}) + "\n");
    yaml += maybe("params:\n  p: " + one_of({text(), "{description: d}", "{default: null}"}) + "\n");
    yaml +=
        "env:\n  " + one_of({"A", "B", "no", "'null'", "? " + std::string(1100, 'N') + "\n  "}) + ": " + text() + "\n";
    yaml += "tasks:\n  a:\n    priority: " + one_of({"1", "'-2'"}) + "\n";
    if (is_first || pick(2) == 0)
      yaml += "    run:" + one_of({" echo " + one_of({"a", "b"}), "\n     - x\n     - " + text()}) + "\n";
    yaml += maybe("    image: " + one_of({"false", "'false'", "x"}) + "\n");
    yaml += maybe("    approval: " + one_of({"'yes'", "Go?"}) + "\n");
    yaml += maybe("    cursor: " + one_of({"true", "false", "{}", "{initial: 010}", "null"}) + "\n");
    yaml += maybe("    matrix: {m: " + one_of({"'a, b'", "[{k: v}, {k: w}]", "[1, ~]"}) + "}\n");
    return yaml + maybe("  " + one_of({"b", "수집", "null"}) + ": {run: y, needs: a, expect: {n: }}\n");
  }

 private:
  std::size_t pick(std::size_t count) { return random_() % count; }
  std::string one_of(const std::vector<std::string>& choices) { return choices[pick(choices.size())]; }
  std::string maybe(const std::string& lines) { return pick(2) == 0 ? lines : ""; }

  std::string text() {
    std::string raw;
    for (std::size_t left = pick(6); left > 0; --left) {
      raw +=
          one_of({"a",    "é", " ",   "\n", "\t", ":", "#", "-",     "'",        "\"",   "\\",     ",",      "?",
                  "null", "~", "---", "|",  "[",  "*", "%", "$HOME", "$PARAM_X", "\x1b", "\u2028", "\u0085", "\x7f"});
    }
    std::string indented;
    for (const char each : raw) indented += each == '\n' ? "\n        " : std::string(1, each);
    return one_of({indented, "'" + indented + "'", json_quoted(raw), json_quoted(raw + "\r"),
                   one_of({"|", "|-", "|+", ">"}) + "\n        " + indented});
  }

  std::mt19937_64 random_;
};

TEST(Resolved, SavedAsAFileItGivesTheSameDag) {
  const std::int64_t seeds = setting("RESOLVED_SEEDS", 2000);
  std::int64_t valid_dags = 0;
  for (std::int64_t seed = 0; seed < seeds; ++seed) {
    RandomFiles random(static_cast<std::uint64_t>(seed));
    const Variables bases{{"/_a.yaml", random.file("")}, {"/_b.yaml", random.file("extends: _a.yaml\n")}};
    dagfile::Checker checker("UTC", [&](const std::string& path) { return bases.at(path); });
    const DagPtr dag = checker.check("/d.yaml", random.file("extends: _b.yaml\n")).dag;
    if (!dag) continue;
    ++valid_dags;
    const dagfile::Checked saved = dagfile::check_text("/d.yaml", dag->resolved, "UTC");
    ASSERT_TRUE(saved.dag) << "seed " << seed << ":\n" << dag->resolved << dagfile::render(saved.diagnostics);
    Dag expected = *dag;
    expected.source = std::exchange(expected.resolved, "");
    ASSERT_TRUE(*saved.dag == expected) << "seed " << seed << ":\n" << dag->resolved;
  }
  EXPECT_GT(valid_dags, seeds / 20);
}

TEST(Resolved, ItKeepsScriptsReadableAndLeavesOutWhatIsMergedIn) {
  dagfile::Checker checker("UTC", [](const std::string&) {
    return "x-a: 1\nschedule: '@daily'\ntasks:\n  a:\n    run: |\n      one\n\n        two\n";
  });
  EXPECT_EQ(checker.check("d.yaml", "extends: _base.yaml\ntags: [x]").dag->resolved,
            "schedule: '@daily'\ntasks:\n  a:\n    run: |\n      one\n\n        two\ntags:\n  - x\n");
  EXPECT_EQ(valid("tasks: {a: {run: x}}").resolved, "");
}

}  // namespace
}  // namespace dagward::test
