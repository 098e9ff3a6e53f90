#include "logscan/clues.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include "dagward/model/text.hpp"

namespace dagward::logscan {
namespace {

using Lines = std::span<const Line>;

bool has(std::string_view text, const RE2& pattern) { return RE2::PartialMatch({text.data(), text.size()}, pattern); }
bool is_indented(std::string_view text) { return text.starts_with(' ') || text.starts_with('\t'); }
std::string trimmed(std::string_view text) { return std::string(trim(text)); }
std::string_view message_at(Lines lines, std::size_t at) {
  return at < lines.size() ? lines[at].message : std::string_view();
}

bool is_wrapper(std::string_view text) {
  static const RE2 wrapper(
      R"((?i)non-zero exit|CalledProcessError|command failed|(?:exit(?:ed|ing)?|returned|failed|finished|terminated) (?:with )?(?:an? )?(?:non-?zero |error |exit |return )*(?:code|status)\b)"
      R"(|^\W*(?:error\W+)?(?:the )?(?:(?:job|task|step|run|script|process|build|pipeline|collector|command|stage|execution|\S+\.\w+)\b.{0,40} )?(?:has )?(?:failed|aborted|failure)(?: with (?:an )?(?:exception|errors?))?\W*(?:exiting|aborting|see .*)?\W*$)"
      R"(|^\W*(?:exiting|aborting|giving up|terminating)\b|^g?make(?:\[\d+\])?: \*\*\* .*Error \d+|^npm (?:ERR!|error)|current transaction is aborted)"
      R"(|line \d+: +\d+ (?:Aborted|Killed|Segmentation fault|Terminated|Done|Exit \d+)|^(?:Aborted|Killed|Segmentation fault|Terminated)(?: \(core dumped\))?$)"
      R"(|^\W*(?:an? )?(?:unexpected|unhandled|fatal) (?:error|exception)(?: occurred)?\W*$|something went wrong\W*$)");
  return has(trim(text), wrapper);
}

CandidateCause fault(std::size_t line, std::size_t last, std::string text) {
  const Weight weight = is_wrapper(text) ? Weight::Wrapper : Weight::Fault;
  return {line, last, std::move(text), weight};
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

/// Python prints a chain from its root on, and a group before its members. So the root is the first exception that is
/// not a group.
std::optional<CandidateCause> read_python(Lines lines, std::size_t at) {
  static const RE2 exception(R"(^[A-Za-z_][\w.<>]*(?:: |:?$))");
  static const RE2 group(R"(\(\d+ sub-exceptions?\)$)");
  // A cause that was never raised has no traceback.
  const bool is_bare_root = trim(message_at(lines, at + 1)).empty() && is_chain_link(message_at(lines, at + 2));
  if (!is_traceback(lines[at].message) && !is_bare_root) return std::nullopt;
  std::optional<CandidateCause> root;
  std::size_t next = at;
  while (next < lines.size()) {
    const std::string_view text = without_bars(lines[next].message);
    const bool is_exception = has(text, exception);
    if (is_exception && !has(text, group) && (!root || root->weight == Weight::Wrapper)) {
      // A message may begin with a line break.
      const bool goes_on_below = trim(text).ends_with(':') && next + 1 < lines.size();
      root = fault(next, next,
                   goes_on_below ? fmt::format("{} {}", trim(text), trim(without_bars(lines[next + 1].message)))
                                 : trimmed(text));
    }
    const bool may_end = is_exception || trim(lines[next].message).starts_with("+--");
    const auto goes_on = may_end ? chain_goes_on(lines, next) : next + 1;
    if (!goes_on) break;
    next = *goes_on;
  }
  if (root) root->last = std::min(next, lines.size() - 1);
  return root;
}

/// Java, Node and .NET print the outermost exception first, so the root is the last cause that is named.
std::optional<CandidateCause> read_stack_trace(Lines lines, std::size_t at) {
  static const RE2 head(
      R"(^(?:Exception in thread "[^"]*" |Uncaught |Unhandled exception\. )?([\w.$]*(?:Error|Exception|Throwable)(?: \[\w+\])?(?:: .*|:?$)))");
  static const RE2 cause(R"(^(?:Caused by: |caused by: |\s+\[?cause\]?: | ---> )(.*?)[ {]*$)");
  static const RE2 member(R"(^\s+(\w*Error(?: \[\w+\])?: .*?)[ {]*$)");
  std::string text;
  if (!RE2::PartialMatch(lines[at].message, head, &text)) return std::nullopt;
  CandidateCause clue = fault(at, at, trimmed(text));
  // A message may take a few lines before the first frame.
  std::size_t next = at + 1;
  while (next < lines.size() && next < at + 6 && !trim(lines[next].message).starts_with("at ") &&
         !has(lines[next].message, head))
    ++next;
  if (!trim(message_at(lines, next)).starts_with("at ")) {
    if (text.starts_with("Error") && clue.weight == Weight::Fault) clue.weight = Weight::Logged;
    return clue;
  }
  for (; next < lines.size(); clue.last = next++) {
    const std::string& line = lines[next].message;
    if (RE2::PartialMatch(line, cause, &text) ||
        (clue.text.starts_with("AggregateError") && RE2::PartialMatch(line, member, &text))) {
      clue = fault(next, next, text);
    } else if (has(line, head) || (!is_indented(line) && !trim(message_at(lines, next + 1)).starts_with("at "))) {
      break;
    }
  }
  return clue;
}

std::size_t last_indented(Lines lines, std::size_t at) {
  while (is_indented(message_at(lines, at + 1))) ++at;
  return at;
}

std::optional<CandidateCause> read_rust(Lines lines, std::size_t at) {
  static const RE2 panic(R"(^thread '.*?' (?:\(\d+\) )?panicked at (.*))");
  static const RE2 numbered(R"(^\s+(?:\d+: )?)");
  if (std::string place; RE2::PartialMatch(lines[at].message, panic, &place)) {
    if (!place.ends_with(':') || at + 1 == lines.size()) return fault(at, at, "panicked at " + place);
    return fault(at + 1, at + 1,
                 fmt::format("{} (panicked at {})", trim(lines[at + 1].message), place.substr(0, place.size() - 1)));
  }
  if (lines[at].message != "Caused by:" || !is_indented(message_at(lines, at + 1))) return std::nullopt;
  const std::size_t last = last_indented(lines, at);
  std::string text = lines[last].message;
  RE2::Replace(&text, numbered, "");
  return fault(last, last, text);
}

std::optional<CandidateCause> read_go(Lines lines, std::size_t at) {
  static const RE2 frame(R"(^(?:$|\s|goroutine \d+ |created by |\[signal |runtime stack:|[\w./*()\[\]·-]+\(.*\)$))");
  const std::string& text = lines[at].message;
  if (!text.starts_with("panic: ") && !text.starts_with("fatal error: ")) return std::nullopt;
  std::size_t last = at;
  while (last + 1 < lines.size() && has(lines[last + 1].message, frame)) ++last;
  return fault(at, last, text);
}

std::optional<CandidateCause> read_cpp(Lines lines, std::size_t at) {
  static const RE2 terminate(R"(terminate called after throwing an instance of '(.*)')");
  std::string type;
  if (!RE2::PartialMatch(lines[at].message, terminate, &type)) return std::nullopt;
  constexpr std::string_view kWhat = "what():";
  const std::string_view next = trim(message_at(lines, at + 1));
  if (!next.starts_with(kWhat)) return fault(at, at, "uncaught " + type);
  return fault(at + 1, at + 1, fmt::format("{}: {}", type, trim(next.substr(kWhat.size()))));
}

std::optional<CandidateCause> read_single_line(Lines lines, std::size_t at) {
  static const RE2 tool(
      R"(^(?:curl: \(\d+\) |psql:.*(?:ERROR|FATAL|error): |(?:ERROR|FATAL):  \S|[\w./-]+: (?:error|fatal): |fatal: |\S+: line \d+: |\S*sh: \d+: |\S+:\d+:in .*: ))"
      R"(|Assertion .* failed|^\S+: .*(?:No such file or directory|Permission denied|No space left on device|Connection refused|command not found))");
  static const RE2 labelled(R"((?i)^\W*(?:[\w.-]+: )?(?:error|fatal|exception)\b\W|\b\w+(?:Error|Exception): )");
  static const RE2 troubled(
      R"((?i)\b(?:errors?|fail(?:ed|ure|s)?|cannot|can't|could ?n[o']t|unable|denied|refused|invalid|missing|not found|no such|unauthori[sz]ed|forbidden|timed? ?out|unavailable|expired|rejected|unexpected|exception|out of memory)\b|\b(?:http|status|code)\W{1,3}[45]\d\d\b|실패|오류|에러)");
  static const RE2 untroubled(
      R"((?i)\b(?:0|no|zero|without) (?:errors?|fail\w*|missing|invalid|rejected)|(?:errors?|fail\w*|missing|invalid|rejected)\x22?\s*[=:]\s*(?:0\b|none|null|false|\[\])|timeout\s*[=:])");
  const Line& line = lines[at];
  // What goes wrong in a clean-up has seldom caused the failure.
  static const RE2 tidying(R"(^(?:rm|rmdir|umount|kill|.*: line \d+: kill): )");
  const bool is_tools = (has(line.text, tool) || has(line.message, tool)) && !has(line.message, tidying);
  if (!is_tools && (!has_content(line) || (line.level == Level::None && is_indented(line.message))))
    return std::nullopt;
  CandidateCause clue{at, last_indented(lines, at), trimmed(line.text), Weight::Hint};
  if (is_wrapper(line.message)) {
    clue.weight = Weight::Wrapper;
  } else if (is_tools && line.level != Level::Info && line.level != Level::Warning) {
    clue.weight = Weight::Fault;
  } else if (line.level == Level::Error ||
             (line.level == Level::None && has(line.message, labelled) && !has(line.message, untroubled))) {
    clue.weight = Weight::Logged;
  } else if (line.level == Level::Info || !has(line.message, troubled) || has(line.message, untroubled) ||
             tells_of_recovery(line)) {
    return std::nullopt;
  }
  // What is indented under a line may be a traceback of its own.
  if (is_traceback(message_at(lines, at + 1))) clue.last = at;
  return clue;
}

}  // namespace

std::optional<CandidateCause> read_clue(Lines lines, std::size_t at) {
  for (const auto read : {read_python, read_stack_trace, read_rust, read_go, read_cpp, read_single_line}) {
    if (auto clue = read(lines, at)) return clue;
  }
  return std::nullopt;
}

bool is_chain_link(std::string_view text) {
  const std::string_view words = trim(without_bars(text));
  return words.starts_with("The above exception was the direct cause") ||
         words.starts_with("During handling of the above exception");
}

bool has_content(const Line& line) {
  static const RE2 word(R"([\pL\pN])");
  static const RE2 filler(
      R"(^\s*(?:at \S.*[:(].*|File ".*", line \d+.*|\.\.\. \d+ .*|Node\.js v\d.*|\(Use .node --trace-.*|note: run with .RUST_BACKTRACE.*|stack backtrace:|\(Background on this error.*|\[(?:SQL|parameters): .*)"
      R"(|(?:DETAIL|HINT|CONTEXT|QUERY|STATEMENT|LINE \d+): .*|\++ .*|Try '.*--help' for more information\.)$)");
  return has(line.message, word) && !has(line.message, filler);
}

bool tells_of_recovery(const Line& line) {
  static const RE2 recovery(
      R"((?i)\b(?:retrying|recovered|reconnected|continuing|carrying on|falling back|ignor(?:ed|ing)|skipping|handled|succeeded)\b)");
  return has(line.message, recovery);
}

}  // namespace dagward::logscan
