#pragma once

// The wording by which programs tell of errors. Each function takes the message of one line, without its indentation.

#include "logscan/lines.hpp"

namespace dagward::logscan {

/// Whether it is a stack frame, a separator, a footer, or code that an error quotes.
bool is_filler(std::string_view text);
/// Whether it tells the reader what to do, as in "See the manual".
bool is_advice(std::string_view text);
/// Whether it announces a step or its success, as in "Loading orders".
bool is_progress(std::string_view text);

/// Returns the level of a label such as "error:", "tar: warning:" or "KeyError:".
Level label_in(std::string_view text);
/// Returns the name in "tar: ...", or an empty text.
std::string program_in_front(std::string_view text);

/// Removes what only looks like trouble, such as "0 errors" and "error.log".
std::string without_false_alarms(std::string_view text);
/// Whether it has a word like "failed" or "cannot".
bool says_failed(std::string_view text);
/// Whether it says that something failed, or has a weaker word like "missing".
bool tells_of_trouble(std::string_view text);
/// Matches a well-known reason, such as "Permission denied" or an HTTP status.
const re2::RE2& reason_pattern();
bool names_a_reason(std::string_view text);
/// Whether it has the form of an error from a database or a compiler, which always gives its reason.
bool is_diagnostic(std::string_view text);

/// Whether it reports how a child process ended.
bool reports_an_exit(std::string_view text);
/// Whether it says that the whole job failed, or counts its errors.
bool is_summary(std::string_view text);
/// Whether it ends with what failed, as in "could not load orders", with no reason after that.
bool omits_why(std::string_view text);
/// Whether it is an error that another one usually causes, such as a broken pipe.
bool is_consequence(std::string_view text);
/// Whether it comes from setting up or cleaning up, where scripts expect errors.
bool is_about_tidying(std::string_view text);

bool says_it_retries(std::string_view text);
bool says_it_goes_on(std::string_view text);

}  // namespace dagward::logscan
