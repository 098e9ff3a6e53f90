// What YAML parsers get wrong, or get right in a way that nobody means.

#include "dagfile/checking.hpp"

namespace dagward::test {
namespace {

TEST(Yaml, AKeyTwiceIsRefusedWithBothLines) {
  EXPECT_THAT(mistakes("tasks:\n  a:\n    run: x\n  a:\n    run: y\n"), one_mistake("4:3", "line 2"));
}

TEST(Yaml, MergesAreCarriedOutAndOwnKeysWin) {
  const Dag dag =
      valid("x-base: &base {retries: 2, timeout: 5m}\ntasks:\n  a:\n    timeout: 1m\n    <<: *base\n    run: x\n");
  EXPECT_EQ(dag.tasks[0].retries, 2);
  EXPECT_EQ(dag.tasks[0].timeout, 1min);
}

TEST(Yaml, AnUnclosedQuoteIsRefused) {
  EXPECT_THAT(mistakes("tasks:\n  a:\n    run: \"echo a\n  b:\n    run: echo b\n"), one_mistake("3:10", "quote"));
}

TEST(Yaml, NoValueIsEmptyAndNullStaysAsWritten) {
  const Dag dag = valid("env:\n  A:\n  B: null\n  C: ~\ntasks: {a: {run: x}}\n");
  EXPECT_EQ(dag.env, (Variables{{"A", ""}, {"B", "null"}, {"C", "~"}}));
}

TEST(Yaml, NumbersAreDecimalAndTextStaysAsWritten) {
  const Dag dag = valid("env: {A: no, B: 010, C: 1.10, D: 10:30}\ntasks: {a: {run: true, retries: 010}}\n");
  EXPECT_EQ(dag.tasks[0].retries, 10);
  EXPECT_EQ(dag.tasks[0].script, "true");
  EXPECT_EQ(dag.env, (Variables{{"A", "no"}, {"B", "010"}, {"C", "1.10"}, {"D", "10:30"}}));
}

TEST(Yaml, ALeadingBangIsNeverDropped) {
  EXPECT_THAT(mistakes("tasks:\n  a:\n    run: ! grep x f\n"), one_mistake("3:10", "quotes"));
  EXPECT_EQ(valid("tasks: {a: {run: '! grep x f'}}").tasks[0].script, "! grep x f");
}

TEST(Yaml, AnUnquotedScheduleIsToldToTakeQuotes) {
  EXPECT_THAT(mistakes("schedule: */5 * * * *\ntasks: {a: {run: x}}\n"), one_mistake("1:11", "in quotes"));
  EXPECT_THAT(mistakes("schedule: @daily\ntasks: {a: {run: x}}\n"), one_mistake("1:11", "in quotes"));
}

TEST(Yaml, WhatComesAlongFromAWebPageIsNamed) {
  EXPECT_THAT(mistakes("id: a\nname:\u00A0b\ntasks: {a: {run: x}}\n"), Contains(HasSubstr("no-break space")));
  EXPECT_THAT(mistakes("id:\u00A0a\nname: b\ntasks: {a: {run: x}}\n"), Contains(HasSubstr("no-break space")));
  EXPECT_THAT(mistakes("```yaml\ntasks: {a: {run: x}}\n```\n"), one_mistake("1:1", "Markdown"));
}

TEST(Yaml, ASecondDocumentIsRefused) {
  EXPECT_THAT(mistakes("tasks: {a: {run: x}}\n---\ntasks: {b: {run: y}}\n"), ElementsAre(HasSubstr("document")));
  EXPECT_THAT(mistakes("---\ntasks: {a: {run: x}}\n...\n"), IsEmpty());
}

TEST(Yaml, AnAliasInsideItselfIsRefused) {
  EXPECT_THAT(mistakes("x-a: &x [*x]\ntasks: {a: {run: x}}\n"), ElementsAre(HasSubstr("alias")));
}

TEST(Yaml, AliasesThatGrowToBillionsAreRefused) {
  std::string yaml = "x-0: &a0 [x, x, x, x, x, x, x, x, x, x]\n";
  for (int i = 1; i < 12; ++i)
    yaml += fmt::format("x-{0}: &a{0} [{1},{1},{1},{1},{1},{1},{1},{1},{1},{1}]\n", i, fmt::format("*a{} ", i - 1));
  EXPECT_THAT(mistakes(yaml + "tasks: {a: {run: x}}\n"), ElementsAre(HasSubstr("limit")));
}

TEST(Yaml, DeepNestingAndHugeFilesAreRefusedByTheirLimit) {
  EXPECT_THAT(mistakes("x-a: " + std::string(100, '[') + std::string(100, ']')), ElementsAre(HasSubstr("64")));
  EXPECT_THAT(mistakes(std::string((16 * kMiB) + 1, '#')), ElementsAre(HasSubstr("16MiB")));
}

TEST(Yaml, BytesThatAreNotUtf8AreRefusedWithTheLine) {
  EXPECT_THAT(mistakes("tasks:\n  a:\n    run: caf\xe9\n"), one_mistake("3:13", "UTF-8"));
}

TEST(Yaml, AFileAsWindowsSavesItGivesTheSameDag) {
  const std::u16string plain = u"name: 수집\ntasks:\n  a:\n    run: |\n      echo one\n      echo two\n";
  const std::string utf8 = "name: 수집\ntasks:\n  a:\n    run: |\n      echo one\n      echo two\n";
  std::string crlf;
  for (const char byte : utf8) crlf += byte == '\n' ? "\r\n" : std::string(1, byte);
  std::string little = "\xff\xfe";
  std::string big = "\xfe\xff";
  for (const char16_t unit : plain) {
    little += {static_cast<char>(unit & 0xff), static_cast<char>(unit >> 8)};
    big += {static_cast<char>(unit >> 8), static_cast<char>(unit & 0xff)};
  }
  for (const std::string& bytes : {crlf, "\xef\xbb\xbf" + crlf, little, big}) EXPECT_TRUE(valid(bytes) == valid(utf8));
}

}  // namespace
}  // namespace dagward::test
