#include "logscan/errors/recovery.hpp"

#include <re2/re2.h>

#include <algorithm>

#include "dagward/model/text.hpp"
#include "logscan/phrases.hpp"

namespace dagward::logscan {
namespace {

bool is_about_network(std::string_view text) {
  static const RE2 connecting(R"((?i)connect|ECONN|refused|unreachable|resolve|starting up|not ready)");
  return is_passing(text) || has(text, connecting);
}

bool announces_another_try(std::string_view text) {
  static const RE2 another_try(
      R"((?i)\bre-?try(?: ?#?\d| in\b| after\b)|\bretrie[ds] left|\btry(?:ing)? again in\b|\bback(?:ing)?[ -]?off\b)"
      R"(|\b(?:sleeping|waiting) (?:for )?\d|\b(?:attempt|try) #?\d)");
  return says_it_retries(text) || has(text, another_try);
}

bool says_it_gives_up(std::string_view text) {
  static const RE2 gives_up(R"((?i)\b(?:giving up|gave up|not retrying|no (?:more )?retries|all (?:\d+ )?\w+ failed)"
                            R"(|after \d+ (?:attempts|tries|retries)|(?:retries|attempts) exhausted)\b)");
  return has(text, gives_up);
}

bool says_it_has_another_way(std::string_view text) {
  static const RE2 another_way(R"((?i)\b(?:fall(?:ing|s)? ?back|using (?:the )?(?:default|cache)\w*)"
                               R"(|recovered|reconnected|succeeded (?:on|after))\b)");
  return has(text, another_way);
}

/// Whether a line beside an error says that the program tries that again, and does not speak of another error.
bool retries_same_error(std::string_view line, std::string_view error) {
  if (!says_it_retries(line) && !(is_about_network(error) && announces_another_try(line))) return false;
  if (is_passing(line)) return is_passing(error);
  return is_about_network(error) || !names_a_reason(line);
}

bool is_tried_again_after(const ErrorInPlace& error) {
  // The first of these is the empty rest of the error's own line.
  const auto lines = split(error.after, '\n');
  return std::ranges::any_of(std::span(lines).first(std::min<std::size_t>(lines.size(), 3)),
                             [&](std::string_view line) { return retries_same_error(line, error.text); });
}

/// Another try seldom mends a bug or a wrong password.
Certainty after_another_try(const ErrorInPlace& error) {
  const bool lasts = (error.is_trace || names_a_reason(error.text)) && !is_about_network(error.text);
  return lasts ? Certainty::Doubtful : Certainty::None;
}

/// The line above a trace may be the logger's heading for it, or the program's last words before it crashed. A heading
/// seldom gives the reason, since the trace does.
Certainty after_retry_in_heading(const ErrorInPlace& error) {
  if (error.has_logged_heading && !is_passing(error.heading) && !names_a_reason(error.heading))
    return after_another_try(error);
  return trim(error.after).empty() ? Certainty::Sure : Certainty::Doubtful;
}

}  // namespace

bool is_passing(std::string_view text) {
  static const RE2 passing(
      R"((?i)timed? ?out(?:[^=]|$)|deadline exceeded|too many requests|rate.?limit|throttl|slow ?down|temporar(?:il)?y )"
      R"((?:fail|error)|unavailable|bad gateway|internal server error|\b5\d\d server)"
      R"(|(?:http(?:/[\d.]+)?|status|code|error|response|returned|got)\W{1,3}(?:408|429|5\d\d)\b)"
      R"(|reset by peer|connection (?:reset|aborted|closed|lost|broken)|ECONNRESET|EAI_AGAIN|hang up)"
      R"(|remote ?(?:end closed|disconnected)|empty reply|deadlock|could not serialize|is locked)");
  // A statement that has run into its limit would do so again.
  return has(text, passing) && !text.contains("statement timeout");
}

Judgement after_recovery(Certainty certainty, const ErrorInPlace& error) {
  static const RE2 numbered_try(R"((?i)\b(?:attempt|try) #?(\d{1,9}) ?(?:/|of) ?(\d{1,9})\b)");
  if (says_it_gives_up(error.text) || says_it_gives_up(error.heading)) return {certainty};
  int number = 0;
  int most = 0;
  if (RE2::PartialMatch({error.text.data(), error.text.size()}, numbered_try, &number, &most))
    return {number == most && !says_it_retries(error.text) ? certainty : after_another_try(error), true};
  if (!error.is_trace && announces_another_try(error.text)) return {after_another_try(error)};
  if (is_tried_again_after(error)) return {after_another_try(error), true};
  if (retries_same_error(error.heading, error.text)) return {after_retry_in_heading(error), true};
  const bool may_have_passed = !error.is_trace && (is_passing(error.text) || says_it_has_another_way(error.text));
  return {may_have_passed ? Certainty::Doubtful : certainty};
}

}  // namespace dagward::logscan
