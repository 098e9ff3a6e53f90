#include "logscan/errors/findings.hpp"

#include <re2/re2.h>

#include <algorithm>

#include "logscan/errors/kinds.hpp"
#include "logscan/errors/passages.hpp"
#include "logscan/errors/recovery.hpp"
#include "logscan/excerpt.hpp"
#include "logscan/phrases.hpp"

namespace dagward::logscan {
namespace {

/// Whether the word "error" or "failure" only names a figure or a setting, as in "Error rate: 0.2%".
bool is_measure(std::string_view text) {
  static const RE2 measure(
      R"((?i)^\W*(?:\w+ ){0,3}(?:error|failure|exception)s?[ _])"
      R"((?:rate|count|ratio|budget|threshold|handling|handler|log|report|summary|tracking|margin)\b)"
      R"(|^\W*(?:\w+ ){0,3}error ?[:=] *-?\d+\.\d+(?:[^.\d]|$))");
  return has(text, measure);
}

/// Whether the line is the name of a file, as tar, rsync, zip and ls print it.
bool names_a_file(std::string_view text) {
  static const RE2 file(R"(^[^:]*(?:\.[A-Za-z]\w{0,4}|/)$|^\S*$|^[-dl][-rwxsStT]{9}[ .+])"
                        R"(|^(?:inflating|extracting|adding|creating|upload|download|copy|delete): )");
  return has(text, file);
}

/// Whether the line lists a commit, a test or a record, which may have any words.
bool is_listing(std::string_view text) {
  static const RE2 listing(R"(^(?:[*+-] )?[0-9a-f]{7,40} |^HEAD is now at |^(?:ok \d|[✓✔√<{\[]\W))"
                           R"(|(?:\.\.\. ?ok|\bPASSED)\b| \| )");
  return has(text, listing);
}

/// Whether the line has the form in which Perl, or a program with no logger, reports an error.
bool reads_as_report(std::string_view words) {
  static const RE2 report(R"(^\W*(?:\S+: )?(?:(?i:failed|unable) to|(?i:could ?n[o']t|cannot|can't) [a-z]|FAILED\b))"
                          R"(|^Error (?:\w+ing|in|on|while) |^Exception: |^Permission denied)"
                          R"(| at \S+ line \d+(?:, <\w*> line \d+)?\.$|^[\w.$]+(?:Error|Exception) \[\w+\]: )");
  return has(words, report);
}

/// Interpreters and compilers warn of what may break some day, and of nothing that has.
bool is_warning_about_code(std::string_view text) {
  static const RE2 about_code(R"(\wWarning: |:\d+: warning: |(?i:deprecat)|^Use of uninitialized )");
  return has(text, about_code);
}

/// Many a healthy job counts a few bad records now and then.
bool is_tally(std::string_view text) {
  static const RE2 tally(
      R"((?i)\b\d+ (?:\w+\S* )?(?:errors?|fail\w+)\b|\b(?:errors?|fail\w+)(?: \w+)* ?[=:] *\d+(?:$|[,;) ]))");
  return has(text, tally);
}

bool is_tally_of_nothing(std::string_view text) {
  static const RE2 nothing(R"(^(?:\w+(?: \w+){0,2} ?[:=] *)?0$)");
  return has(text, nothing);
}

Certainty certainty_without_level(const JudgedLine& line, std::string_view words) {
  const Verdict& verdict = line.verdict;
  if ((is_listing(words) && verdict.program.empty()) || indentation(line.message) > 1) return Certainty::None;
  // Scripts often remove a file that may not be there, and make a folder that may.
  if (!verdict.program.empty() && is_about_tidying(words)) return Certainty::Doubtful;
  if (reads_as_report(words)) return Certainty::Sure;
  if (verdict.weight == Weight::Summary) return is_tally(words) ? Certainty::Doubtful : Certainty::Sure;
  const bool has_form_of_error = !verdict.program.empty() || verdict.weight == Weight::Specific;
  if ((has_form_of_error && verdict.weight >= Weight::Vague) || (verdict.has_reason && says_failed(words)))
    return Certainty::Sure;
  return verdict.has_reason || says_failed(words) ? Certainty::Doubtful : Certainty::None;
}

/// Programs often log at this level the errors that they swallow, but also the records that they pass over.
Certainty certainty_of_warning(const JudgedLine& line, std::string_view words) {
  const Verdict& verdict = line.verdict;
  const bool says_why = verdict.has_reason || words.contains(": ");
  const bool is_error = says_failed(words) && says_why && verdict.weight != Weight::Summary;
  if (is_diagnostic(line.text) || (is_error && !says_it_goes_on(words))) return Certainty::Sure;
  return verdict.has_reason || says_failed(words) ? Certainty::Doubtful : Certainty::None;
}

/// How sure it is that the line tells of an error, whatever the program has then done about it.
Certainty certainty_of(const JudgedLine& line) {
  const Verdict& verdict = line.verdict;
  const std::string words = without_false_alarms(trim(line.message));
  if (verdict.weight == Weight::Filler) return Certainty::None;
  // What looks like a level may be a tally, as in "PASS=9 ERROR=1".
  if (line.message.starts_with('=')) return line.message.starts_with("=0") ? Certainty::None : Certainty::Doubtful;
  if (is_tally_of_nothing(trim(line.message))) return Certainty::None;
  if (verdict.level == Level::Error && line.level == Level::Error) return Certainty::Sure;
  if ((verdict.level != Level::Error && is_warning_about_code(words)) || is_measure(words) || is_advice(words))
    return Certainty::None;
  if (line.level == Level::None && names_a_file(trim(line.message)) && !reads_as_report(words)) return Certainty::None;
  switch (verdict.level) {
    // The label itself was a false alarm, as in "Error: none".
    case Level::Error: return words.starts_with('_') ? Certainty::None : Certainty::Sure;
    case Level::Warning: return certainty_of_warning(line, words);
    case Level::Info: return verdict.weight >= Weight::Summary ? Certainty::Doubtful : Certainty::None;
    case Level::None: break;
  }
  return certainty_without_level(line, words);
}

/// Taking out colour codes and JSON escapes may have joined the pieces of a secret.
std::vector<JudgedLine> masked_lines(std::string_view text, const Masker& masker) {
  std::vector<JudgedLine> lines;
  for (Line& line : read_lines(text)) {
    for (std::string* form : {&line.shown, &line.text, &line.message})
      *form = masker.masked(one_line(*form, std::string::npos));
    lines.push_back({std::move(line)});
  }
  return lines;
}

/// The function in which the exception was thrown tells a new KeyError from a usual one.
std::string thrower_of(const Clue& trace, Lines lines) {
  if (const std::string_view next = message_at(lines, trace.line + 1); trim(next).starts_with("at "))
    return function_in(next);
  for (std::size_t above = 1; above <= std::min<std::size_t>(trace.line, 4); ++above) {
    if (const std::string& frame = lines[trace.line - above].message; frame.contains("File \""))
      return function_in(frame);
  }
  return "";
}

/// Returns the stack trace of the passage, and the line at which it begins.
std::optional<std::pair<Clue, std::size_t>> trace_in(Lines lines) {
  for (std::size_t start = 0; start < std::min<std::size_t>(lines.size(), 3); ++start) {
    if (auto trace = read_trace(lines, start)) return std::pair(std::move(*trace), start);
    // This traceback was cut short, or each of its lines has a prefix that no known logger writes.
    if (const std::string& first = lines[start].message; first.ends_with(kTraceback)) {
      const std::string_view last = lines.back().message;
      const std::string_view exception = trim(last.substr(std::min(first.size() - kTraceback.size(), last.size())));
      return std::pair(Clue{.line = lines.size() - 1, .text = std::string(exception.empty() ? kTraceback : exception)},
                       start);
    }
  }
  return std::nullopt;
}

/// `function` is the one that has thrown the error, if that is known.
void add(Findings& findings, Judgement judgement, Finding finding, std::string_view message,
         std::string_view function) {
  findings.depend_on_place |= judgement.depends_on_place;
  if (judgement.certainty == Certainty::None) return;
  LoggedError& error = finding.error;
  error.is_transient = judgement.certainty == Certainty::Doubtful;
  // Doubtful errors that come and go must not make a sure one with the same words usual.
  std::string marks(error.is_transient ? 1 : 0, '?');
  error.kind = kind_of(trim(message), marks.append(function));
  error.line = one_line(trim(error.line), kLongestCause);
  findings.all.push_back(std::move(finding));
}

void add_trace(Findings& findings, const Passage& passage, Lines lines, const Clue& trace, std::size_t start) {
  const Line heading = start > 0 ? Line(lines.front()) : read_lines(last_lines(passage.before, 1)).front();
  const Judgement judgement =
      after_recovery(Certainty::Sure, {trace.text, true, heading.message, heading.level != Level::None, passage.after});
  // A network error is thrown wherever the program happens to be waiting.
  add(findings, judgement, {{.line = trace.text, .is_traceback = true}, trace.line}, trace.text,
      is_passing(trace.text) ? "" : thrower_of(trace, lines));
}

/// `detail` is the exception below the line, if there is one.
void add_line(Findings& findings, const Passage& passage, Lines lines, std::size_t at, const std::string& detail) {
  const JudgedLine& line = lines[at];
  const Certainty certainty = certainty_of(line);
  if (certainty == Certainty::None) return;
  const std::string about = line.verdict.has_reason || detail.empty() ? line.message : line.message + ": " + detail;
  add(findings, after_recovery(certainty, {.text = about, .after = passage.after}), {{.line = line.text}, at},
      line.message, "");
}

}  // namespace

Findings find_errors(const Passage& passage, const Masker& masker) {
  std::vector<JudgedLine> lines = masked_lines(passage.text, masker);
  for (JudgedLine& line : lines) line.verdict = judge(line);
  Findings findings;
  if (const auto found = trace_in(lines)) {
    const auto& [trace, start] = *found;
    add_trace(findings, passage, lines, trace, start);
    if (start > 0) add_line(findings, passage, lines, 0, trace.text);
    return findings;
  }
  if (JudgedLine& first = lines.front(); lines.size() > 1 && trim(first.message).ends_with(':')) {
    first.text.append(" ").append(trim(lines[1].text));
    first.message.append(" ").append(trim(lines[1].message));
    first.verdict = judge(first);
  }
  // The second line may have been taken into the passage only because it looks like a part of a trace.
  for (std::size_t at = 0; at < std::min<std::size_t>(lines.size(), 2) && findings.all.empty(); ++at)
    add_line(findings, passage, lines, at, "");
  return findings;
}

std::string excerpt_of(const Passage& passage, std::size_t line, const Masker& masker) {
  const std::string_view all(passage.before.begin(), passage.after.end());
  // The lines before end with a line break, which `read_lines` takes for the start of one more.
  return excerpt_at(masked_lines(all, masker), read_lines(passage.before).size() - 1 + line);
}

}  // namespace dagward::logscan
