#include "logscan/verdict.hpp"

#include <algorithm>

#include "dagward/model/text.hpp"
#include "logscan/phrases.hpp"

namespace dagward::logscan {
namespace {

Weight weight_of_error(std::string_view words, bool has_reason) {
  if (reports_an_exit(words)) return Weight::Summary;
  if (is_consequence(words)) return Weight::Vague;
  if (has_reason) return Weight::Specific;
  if (is_summary(words)) return Weight::Summary;
  return omits_why(words) ? Weight::Vague : Weight::Specific;
}

/// A line with no level has only its wording and its shape to show that it is an error.
Weight weight_without_level(const Line& line, const Verdict& verdict, std::string_view words, Weight as_error) {
  if (!verdict.has_reason && indentation(line.message) > 1) return Weight::Ordinary;
  // An error may quote a whole web page.
  if (words.starts_with('<')) return Weight::Hint;
  const std::size_t colon = words.rfind(": ");
  const bool gives_why = colon != std::string_view::npos && (verdict.has_reason || says_failed(words.substr(0, colon)));
  if (gives_why || !verdict.program.empty()) return as_error;
  return verdict.has_reason || as_error == Weight::Vague || says_failed(words) ? Weight::Vague : Weight::Hint;
}

Weight weight_of_trouble(const Line& line, const Verdict& verdict, std::string_view words) {
  const Weight as_error = weight_of_error(words, verdict.has_reason);
  if (as_error == Weight::Summary) return as_error;
  if (!verdict.has_reason && is_advice(words)) return verdict.level == Level::Error ? Weight::Hint : Weight::Ordinary;
  if (is_about_tidying(words)) return Weight::Hint;
  switch (verdict.level) {
    case Level::Error: return as_error;
    case Level::Warning: return verdict.has_reason ? Weight::Vague : Weight::Hint;
    case Level::Info: return verdict.has_reason && says_failed(words) ? Weight::Hint : Weight::Ordinary;
    case Level::None: break;
  }
  return weight_without_level(line, verdict, words, as_error);
}

Recovery recovery_in(std::string_view words) {
  if (says_it_retries(words)) return Recovery::Retries;
  return says_it_goes_on(words) ? Recovery::GoesOn : Recovery::None;
}

}  // namespace

Verdict judge(const Line& line) {
  const std::string_view message = trim(line.message);
  if (is_filler(message)) return {};
  // A program often passes on the errors of its child at the level of information.
  const Level label = line.level == Level::Warning ? Level::None : label_in(message);
  Verdict verdict{Weight::Ordinary, recovery_in(message), label == Level::None ? line.level : label};
  const std::string words = without_false_alarms(message);
  verdict.has_reason = names_a_reason(words) || is_diagnostic(line.text);
  if (verdict.level != Level::Error && !verdict.has_reason && !tells_of_trouble(words)) {
    if (reports_an_exit(words) || is_summary(words)) verdict.weight = Weight::Summary;
    return verdict;
  }
  verdict.program = program_in_front(message);
  verdict.weight = weight_of_trouble(line, verdict, words);
  return verdict;
}

Verdict judge_error(std::string_view text) {
  const bool has_reason = names_a_reason(text) || is_diagnostic(text);
  return {.weight = weight_of_error(text, has_reason), .level = Level::Error, .has_reason = has_reason};
}

}  // namespace dagward::logscan
