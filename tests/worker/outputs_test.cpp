#include "dagward/worker/outputs.hpp"

#include "dagward/worker/protocol.hpp"
#include "support/sandbox.hpp"

namespace dagward::test {
namespace {

using worker::Job;
using worker::OutputLines;

const Job kCounted{.secrets = {"hunter2"}, .has_cursor = true, .cursor_order = CursorOrder::Number, .cursor = "10"};

OutputLines read(std::string_view text, const Job& job = kCounted) {
  OutputLines lines(job);
  lines.feed(text);
  lines.finish_normally();
  return lines;
}

TEST(Outputs, TheLastLineForANameWinsAndValuesStayAsTheyAre) {
  EXPECT_EQ(read("a=1\n\nb= x=y \r\na=2\nempty=\n행수=3").values(),
            (Variables{{"a", "2"}, {"b", " x=y "}, {"empty", ""}, {"행수", "3"}}));
}

TEST(Outputs, ALineWithNoNewlineCountsOnlyAtANormalExit) {
  OutputLines lines(kCounted);
  lines.feed("checkpoint=20\ncheckpoint=2");
  EXPECT_EQ(lines.value("checkpoint"), "20");
}

TEST(Outputs, NothingCountsFromAMalformedLineOn) {
  const OutputLines lines = read("checkpoint=20\noops\ncheckpoint=30\n");
  EXPECT_THAT(lines.problem(), HasSubstr("'oops'"));
  EXPECT_EQ(lines.value("checkpoint"), "20");
}

TEST(Outputs, WhatCannotBeStoredIsAProblem) {
  using namespace std::string_view_literals;
  for (const auto text : {"=1"sv, "a b=1"sv, "a=\xff"sv, "a=x\0y"sv, "cursor=9"sv, "cursor=x"sv, "cursor="sv,
                          "checkpoint=9"sv, "checkpoint=20\ncursor=15"sv}) {
    EXPECT_NE(read(text).problem(), "") << text;
  }
  EXPECT_THAT(read("cursor=1", Job()).problem(), HasSubstr("'cursor' key"));
}

TEST(Outputs, ASecretIsNeitherStoredNorQuoted) {
  for (const char* text : {"token=xhunter2x", "hunter2", "hunter2=1", "hun\x1b[1mter2", "cursor=hun\x1b[1mter2"}) {
    EXPECT_THAT(read(text).problem(), AllOf(Not(IsEmpty()), Not(HasSubstr("hunter2"))));
    EXPECT_THAT(read(text).values(), IsEmpty());
  }
}

TEST(Outputs, EachLimitIsReachedAndThenNamed) {
  const std::string value(kMiB, 'x');
  EXPECT_EQ(read("a=" + value).problem(), "");
  EXPECT_THAT(read("a=x" + value).problem(), HasSubstr("1MiB"));
  const std::string four = fmt::format("a={0}\nb={0}\nc={0}\nd={0}\n", value);
  EXPECT_EQ(read(four + four).problem(), "");
  EXPECT_THAT(read(four + "e=1").problem(), HasSubstr("4MiB"));
  std::string names;
  for (int i = 0; i < 1000; ++i) names += fmt::format("n{}=1\n", i);
  EXPECT_EQ(read(names).problem(), "");
  EXPECT_THAT(read(names + "more=1").problem(), HasSubstr("1,000"));
}

TEST(Outputs, AFileThatIsOverwrittenIsReadAnew) {
  const Sandbox box;
  worker::OutputFile file(os::open_file(box.write("out", "a=1\ncheckpoint=20\n"), O_RDONLY), kCounted);
  file.read_all();
  box.write("out", "b=22222222222222222222222\n");
  file.read_all();
  EXPECT_EQ(file.lines().values(), (Variables{{"b", "22222222222222222222222"}, {"checkpoint", "20"}}));
}

TEST(Records, OneThatIsTornAnywhereGivesTheStartOrNothing) {
  worker::Status status{.attempt = AttemptKey{7, 1, 2}, .run_folder = "7-a"};
  const std::string start = encode(status);
  status.outcome = Outcome{.key = *status.attempt, .exit_code = 0, .outputs = {{"rows", "3"}}};
  const std::string record = start + encode(status);
  EXPECT_EQ(worker::parse_record(record + "left over").value().outcome, status.outcome);
  for (std::size_t size = 0; size < record.size(); ++size) {
    const auto torn = worker::parse_record(record.substr(0, size) + std::string(100, '\xff'));
    EXPECT_EQ(torn.has_value(), size >= start.size());
    EXPECT_FALSE(torn && torn->outcome);
  }
}

TEST(Records, TheResultOfAnEarlierAttemptIsNotTakenForTheNext) {
  const worker::Status next{.attempt = AttemptKey{7, 1, 2}};
  const worker::Status earlier{.attempt = AttemptKey{7, 1, 1}, .outcome = Outcome{.exit_code = 0}};
  EXPECT_EQ(worker::parse_record(encode(next) + encode(earlier)).value().outcome, std::nullopt);
}

}  // namespace
}  // namespace dagward::test
