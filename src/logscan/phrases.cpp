#include "logscan/phrases.hpp"

#include <re2/re2.h>

#include <algorithm>

namespace dagward::logscan {
namespace {

bool has_letter_or_digit(std::string_view text) {
  if (std::ranges::any_of(text, [](unsigned char byte) { return std::isalnum(byte) != 0; })) return true;
  if (text.empty()) return false;
  static const RE2 letter(R"([\pL\pN])");
  return has(text, letter);
}

}  // namespace

bool is_filler(std::string_view text) {
  static const RE2 filler(
      // Stack frames, and the lines that frame a stack trace.
      R"(^(?:at \S.*[:(].*|File ".*", line \d+.*|\.\.\. \d+ .*|#\d+ (?:\S+\(\d+\): |\{main\}|\[internal).*)"
      R"(|thrown in .*|.* called at \S+ line \d+)"
      R"(|(?:from )?\S+:\d+:in [`'][^']*'|\d+: 0x.*|.*\(most recent call \w+\):|(?i:stack ?(?:back)?trace:))"
      R"(|Node\.js v\d.*|\(Use .node --trace-.*|note: .*RUST_BACKTRACE.*|\(Background on this error.*)"
      R"(|Try '.*--help' for .*|(?:code|errno|syscall|path) \S+|Calls: .*|Tasks: TOP.*|(?i:compiled code at ).*)"
      // Quoted code, and the commands that `set -x` prints.
      R"(|\[(?:SQL|parameters): .*|(?:DETAIL|HINT|CONTEXT|QUERY|STATEMENT|LINE \d+): .*)"
      R"(|(?:\w+: ){0,2}(?i:query|command) was: .*|\d* *\|(?: .*)?|\++ .*)$)");
  return !has_letter_or_digit(text) || has(text, filler);
}

bool is_advice(std::string_view text) {
  static const RE2 advice(R"((?i)^\W*(?:(?:\S+ )?(?:hint|note|help|tip|usage):|N: |help \d)"
                          R"(|(?:please|see|try|consider|re-?run|run with|check the|make sure)\b)"
                          R"(|(?:for|to) (?:more|further|see|learn|fix|get|debug|resolve)\b|(?:if )?you |did you mean)"
                          R"(|more (?:details|info)|a complete log|this is (?:probably|likely|an issue)))");
  return has(text, advice);
}

bool is_progress(std::string_view text) {
  static const RE2 progress(R"((?i)^\W*(?:\S+: )?(?:\w{3,}ing|start\w*|step|begin)\b)"
                            R"(|\b(?:ok|done|started|completed?|finished|success\w*)\b|(?:\.\.\.|%|\[run\])$)");
  return has(text, progress);
}

Level label_in(std::string_view text) {
  static const RE2 warning(
      R"(^\W*(?:\S+: |PHP |npm )?(?i:warn(?:ing)?|deprecat\w+)\b|\wWarning: |:\d+: warning: |^(?:W: |Err:\d))");
  static const RE2 notice(R"(^(?:\S+: |PHP )?(?i:notice|info|debug):)");
  static const RE2 error(
      R"(^\W*(?:\S+:? )?(?i:(?:fatal |parse |internal )?error|fatal|critical|panic))"
      R"((?:\[\w+\]| \w*\d+(?: \(\w+\))?)? ?[:!])"
      R"(|^\W*(?:\S+: )?(?:Error|Fatal|Exception|Failure|error|fatal) |^(?:[A-Z]\w+ )+Error(?: in .*)?$)"
      R"(|\w(?:Error|Exception): |\b(?:ERROR|FATAL|PANIC):  ?\S|:\d+: (?:fatal )?error\b)"
      R"(|^(?:E: |E   |curl: \(\d+\) |\S+: line \d+: |\S*sh: \d+: |\S*make\S*: \*\*\* |CONFLICT |! \[))");
  if (has(text, warning)) return Level::Warning;
  if (has(text, notice)) return Level::Info;
  return has(text, error) ? Level::Error : Level::None;
}

std::string program_in_front(std::string_view text) {
  static const RE2 in_front(R"(^([a-z./][\w./+-]*):(?: |\S+: ))");
  static const RE2 label("^(?:error|fatal|warning)$");
  std::string name;
  return RE2::PartialMatch({text.data(), text.size()}, in_front, &name) && !has(name, label) ? name : "";
}

std::string without_false_alarms(std::string_view text) {
  static const RE2 false_alarm(
      R"((?i)\b(?:0|no|zero|without) (?:\w+ )?(?:errors?|fail\w*|missing|invalid|rejected))"
      R"(|(?:errors?|fail\w*|missing|invalid|rejected)\x22?\s*[=:]\s*(?:0(?:$|[^\w.])|none|null|false|\[\]))"
      R"(|\b(?:code|status|value|rc)\W{1,3}0\b|timeout\s*[=:]\s*\d)"
      R"(|(?:/|\B--?|--\w+-)(?:errors?|fail\w*|missing|invalid|timeout|exceptions?)\b)"
      R"(|\b(?:errors?|failed|missing|exceptions?)[./-]\w)");
  std::string words(text);
  RE2::GlobalReplace(&words, false_alarm, "_");
  return words;
}

bool says_failed(std::string_view text) {
  static const RE2 failed(
      R"((?i)\b(?:error|fail(?:ed|ure)|cannot|can't|can not|could ?n[o']t|unable|fatal|crashed)\b|실패|오류|에러)");
  return has(text, failed);
}

bool tells_of_trouble(std::string_view text) {
  static const RE2 trouble(
      R"((?i)\b(?:err|errors|fail(?:s|ures)?|exception|missing|unexpected\w*|unknown|bad|wrong|broken|not|\w+n't)"
      R"(|must|refusing|timeout|abort\w*|giving up|killed|unsuccessful\w*|vanished|problem|mismatch\w*)\b)");
  return says_failed(text) || has(text, trouble);
}

const RE2& reason_pattern() {
  static const RE2 reason(
      // Something is absent, or is there already.
      R"((?i)\b(?:no such|not found|has vanished|(?:does|do|did) ?n[o']t (?:exist|match|have))"
      R"(|already (?:exists|locked|in use|running)|file exists)"
      R"(|(?:cannot|can't|could ?n[o']t|unable to|didn't) (?:find|locate|connect|resolve|allocate))"
      R"(|no (?:module|package|rule|route|space)\b)"
      R"(|not (?:set|defined|installed|mounted|provided|available|a (?:valid|directory))|is a directory)"
      R"(|(?:is|are) (?:required|empty|locked)|undefined|undeclared|unbound|unmet)"
      // It is not allowed.
      R"(|denied|refused|rejected|forbidden|unauthori[sz]ed|not (?:permitted|allowed|authori[sz]ed|supported))"
      R"(|expired|read-only|(?:authentication|verification|login) (?:failed|required)|wrong password|self.signed)"
      // A limit is reached, or the other side is gone.
      R"(|out of (?:memory|range|bounds|disk)|exceeded|exhausted|too (?:many|large|long|big)|insufficient)"
      R"(|not enough|disk (?:is )?full|deadlock)"
      R"(|timed out|i/?o timeout|unreachable|unavailable|resource busy|reset by peer|lost connection|gone away)"
      R"(|closed the connection|not known|name resolution)"
      R"(|input/output error|stale file handle|segmentation fault|errno\W+\d)"
      // The input is wrong.
      R"(|invalid|illegal|malformed|corrupt\w*|truncated|unsupported|unrecogni[sz]ed|incompatible|mismatch)"
      R"(|conflict|violat(?:es|ion)|duplicate (?:key|entry))"
      R"(|syntax error|unexpected (?:token|character)|unknown (?:host|column|database|option|command))"
      R"(|division by zero|assertion .*failed)"
      R"(|(?:http(?:/[\d.]+)?|status|code|error|response)\W{1,3}[45]\d\d\b)"
      R"(|[45]\d\d (?:client |server |internal |bad )))"
      R"(|(?-i:\bE(?:NOENT|ACCES|PERM|NOSPC|CONN[A-Z]+|TIMEDOUT|NOTFOUND|ADDRINUSE)\b|SQLSTATE|ORA-\d))");
  return reason;
}

bool names_a_reason(std::string_view text) { return has(text, reason_pattern()); }

bool is_diagnostic(std::string_view text) {
  static const RE2 diagnostic(
      R"(\b(?:ERROR|FATAL|PANIC):  \S|\bERROR \d+ \(\w+\)|^\s*error\[\w+\]|:\d+: (?:fatal )?error: )"
      R"(|^\S+\.go:\d+:\d+: )");
  return has(text, diagnostic);
}

bool reports_an_exit(std::string_view text) {
  static const RE2 exit(R"(returned non-zero exit status \d+\W*$|^\S*make\S*: \*\*\* (?:.*Error \d+|Deleting|Waiting))"
                        R"(|line \d+: +\d+ (?:Aborted|Killed|Segmentation fault|Terminated|Done|Exit \d+))"
                        R"(|^(?:Aborted|Killed|Segmentation fault|Terminated)(?: \(core dumped\))?$)");
  return has(text, exit);
}

bool is_summary(std::string_view text) {
  // A colon and more words after any of these would give the reason.
  static const RE2 command_failed(
      R"((?i)(?:non-?zero (?:exit|code|status|return))"
      R"(|\b(?:exit(?:ed|ing)?|return(?:ed)?|failed|finished|terminated)[ -](?:with[ -])?(?:an? )?)"
      R"((?:non-?zero |error |exit |return )*(?:code|status|value|rc|error$))"
      R"(|\breturned \d+ exit|\bexit(?:ed with)? [1-9])[^:]*(?::\W*\d+\W*)?$|command failed(?::| with))"
      R"(|CalledProcessError|ChildFailedError|did not run successfully)");
  static const RE2 job_failed(
      R"((?i)^\W*(?:failed|aborted|failure)\W*$|^\w+ aborted!$)"
      R"(|(?:^\W*|[:\]] +|msg=.)(?:the )?(?:(?:\S+ ){0,2})"
      R"((?:job|task|step|run|script|process|build|pipeline|collector|command|stage|execution|compilation)"
      R"(|backup)\b[^:]{0,40} |\S+\.\w+ ))"
      R"((?:has |was |as )?(?:failed|aborted|failure|halted|terminated)(?: with (?:an )?(?:exception|errors?))?\W*)"
      R"((?:exiting|aborting|(?:please )?(?:see|check) .*)?\W*$)"
      R"(|(?:^\W*|: )(?:exiting|aborting|giving up|terminating))"
      R"((?:\W*$| (?:now|with|due to (?:\w+ )?(?:previous|error)|after)))"
      R"(|(?:^\W*|: )(?:encountered )?(?:an? )?(?:unexpected |unhandled |fatal |compilation )?(?:error|exception))"
      R"((?: (?:has )?occurred| on line \d+)?\W*$|(?:something|what) went wrong\W*$)");
  static const RE2 counts_errors(
      R"((?i)(?:\b\d+ (?:\w+ )?(?:errors?|failures?)\b|\b\d+ (?:\w+\S* )?failed\b)"
      R"(|\b(?:errors|failures|failed|error)(?: \w+)* ?(?:=|: +)\d+(?:$|[,;)]| \(| +\w+[=:]).*)[^:]*:?$)"
      R"(|\b(?:with|had|were|because of) (?:\w+ )?(?:errors|failures)\W*$)"
      R"(|(?:previous|above|earlier|due to \w+) errors?|errors? above|\.{4} \[(?:error|fail))");
  return has(text, command_failed) || has(text, job_failed) || has(text, counts_errors);
}

bool omits_why(std::string_view text) {
  static const RE2 what_failed(
      R"((?i)(?:\b(?:failed (?:to|\w+ing|for|after|at|in|on)|could ?n[o']t|cannot|can't|unable to|did not)"
      R"(|error (?:occurred|while|during|in|on|\w+ing)|exception (?:in|while|during))\b(?:[^:]|:\S)*)"
      R"(|\b(?:failed|failure|error|unsuccessful|aborted))\W*$)");
  static const RE2 why(R"((?i)\b(?:because|due to)\b)");
  return has(text, what_failed) && !has(text, why);
}

bool is_consequence(std::string_view text) {
  static const RE2 consequence(
      R"((?i)broken pipe|unexpected (?:end of file|EOF)|early EOF|unexpected disconnect)"
      R"(|connection unexpectedly closed|hung up unexpectedly|connection (?:is )?already closed)"
      R"(|transaction is aborted|transaction has been rolled back|error is not recoverable)"
      R"(|\(code \d+\) at \S+\(\d+\)|from versions: none|no matching distribution)"
      R"(|(?:retries|attempts) (?:exceeded|exhausted)\W*$|too many errors|bool(?:ean)? given)");
  return has(text, consequence);
}

bool is_about_tidying(std::string_view text) {
  static const RE2 tidying(
      R"(^(?:rm|rmdir|umount|kill|tput|mesg|stty|.*: line \d+: kill): |^(?:mkdir|createdb|createuser): .* exists)"
      R"(|(?i:\bclean(?:ing)?[ -]?up\b[^/.]))");
  return has(text, tidying);
}

bool says_it_retries(std::string_view text) {
  static const RE2 retries(R"((?i)\b(?:retrying|will retry|trying again|reconnecting)\b)");
  return has(text, retries);
}

bool says_it_goes_on(std::string_view text) {
  static const RE2 goes_on(
      R"((?i)\b(?:recovered|reconnected|continuing|carrying on|falling back|ignor(?:ed|ing)|skipping|handled)"
      R"(|using (?:the )?defaults?|(?:retry|attempt \d+) succeeded|succeeded (?:on|after))\b)");
  return has(text, goes_on);
}

}  // namespace dagward::logscan
