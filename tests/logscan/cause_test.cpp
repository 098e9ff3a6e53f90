#include "dagward/logscan/cause.hpp"

#include "dagward/logscan/patterns.hpp"
#include "support/postgres.hpp"
#include "support/process.hpp"
#include "support/receiver.hpp"
#include "support/sandbox.hpp"
#include "worker/attempt/cause_from_log.hpp"

namespace dagward::test {
namespace {

std::string cause(std::string_view log) { return logscan::find_cause(log).line; }

std::string numbered_lines(std::string_view text, int count) {
  std::string lines;
  for (int line = 0; line < count; ++line) lines += fmt::format("{} {}\n", text, line);
  return lines;
}

TEST(Causes, WithNoBetterLineItIsTheLastThatSaysSomething) {
  EXPECT_EQ(cause("fetching\n3 pages so far\n\n-----\n}\n"), "3 pages so far");
  EXPECT_FALSE(logscan::find_cause("done with 0 errors\nfailed=0\n").is_error);
  EXPECT_EQ(cause(""), "");
  EXPECT_EQ(cause("10%\r20%\r30%\r\n"), "30%");
}

TEST(Causes, AnErrorLineWinsOverWhatIsPrintedOnTheWayOut) {
  for (const char* error : {"2026-03-02 03:00:01,123 ERROR disk quota exceeded",
                            "[2026-03-02T03:00:01.123+0000] {task.py:12} ERROR - disk quota exceeded",
                            "\x1b[31mERROR\x1b[0m disk quota exceeded", "ERROR:root:disk quota exceeded",
                            "03:00:01.123 [main] ERROR c.e.Loader - disk quota exceeded",
                            "2026-03-02 03:00:01 - loader - ERROR - disk quota exceeded",
                            "time=\"2026-03-02T03:00:01Z\" level=error msg=\"disk quota exceeded\"",
                            "Mar  2 03:00:01 [error] disk quota exceeded", "error: disk quota exceeded",
                            R"({"level":"error","msg":"disk quota exceeded","ts":1})",
                            R"({"level":50,"msg":"cannot write","err":{"message":"disk quota exceeded"}})"}) {
    for (const char* after :
         {"", "INFO closing the pool\nbye\n", "ERROR job failed\nmake: *** [Makefile:3: all] Error 1\n",
          "Task exited with return code 1\n"}) {
      EXPECT_THAT(cause(fmt::format("INFO starting\n{}\n{}", error, after)),
                  AllOf(HasSubstr("disk quota exceeded"), Not(HasSubstr("03:00")), Not(HasSubstr("\x1b"))))
          << error << "\n"
          << after;
    }
  }
}

TEST(Causes, AnErrorThatWasGotOverIsNotIt) {
  EXPECT_EQ(cause("ERROR connection reset\nretrying\nthe feed has 0 items\n"), "the feed has 0 items");
  EXPECT_EQ(cause("ERROR slow mirror\nstep 1\nstep 2\nstep 3\ncannot open the index\n"), "cannot open the index");
  EXPECT_EQ(cause("WARNING: error reading the cache, ignoring\nwrote 5 rows\n"), "wrote 5 rows");
  EXPECT_EQ(cause("ERROR slow mirror\n" + numbered_lines("page", 100)), "page 99");
}

TEST(Causes, AWarningCountsIfItTellsOfAnErrorAndNothingElseDoes) {
  EXPECT_EQ(cause("WARNING insert failed: no column x\nINFO done\n"), "WARNING insert failed: no column x");
  EXPECT_EQ(cause("ERROR no column x\nWARNING could not remove the lock\n"), "ERROR no column x");
}

const std::string kTraceback = "Traceback (most recent call last):\n  File \"a.py\", line 1, in f\nKeyError: 'gems'\n";

TEST(Causes, AnExceptionOutlastsAnyCleaningUp) {
  const std::string log = kTraceback + numbered_lines("cleanup step", 200);
  for (const char* after : {"", "WARNING could not close the pool\n", "rm: cannot remove 'a': Permission denied\n",
                            "ERROR cleanup of the cache: disk is gone\n", "ERROR 1 of 4 steps failed\n"})
    EXPECT_EQ(cause(log + after), "KeyError: 'gems'") << after;
  EXPECT_THAT(logscan::find_cause(log).excerpt, StartsWith(kTraceback));
  EXPECT_EQ(cause(log + "ERROR the feed has no entries\n"), "ERROR the feed has no entries");
}

TEST(Causes, AnErrorLongBeforeTheEndIsNotWhyATaskWasKilled) {
  const auto cause_of = [](Outcome outcome, int lines_after) {
    worker::add_cause_from_log(outcome, kTraceback + numbered_lines("page", lines_after), std::nullopt);
    return outcome.cause;
  };
  const Outcome killed{.reason = Reason::Exit, .exit_code = 137};
  const Outcome late{.reason = Reason::Timeout, .cause = "too slow"};
  EXPECT_THAT(cause_of(killed, 2), StartsWith("KeyError"));
  EXPECT_THAT(cause_of(killed, 200), StartsWith("exit 137"));
  EXPECT_EQ(cause_of(late, 2), "too slow; it logged: KeyError: 'gems'");
  EXPECT_EQ(cause_of(late, 200), "too slow");
  EXPECT_EQ(cause_of({.reason = Reason::Exit, .exit_code = 1}, 200), "KeyError: 'gems'");
}

TEST(Causes, OfErrorsInARowItIsTheFirstThatGivesAReason) {
  EXPECT_EQ(cause("ERROR could not load orders\nERROR the price is negative\nERROR the table is incomplete\n"),
            "ERROR the price is negative");
  EXPECT_EQ(cause("sort: write failed: Broken pipe\nload: table is frozen: not writable\n"),
            "load: table is frozen: not writable");
}

TEST(Causes, ASummaryBringsBackTheErrorThatItCounts) {
  EXPECT_EQ(cause("ERROR the price is negative\n" + numbered_lines("page", 100) + "Finished with 1 error\n"),
            "ERROR the price is negative");
  EXPECT_EQ(cause("WARNING connection refused, retrying\nsleeping\nERROR could not fetch the feed\n"),
            "WARNING connection refused, retrying");
}

TEST(Causes, ASummaryAloneTakesTheLineBeforeItUnlessThatIsProgress) {
  EXPECT_EQ(cause("the feed is 3 days old\nexit status 1\n"), "the feed is 3 days old: exit status 1");
  EXPECT_EQ(cause("Loading orders\nexit status 1\n"), "exit status 1");
}

TEST(Causes, AHeadingComesWithItsDetailHoweverLongItIs) {
  EXPECT_EQ(cause("ERROR the checks found:\n\n3 prices below zero\nbye\n"),
            "ERROR the checks found: 3 prices below zero");
  EXPECT_THAT(cause("ERROR " + std::string(900, 'x') + ":\n  3 prices below zero\n"), EndsWith("3 prices below zero"));
}

TEST(Causes, ARootWithNoMessageIsNamedAfterItsWrapper) {
  EXPECT_EQ(cause("a.LoadException: day.csv ends early\n\tat a.B.c(B.java:1)\n"
                  "Caused by: java.io.EOFException\n\tat a.B.d(B.java:2)\n"),
            "a.LoadException: day.csv ends early: java.io.EOFException");
}

TEST(Causes, OnlyTheEndOfALogIsRead) {
  EXPECT_EQ(cause(kTraceback + std::string(200'000, '.') + "\nbye\n"), "bye");
  std::string record = R"({"msg":"ERROR disk quota exceeded)";
  for (int line = 0; line < 4000; ++line) record += "\\nbye";
  EXPECT_EQ(cause(record + "\"}\n"), "bye");
}

TEST(Causes, ATracebackInsideJsonOrBehindAPrefixIsRead) {
  EXPECT_EQ(
      cause(
          R"({"levelname":"ERROR","message":"task died","exc_info":"Traceback (most recent call last):\n  File \"a.py\", line 1, in f\nKeyError: 'gems'"})"),
      "KeyError: 'gems'");
  std::string log;
  for (const char* line :
       {"Traceback (most recent call last):", "  File \"a.py\", line 1, in f", "KeyError: 'gems'", "",
        "During handling of the above exception, another exception occurred:", "",
        "Traceback (most recent call last):", "  File \"a.py\", line 3, in g", "RuntimeError: wrapper"}) {
    log += fmt::format("[2026-03-02 03:00:01,123] {{pod.py:9}} INFO - {}\n", line);
  }
  EXPECT_EQ(cause(log), "KeyError: 'gems'");
}

TEST(Causes, TheExcerptIsAroundTheCauseAndNotTheEnd) {
  const std::string log = "before\nERROR the cause\n" + numbered_lines("INFO tidying", 20);
  EXPECT_THAT(logscan::find_cause(log).excerpt,
              AllOf(StartsWith("before\nERROR the cause\nINFO tidying 0"), Not(HasSubstr("tidying 19"))));
}

/// What real programs print, wherever they are installed.
class RealCauses : public ::testing::Test {
 protected:
  [[nodiscard]] Exited shell(const std::string& command) const {
    return Child({.argv = {"bash", "-e", "-o", "pipefail", "-c", "exec 2>&1; " + command},
                  .env = {{"HOME", os::environment("HOME").value_or("/")},
                          {"GOCACHE", box / "cache"},
                          {"GOPROXY", "off"}},
                  .workdir = box.root()})
        .wait();
  }

  std::string cause_of(const std::string& command, const std::string& file = "none", const std::string& source = "") {
    box.write(file, source);
    const Exited result = shell(command);
    EXPECT_NE(result.status, 0) << result;
    return cause(result.out);
  }

  std::string python(const std::string& source) { return cause_of("/usr/bin/python3 -u a.py", "a.py", source); }

  Sandbox box;
};

#define SKIP_WITHOUT(command) \
  if (shell(command).status != 0) GTEST_SKIP() << (command) << " does not work here"

TEST_F(RealCauses, PythonChains) {
  const std::string root = "try:\n  {}['gems']\nexcept KeyError as e:\n";
  EXPECT_EQ(python(root + "  raise RuntimeError('parse failed') from e"), "KeyError: 'gems'");
  EXPECT_EQ(python(root + "  raise RuntimeError('two\\nlines')"), "KeyError: 'gems'");
  EXPECT_EQ(python(root + "  raise RuntimeError('the real one') from None"), "RuntimeError: the real one");
  EXPECT_EQ(python("raise RuntimeError('outer') from ValueError('never raised')"), "ValueError: never raised");
  EXPECT_EQ(python("try:\n  raise OSError('first\\nDETAIL: more')\nexcept OSError:\n  1 / 0"), "OSError: first");
  EXPECT_EQ(python("import logging, sys\n" + root +
                   "  logging.exception('step failed')\n  logging.error('could not finish the import')\n  sys.exit(1)"),
            "KeyError: 'gems'");
  EXPECT_THAT(python(fmt::format(
                  "import urllib.request as r\nr.build_opener(r.ProxyHandler({{}})).open('http://127.0.0.1:{}/')",
                  unused_port())),
              StartsWith("ConnectionRefusedError"));
  EXPECT_EQ(python("raise ValueError('\\n2 bad columns')"), "ValueError: 2 bad columns");
  EXPECT_EQ(cause_of("trap 'rm absent' EXIT; /usr/bin/python3 a.py", "a.py", "{}['gems']"), "KeyError: 'gems'");
  EXPECT_THAT(python("x = = 1"), StartsWith("SyntaxError"));
}

TEST_F(RealCauses, PythonErrorsThatWereHandledEarlier) {
  const std::string handled =
      "import logging, sys\ntry:\n  int('x')\nexcept ValueError:\n  logging.exception('bad row')\n";
  EXPECT_EQ(python(handled + "try:\n  {}['gems']\nexcept KeyError as e:\n  raise RuntimeError('w') from e"),
            "KeyError: 'gems'");
  EXPECT_EQ(python(handled + "print('skipping it')\nsys.exit('the feed is empty')"), "the feed is empty");
}

TEST_F(RealCauses, PythonGroupsAndSubprocesses) {
  EXPECT_EQ(
      python("raise ExceptionGroup('outer', [ExceptionGroup('inner', [ValueError('first')]), TypeError('second')])"),
      "ValueError: first");
  EXPECT_EQ(
      python("import asyncio\nasync def f():\n  try:\n    {}['gems']\n  except KeyError as e:\n    raise OSError('w') "
             "from e\n"
             "async def main():\n  async with asyncio.TaskGroup() as g:\n    g.create_task(f())\nasyncio.run(main())"),
      "KeyError: 'gems'");
  EXPECT_EQ(python("import subprocess\nsubprocess.run(['cat', 'absent'], check=True)"),
            "cat: absent: No such file or directory");
}

TEST_F(RealCauses, Java) {
  SKIP_WITHOUT("javac -version");
  EXPECT_EQ(cause_of("java A.java", "A.java", R"(class A { public static void main(String[] a) {
    try { Integer.parseInt("handled"); } catch (Exception e) { e.printStackTrace(); }
    var e = new RuntimeException("job\nfailed", new IllegalStateException("middle", new java.io.IOException("disk full")));
    e.addSuppressed(new Error("on close", new Error("deeper"))); throw e; } })"),
            "java.io.IOException: disk full");
}

TEST_F(RealCauses, Node) {
  SKIP_WITHOUT("node --version");
  EXPECT_EQ(cause_of("node a.js", "a.js", "throw 'no token'"), "no token");
  EXPECT_EQ(cause_of("node a.js", "a.js",
                     "throw new Error('outer', {cause: new Error('middle', {cause: new TypeError('root')})})"),
            "TypeError: root");
  EXPECT_THAT(cause_of("node a.js", "a.js", "require('fs').promises.readFile('absent')"),
              HasSubstr("ENOENT: no such file or directory, open 'absent'"));
  EXPECT_THAT(cause_of("node a.js", "a.js", "const a = null; a.gems"),
              StartsWith("TypeError: Cannot read properties of null"));
}

TEST_F(RealCauses, Go) {
  SKIP_WITHOUT("go version");
  EXPECT_THAT(
      cause_of("go run a.go", "a.go",
               "package main\nfunc main() { defer func() { panic(\"wrapper\") }(); var m map[int]int; m[1] = 1 }"),
      StartsWith("panic: assignment to entry in nil map"));
}

TEST_F(RealCauses, Rust) {
  SKIP_WITHOUT("rustc --version");
  EXPECT_THAT(cause_of("rustc a.rs; RUST_BACKTRACE=1 ./a", "a.rs",
                       "fn main() { std::fs::read(\"absent\").expect(\"no index\"); }"),
              AllOf(HasSubstr("no index"), HasSubstr("a.rs:1")));
  EXPECT_EQ(
      cause("Error: cannot load\n\nCaused by:\n    0: cannot read the index\n    1: Permission denied (os error 13)\n"),
      "Permission denied (os error 13)");
}

TEST_F(RealCauses, CppAborts) {
  const std::string build = "g++ a.cpp -o a; ulimit -c 0; ./a; true";
  EXPECT_EQ(cause_of(build, "a.cpp", "#include <stdexcept>\nint main() { throw std::runtime_error(\"no index\"); }"),
            "std::runtime_error: no index");
  EXPECT_THAT(cause_of(build, "a.cpp", "#include <cassert>\nint main(int n, char**) { assert(n > 5); }"),
              HasSubstr("Assertion `n > 5' failed"));
}

TEST_F(RealCauses, Psql) {
  const Reaper reaper;
  const Postgres server(box / "postgres");
  const std::string psql = fmt::format("psql -X '{}' ", server.url());
  EXPECT_THAT(cause_of(psql + "-c 'SELECT * FROM gems'"), EndsWith("relation \"gems\" does not exist"));
  EXPECT_THAT(cause_of(psql + "-f a.sql; false", "a.sql",
                       "BEGIN; CREATE TABLE t (a int UNIQUE);\nINSERT INTO t VALUES (1), (1);\nSELECT 1;\nCOMMIT;"),
              HasSubstr("duplicate key value"));
  EXPECT_THAT(cause_of(fmt::format("psql -X -h 127.0.0.1 -p {}", unused_port())), HasSubstr("Connection refused"));
}

TEST_F(RealCauses, CurlAndTheShell) {
  const Receiver feed([](const api::Request&) { return api::Response{401}; });
  EXPECT_THAT(cause_of("trap 'echo cleaning up' EXIT; curl -f " + feed.url() + " | wc -l"),
              AllOf(StartsWith("curl: (22)"), HasSubstr("401")));
  EXPECT_THAT(cause_of("set -x; no-such-tool --now"), EndsWith("no-such-tool: command not found"));
  EXPECT_THAT(cause_of("set -u; echo $ABSENT"), EndsWith("ABSENT: unbound variable"));
}

std::optional<std::string> first_match(const std::string& pattern, const std::vector<std::string>& pieces) {
  logscan::LineMatcher matcher({&pattern, 1});
  for (const std::string& piece : pieces) matcher.feed(piece);
  matcher.finish();
  return matcher.match() ? std::optional(matcher.match()->line) : std::nullopt;
}

TEST(LogPatterns, EveryLineIsTriedHoweverItIsPrinted) {
  EXPECT_EQ(first_match("^ERROR \\d+$", {"ok\nERR", "OR 401\r\nERROR 402\n"}), "ERROR 401");
  EXPECT_EQ(first_match("^ERROR x$", {"\x1b[31mERROR\x1b[0m x"}), "ERROR x");
  EXPECT_EQ(first_match("^ERROR", {"10%\rERROR x\n"}), "ERROR x");
  EXPECT_TRUE(first_match("ERROR.*x", {"ERROR \xff x\n"}));
  EXPECT_FALSE(first_match("^ERROR", {"no ERROR\n"}));
}

TEST(LogPatterns, ALongLineIsSearchedWholeAndItsCutsAreNoLineEnds) {
  std::vector<std::string> pieces(100, std::string(60'000, 'x'));
  pieces.front() = "start";
  pieces.back() = "end";
  EXPECT_FALSE(first_match("^x|x$", pieces));
  pieces[50] += "ERR";
  pieces[51] = "OR" + pieces[51];
  EXPECT_THAT(first_match("ERROR", pieces).value(), HasSubstr("ERROR"));
}

}  // namespace
}  // namespace dagward::test
