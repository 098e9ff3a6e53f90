#include "logscan/traces.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include "dagward/model/text.hpp"

namespace dagward::logscan {
namespace {

bool is_indented(std::string_view text) { return indentation(text) > 0; }

Clue thrown(std::size_t line, std::string_view text, Form form = Form::Exception) {
  return {line, line, std::string(trim(text)), judge_error(trim(text)), form};
}

/// Whether an exception has only a type, and no message.
bool is_bare(const Clue& clue) { return !clue.text.contains(' '); }

/// A root without a message says too little alone, so it is named after the exception that wraps it.
Clue with_bare_root(Clue wrapper, const Clue& root) {
  if (wrapper.verdict.weight == Weight::Summary) return root;
  if (!wrapper.text.contains(root.text)) append_line(wrapper, root.text);
  return wrapper;
}

/// A line of a Python traceback, without the bars that an exception group draws beside it.
std::string_view without_bars(std::string_view text) {
  static const RE2 bars(R"(^ +[|+](?: |$))");
  re2::StringPiece rest(text.data(), text.size());
  RE2::Consume(&rest, bars);
  return {rest.data(), rest.size()};
}

bool is_traceback(std::string_view text) {
  return trim(without_bars(text)).ends_with("Traceback (most recent call last):");
}

/// Returns the line at which the chain goes on after the exception that ends at `at`, or nothing if the chain ends
/// there.
std::optional<std::size_t> chain_goes_on(Lines lines, std::size_t at) {
  constexpr std::size_t kLongestMessage = 40;
  static const RE2 in_group(R"(^ +[|+])");
  if (has(message_at(lines, at + 1), in_group) &&
      !(is_traceback(lines[at + 1].message) && lines[at + 1].message.contains('+')))
    return at + 1;
  for (std::size_t next = at + 1;
       next < std::min(lines.size(), at + kLongestMessage) && !is_traceback(lines[next].message); ++next) {
    if (is_chain_link(lines[next].message)) return next;
  }
  return std::nullopt;
}

/// Reads the exception whose first line is `text`.
Clue python_exception(Lines lines, std::size_t at, std::string_view text) {
  static const RE2 group(R"(\(\d+ sub-exceptions?\)$)");
  Clue clue = thrown(at, text);
  if (has(text, group)) {
    clue.verdict.weight = Weight::Summary;
  } else if (clue.text == "AssertionError") {
    // The statement is all that there is to say. A line of carets may stand under it.
    const std::size_t above = at > 1 && lines[at - 1].verdict.weight == Weight::Filler ? at - 2 : at - 1;
    if (trim(message_at(lines, above)).starts_with("assert")) append_line(clue, lines[above].message);
  } else if (without_bars(lines[at].message).size() == lines[at].message.size()) {
    add_details(clue, lines);
  } else if (clue.text.ends_with(':')) {
    append_line(clue, without_bars(message_at(lines, at + 1)));
  }
  return clue;
}

/// Python prints a chain from its root on, and a group before its members. So the root is the first exception that is
/// not a group.
std::optional<Clue> read_python(Lines lines, std::size_t at) {
  static const RE2 exception(R"(^[A-Za-z_][\w.<>]*(?:: |:?$))");
  static const RE2 thread_ended(R"(^(?:Exception in thread .*|Process \S+):$)");
  // A cause that was never raised has no traceback.
  const bool is_unraised = trim(message_at(lines, at + 1)).empty() && is_chain_link(message_at(lines, at + 2)) &&
                           has(trim(without_bars(lines[at].message)), exception);
  if (!is_traceback(lines[at].message) && !is_unraised) return std::nullopt;
  // A program such as pip indents the output of its child.
  const std::size_t margin = indentation(without_bars(lines[at].message));
  std::optional<Clue> root;
  std::size_t next = at;
  while (next < lines.size()) {
    std::string_view text = without_bars(lines[next].message);
    text.remove_prefix(std::min(margin, indentation(text)));
    // A traceback that was cut short ends where the next one begins.
    if (!root && next > at && is_traceback(text)) break;
    const bool is_exception = has(text, exception);
    if (is_exception && (!root || root->verdict.weight == Weight::Summary)) {
      root = python_exception(lines, next, text);
    } else if (is_exception && is_bare(*root)) {
      root = with_bare_root(python_exception(lines, next, text), *root);
    }
    const bool may_end = is_exception || trim(lines[next].message).starts_with("+--");
    const auto goes_on = may_end ? chain_goes_on(lines, next) : next + 1;
    if (!goes_on) break;
    next = *goes_on;
  }
  if (!root) return std::nullopt;
  root->last = std::min(next, lines.size() - 1);
  if (at > 0 && has(lines[at - 1].message, thread_ended)) root->form = Form::Crash;
  return root;
}

/// Returns the first frame after this line, if it is near. A message may take a few lines before its first frame.
std::optional<std::size_t> frame_soon_after(Lines lines, std::size_t at) {
  constexpr std::size_t kLongestMessage = 6;
  for (std::size_t next = at + 1; next <= at + kLongestMessage; ++next) {
    if (trim(message_at(lines, next)).starts_with("at ")) return next;
  }
  return std::nullopt;
}

/// Java, Node and .NET print the outermost exception first, so the root is the last cause that is named.
std::optional<Clue> read_stack_trace(Lines lines, std::size_t at) {
  const auto first_frame = frame_soon_after(lines, at);
  if (!first_frame) return std::nullopt;
  static const RE2 head(R"(^(?:Exception in thread "[^"]*" |Uncaught |Unhandled exception\. |\[|[^:]*: )??)"
                        R"(([\w.$]*(?:Error|Exception|Throwable|error)(?: \[\w+\])?(?:: .*|:?$)))");
  static const RE2 cause(R"(^(?:Caused by: |caused by: |\s+\[?cause\]?: | ---> )(.*?)[ {]*$)");
  static const RE2 member(R"(^\s+(\w*Error(?: \[\w+\])?: .*?)[ {]*$)");
  std::string text;
  if (!RE2::PartialMatch(lines[at].message, head, &text)) return std::nullopt;
  const auto read_exception = [&](std::size_t line) {
    Clue exception = thrown(line, text);
    add_details(exception, lines);
    return exception;
  };
  const auto begins_another = [&](std::size_t line) {
    return !is_indented(lines[line].message) && has(lines[line].message, head) && !has(lines[line].message, cause);
  };
  for (std::size_t line = at + 1; line < *first_frame; ++line) {
    if (begins_another(line)) return std::nullopt;
  }
  Clue clue = read_exception(at);
  std::size_t next = at + 1;
  for (; next < lines.size(); ++next) {
    const std::string& line = lines[next].message;
    if (RE2::PartialMatch(line, cause, &text) ||
        (clue.text.starts_with("AggregateError") && RE2::PartialMatch(line, member, &text))) {
      const Clue inner = read_exception(next);
      clue = is_bare(inner) ? with_bare_root(clue, inner) : inner;
    } else if (begins_another(next) || (!is_indented(line) && !frame_soon_after(lines, next))) {
      break;
    }
  }
  clue.last = next - 1;
  return clue;
}

std::optional<Clue> read_rust_panic(Lines lines, std::size_t at) {
  constexpr std::string_view kPanicked = "panicked at ";
  const std::string_view text = lines[at].message;
  if (!text.starts_with("thread '") || !text.contains(kPanicked)) return std::nullopt;
  const std::string_view place = text.substr(text.find(kPanicked));
  if (!place.ends_with(':') || at + 1 == lines.size()) return thrown(at, place, Form::Crash);
  return thrown(at + 1, fmt::format("{} ({})", trim(lines[at + 1].message), place.substr(0, place.size() - 1)),
                Form::Crash);
}

/// Rust programs list the causes of an error under "Caused by:", with the root last.
std::optional<Clue> read_list_of_causes(Lines lines, std::size_t at) {
  if (lines[at].message != "Caused by:" || !is_indented(message_at(lines, at + 1))) return std::nullopt;
  static const RE2 numbered(R"(^\s+\d+: )");
  std::size_t root = at + 1;
  std::size_t last = root;
  while (is_indented(message_at(lines, last + 1))) {
    ++last;
    if (has(lines[last].message, numbered) ||
        (!lines[root].verdict.has_reason && lines[last].verdict.weight >= Weight::Vague))
      root = last;
  }
  std::string text = lines[root].message;
  RE2::Replace(&text, numbered, "");
  Clue clue = thrown(root, text);
  clue.last = last;
  return clue;
}

std::optional<Clue> read_go(Lines lines, std::size_t at) {
  const std::string& text = lines[at].message;
  if (!text.starts_with("panic: ") && !text.starts_with("fatal error: ")) return std::nullopt;
  static const RE2 frame(R"(^(?:$|\s|goroutine \d+ |created by |\[signal |runtime stack:|[\w./*()\[\]·-]+\(.*\)$))");
  Clue clue = thrown(at, text, Form::Crash);
  while (clue.last + 1 < lines.size() && has(lines[clue.last + 1].message, frame)) ++clue.last;
  return clue;
}

std::optional<Clue> read_cpp(Lines lines, std::size_t at) {
  constexpr std::string_view kTerminate = "terminate called after throwing an instance of '";
  constexpr std::string_view kWhat = "what():";
  std::string_view type = lines[at].message;
  if (!type.contains(kTerminate)) return std::nullopt;
  type.remove_prefix(type.find(kTerminate) + kTerminate.size());
  type = type.substr(0, type.find('\''));
  const std::string_view what = trim(message_at(lines, at + 1));
  if (!what.starts_with(kWhat)) return thrown(at, fmt::format("uncaught {}", type), Form::Crash);
  Clue clue = thrown(at + 1, fmt::format("{}: {}", type, trim(what.substr(kWhat.size()))), Form::Crash);
  // The process is gone by now, so an error on the next line is most likely the rest of the message.
  if (!clue.verdict.has_reason && at + 2 < lines.size() && lines[at + 2].verdict.weight >= Weight::Hint)
    append_line(clue, lines[++clue.last].message);
  return clue;
}

/// Ruby and PHP put the exception on the first line, and their frames are filler.
std::optional<Clue> read_ruby_or_php(Lines lines, std::size_t at) {
  const std::string& text = lines[at].message;
  if (!text.contains(":in ") && !text.contains("Uncaught ")) return std::nullopt;
  static const RE2 head(R"(^\S+:\d+:in [`'][^']*': |Fatal error: +Uncaught )");
  if (!has(text, head)) return std::nullopt;
  Clue clue = thrown(at, text);
  add_details(clue, lines);
  return clue;
}

/// R often gives the reason in a warning after the error. The tidyverse marks each message of a chain with "!".
std::optional<Clue> read_r(Lines lines, std::size_t at) {
  constexpr std::size_t kLongestReport = 60;
  if (!lines[at].message.starts_with("Error")) return std::nullopt;
  std::size_t end = at + 1;
  while (end < at + kLongestReport && message_at(lines, end) != "Execution halted") {
    if (message_at(lines, end++).starts_with("Error")) return std::nullopt;
  }
  if (end == at + kLongestReport) return std::nullopt;
  Clue clue = thrown(at, lines[at].message);
  add_details(clue, lines);
  bool is_in_warnings = false;
  for (std::size_t next = at + 1; next < end; ++next) {
    const JudgedLine& line = lines[next];
    is_in_warnings |= line.message.starts_with("In addition:");
    if (!is_in_warnings && line.message.starts_with("! ")) {
      clue = thrown(next, line.message.substr(2));
    } else if (is_in_warnings && !clue.verdict.has_reason && line.verdict.has_reason) {
      append_line(clue, line.message);
      clue.verdict = judge_error(clue.text);
    }
  }
  clue.last = end;
  return clue;
}

}  // namespace

std::optional<Clue> read_trace(Lines lines, std::size_t at) {
  for (const auto read : {read_python, read_stack_trace, read_rust_panic, read_list_of_causes, read_go, read_cpp,
                          read_ruby_or_php, read_r}) {
    if (auto clue = read(lines, at)) return clue;
  }
  return std::nullopt;
}

bool is_chain_link(std::string_view text) {
  const std::string_view words = trim(without_bars(text));
  return words.starts_with("The above exception was the direct cause") ||
         words.starts_with("During handling of the above exception");
}

}  // namespace dagward::logscan
