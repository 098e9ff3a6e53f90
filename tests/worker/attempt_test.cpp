// The parts of an attempt that need no process.

#include "support/sandbox.hpp"
#include "worker/files/run_dir.hpp"
#include "worker/runtime/leftover_report.hpp"
#include "worker/shell/shell_text.hpp"

namespace dagward::test {
namespace {

using ::testing::ThrowsMessage;
using worker::FolderContent;
using worker::with_strict_substitutions;

TEST(RunDir, IsMadeWithTheFolderAboveItUnlessEarlierTasksLeftFiles) {
  const Sandbox box;
  worker::Job job{.key = {7, 0, 1}, .run_dir = box / "runs/7-a", .needs_run_dir = true};
  EXPECT_THAT([&] { worker::provide_run_dir(job); }, ThrowsMessage<std::runtime_error>(HasSubstr("'dagward retry 7'")));
  EXPECT_EQ(worker::folder_content(job.run_dir), FolderContent::Missing);
  job.needs_run_dir = false;
  worker::provide_run_dir(job);
  EXPECT_EQ(worker::folder_content(job.run_dir), FolderContent::Empty);
  box.write("runs/7-a/.hidden", "");
  EXPECT_EQ(worker::folder_content(job.run_dir), FolderContent::Something);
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
