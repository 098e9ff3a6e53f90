// The parts of an attempt that need no process.

#include "support/sandbox.hpp"
#include "worker/files/run_dir.hpp"
#include "worker/runtime/leftover_report.hpp"
#include "worker/shell/shell_text.hpp"

namespace dagward::test {
namespace {

using ::testing::ThrowsMessage;
using worker::RunDir;
using worker::with_strict_substitutions;

TEST(RunDir, IsMadeWithTheFolderAboveItUnlessEarlierTasksLeftFiles) {
  const Sandbox box;
  worker::Job job{.key = {7, 0, 1}, .run_dir = box / "runs/7-a", .if_no_run_dir = IfNoRunDir::Fail};
  EXPECT_THAT([&] { return RunDir(job, false); }, ThrowsMessage<std::runtime_error>(HasSubstr("'dagward retry 7'")));
  EXPECT_FALSE(box.has("runs/7-a"));
  job.if_no_run_dir = IfNoRunDir::Make;
  const RunDir folder(job, false);
  EXPECT_TRUE(folder.is_empty());
  box.write("runs/7-a/.hidden", "");
  EXPECT_FALSE(folder.is_empty());
}

TEST(RunDir, TellsACleanUpThatRemovesFromOneThatAdds) {
  const Sandbox box;
  box.write("runs/7-a/in/rows", "");
  const RunDir folder({.run_dir = box / "runs/7-a", .is_cleanup = true}, false);
  box.write("runs/7-a/report", "");
  EXPECT_FALSE(folder.has_lost_files_to_cleanup());
  os::remove_tree(box / "runs/7-a/in");
  EXPECT_TRUE(folder.has_lost_files_to_cleanup());
  os::remove_tree(box / "runs/7-a");
  EXPECT_TRUE(folder.is_empty());
  os::remove_tree(box / "runs");
  EXPECT_FALSE(folder.is_empty());
}

TEST(LeftoverCause, IsGivenForEveryExitCodeThatIsNoFailure) {
  worker::LeftoverReport report;
  report.killed_daemons.add("gpg-agent");
  const worker::Job job{.kill_grace = 10s, .skip_exit_codes = {99}};
  EXPECT_EQ(leftover_cause(report, job, 0), "");
  report.killed.add("psql");
  EXPECT_THAT(leftover_cause(report, job, 0), StartsWith("psql had not finished 10s"));
  EXPECT_THAT(leftover_cause(report, job, 99), StartsWith("psql"));
  EXPECT_EQ(leftover_cause(report, job, 1), "");
}

/// A `@` marks each place where `set -e` belongs.
void expect_strict_at_marks(const std::string& marked) {
  std::string script;
  std::string strict;
  for (const char each : marked) {
    if (each != '@') script += each;
    strict += each == '@' ? "set -e; " : std::string(1, each);
  }
  EXPECT_EQ(with_strict_substitutions(script), strict);
}

TEST(StrictSubstitutions, AreFoundInCodeAndInDoubleQuotes) {
  expect_strict_at_marks(R"sh(a=$(@b "$(@c ')')" $(@ (d) )) e="it's `@f`" $(($g * (2 << 1))) ${#h} $# $(@i))sh");
  expect_strict_at_marks("case $a in b) c=$(@d);; esac # it's\ne=$(@f)");
  expect_strict_at_marks("cat <<-'E' <<F; a=$(@b)\n\tit's $(text)\n\tE\n$(c)\nF\nd=$(@e)");
}

TEST(StrictSubstitutions, AreFoundAfterQuotesThatEveryShellReadsAlike) {
  expect_strict_at_marks(R"sh(IFS=$'\n\t$(text)'; a=$(@b))sh");
  expect_strict_at_marks(R"sh(a="${b:-"c d"}" e=${f%"$g"} h=${i:-''}; j=$(@k) l='$(text)')sh");
  expect_strict_at_marks(R"sh(a=${b:-'}'} c='$(text)')sh");
}

TEST(PipelineCheck, SeesAPipelineInTheArgumentsOfEval) {
  for (const char* script : {"eval 'false | true'", "a\nif b; then eval \"$c | d\"; fi", "a=$(eval 'b|c')"})
    EXPECT_EQ(worker::with_pipes_made_invalid(script), "|then|") << script;
  for (const char* script : {"eval 'a || b'", "# eval 'a | b'", "echo 'we eval a|b'", "retrieval 'a|b'"})
    EXPECT_NE(worker::with_pipes_made_invalid(script), "|then|") << script;
}

TEST(StrictSubstitutions, LeaveTextAndWhatIsInDoubtAlone) {
  expect_strict_at_marks(R"sh(awk '{print $(NF-1)}' "\$(a)" \`b\` # $(c))sh");
  expect_strict_at_marks(R"sh(a="$(@case b in c) echo '"$(d)"';; esac)")sh");
  expect_strict_at_marks(R"sh(a=$(@b) c="${d:-"'"}" e='$(f)')sh");
  expect_strict_at_marks(R"sh(echo $'\'$(a)')sh");
  expect_strict_at_marks("set +e; a=$(b; c)");
}

}  // namespace
}  // namespace dagward::test
