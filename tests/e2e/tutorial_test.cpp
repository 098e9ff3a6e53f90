// Follows docs/tutorial.md as a reader would: it saves the page's files, types its commands, and compares their output.

#include <regex>

#include "dagward/model/text.hpp"
#include "support/site.hpp"

namespace dagward::test {
namespace {

/// A file to save or a command to type.
struct Step {
  int line = 0;
  std::string file;
  std::string command;
  std::string text;  ///< The file's content, or the output that the page shows for the command.
};

/// A `yaml` block is a file, whose first line is a comment with its path. A `console` block has commands after `$ `,
/// each followed by its output. Any other block is refused, so that no part of the page goes untested.
std::vector<Step> steps_of(const std::string& page) {
  std::vector<Step> steps;
  std::string_view block;
  int block_start = 0;
  for (int number = 0; const std::string_view line : split(page, '\n')) {
    ++number;
    if (line.starts_with("```")) {
      block = block.empty() ? line : "";
      block_start = number;
    } else if (block == "```console" && line.starts_with("$ ")) {
      steps.push_back({.line = number, .command = std::string(line.substr(2))});
    } else if (!block.empty()) {
      if (number == block_start + 1) {
        if (block != "```yaml" || !line.starts_with("# "))
          throw std::runtime_error(fmt::format("line {} of the tutorial starts neither a file nor a command", number));
        steps.push_back({.line = number, .file = std::string(line.substr(2))});
      }
      steps.back().text.append(line).append("\n");
    }
  }
  return steps;
}

/// Replaces what differs between machines and between runs. The widths of a table's columns differ with it.
std::string comparable(std::string text) {
  static const std::vector<std::pair<std::regex, std::string>> replacements{
      {std::regex(R"(\S*/tutorial/home)"), "HOME"},
      {std::regex(R"(dagward \S+ is ready: pid \d+, 0 of \d+)"), "dagward VERSION is ready: pid PID, 0 of WORKERS"},
      {std::regex(R"(127\.0\.0\.1:\d+)"), "127.0.0.1:PORT"},
      {std::regex(R"(Dagward on [^,]+,)"), "Dagward on HOST,"},
      {std::regex(R"((triggered|retry) by [^,]+,)"), "$1 by USER,"},
      {std::regex(R"(\d{4}-\d\d-\d\d \d\d:\d\d UTC)"), "TIME"},
      {std::regex(R"(\w{3} \d{4}-\d\d-\d\d)"), "DAY"},
      {std::regex(R"(\b([\d.]+(ms|s|m|h|d))+\b)"), "DURATION"},
      {std::regex("just now|DURATION ago|in DURATION"), "WHEN"},
      {std::regex(R"([\d.]+[KM]iB)"), "SIZE"},
      {std::regex(" +"), " "}};
  for (const auto& [pattern, name] : replacements) text = std::regex_replace(text, pattern, name);
  return std::string(trim(text));
}

class Tutorial : public Site {
 protected:
  Tutorial() {
    env.erase("DAGWARD_HOME");
    env["DAGWARD_MIN_FREE_DISK"] = "1MiB";
    box.write("terminal", "");
  }

  /// Each command gets the folder and the variables that the one before it left, as in one terminal.
  [[nodiscard]] Exited type(const std::string& command) const {
    const std::string script =
        fmt::format(R"(exec 2>&1; . "$BOX/terminal"; cd "$PWD"; trap 'export -p > "$BOX/terminal"' EXIT; {})", command);
    return Child({.argv = {"/bin/bash", "-c", script}, .env = env, .workdir = box.root()}).wait();
  }

  void follow(const Step& step) const {
    if (!step.file.empty()) {
      box.write(os::Path(trim(type("pwd").out)) / step.file, step.text);
      return;
    }
    const std::string expected = comparable(step.text);
    Exited result = type(step.command);
    // An alert is delivered a moment after its run has ended, so the reader's look at it is repeated.
    if (step.command.contains("alerts.txt")) {
      EXPECT_NO_THROW(wait_until([&] { return comparable((result = type(step.command)).out) == expected; }));
    }
    ASSERT_EQ(comparable(result.out), expected) << result;
    const bool shows_failed_run = expected.starts_with("Run ") && expected.contains(": failed after ");
    ASSERT_EQ(result.status, shows_failed_run ? 1 : 0) << result;
  }
};

TEST_F(Tutorial, EachCommandPrintsWhatThePageShows) {
  const std::vector<Step> steps = steps_of(os::read_file(SOURCE_DIR "/docs/tutorial.md", kMiB));
  ASSERT_GT(steps.size(), 20);
  for (const Step& step : steps) {
    ASSERT_NO_FATAL_FAILURE(follow(step)) << "at line " << step.line << " of the tutorial; the daemon's log:\n"
                                          << box.read("tutorial/daemon.log");
  }
  EXPECT_EQ(box.read("tutorial/home/workers/errors.log"), "");
  wait_until([] { return descendants().empty(); });
}

}  // namespace
}  // namespace dagward::test
