#include "logscan/choice.hpp"

#include <algorithm>

#include "logscan/traces.hpp"

namespace dagward::logscan {
namespace {

/// After this many ordinary lines, the next error belongs to another failure.
constexpr int kLinesBetweenFailures = 3;
/// After this many ordinary lines, the program has plainly gone on, or is cleaning up at length.
constexpr int kLinesUntilFar = 40;

/// Whether the clue is sure enough to explain a failure however much is printed after it.
bool lasts(const Clue& clue) {
  if (clue.form != Form::Message) return clue.verdict.weight > Weight::Summary;
  return clue.verdict.weight == Weight::Specific && (clue.verdict.has_reason || !clue.verdict.program.empty());
}

/// Whether a log that ends with this many ordinary lines after the clue has failed for some other reason.
bool is_forgotten(const Clue& clue, int lines_after) {
  if (clue.verdict.recovery != Recovery::None) return lines_after > 0;
  if (clue.verdict.weight == Weight::Hint && clue.verdict.level == Level::None)
    return lines_after >= kLinesBetweenFailures;
  return lines_after > kLinesUntilFar && clue.form == Form::Message && !lasts(clue);
}

/// An error that is retried may still be why the program gives up. One that is passed over seldom is.
void note_recovery(Clue& clue, Recovery recovery) {
  if (recovery == Recovery::None || clue.form == Form::Crash) return;
  clue.form = Form::Message;
  clue.verdict.recovery = recovery;
  clue.verdict.weight = std::min(clue.verdict.weight, recovery == Recovery::Retries ? Weight::Vague : Weight::Hint);
}

bool are_of_one_program(const Clue& one, const Clue& other) {
  return !one.verdict.program.empty() && one.verdict.program == other.verdict.program;
}

bool replaces_in_one_failure(const Clue& next, const Clue& standing) {
  const Weight weight = next.verdict.weight;
  // An exception is what ended the program, unless it only passes on the error before it.
  if (next.form != Form::Message) {
    const bool says_more = standing.verdict.has_reason || standing.verdict.weight == Weight::Specific;
    return standing.form != Form::Crash && (weight == Weight::Specific || !says_more);
  }
  if (standing.form != Form::Message && lasts(standing)) return false;
  if (weight != standing.verdict.weight) return weight > standing.verdict.weight;
  return next.verdict.has_reason && !standing.verdict.has_reason &&
         (weight != Weight::Specific || are_of_one_program(next, standing));
}

bool replaces_earlier_failure(const Clue& next, const Clue& standing) {
  const Weight weight = next.verdict.weight;
  if (weight == Weight::Specific || next.form != Form::Message) return true;
  return !lasts(standing) && weight >= std::min(standing.verdict.weight, Weight::Vague);
}

class Chooser {
 public:
  void see_ordinary_line(Recovery recovery) {
    if (standing_ && recovery != Recovery::None && lines_since_error_ < kLinesBetweenFailures) {
      note_recovery(*standing_, recovery);
      lines_since_failure_ = 0;
    } else {
      ++lines_since_error_;
      ++lines_since_failure_;
    }
  }

  void see(Clue clue) {
    const Weight weight = clue.verdict.weight;
    if (!standing_ || replaces_standing(clue)) {
      standing_ = std::move(clue);
    } else if (weight == Weight::Hint) {
      return see_ordinary_line(Recovery::None);
    }
    if (weight != Weight::Summary || standing_->verdict.weight == Weight::Summary) lines_since_error_ = 0;
    lines_since_failure_ = 0;
  }

  [[nodiscard]] std::optional<Choice> choice() const {
    if (!standing_ || is_forgotten(*standing_, lines_since_failure_)) return std::nullopt;
    return Choice{*standing_, lines_since_failure_ > kLinesUntilFar};
  }

 private:
  [[nodiscard]] bool replaces_standing(const Clue& next) const {
    // Programs such as psql go on after an error, and print its consequences between their ordinary lines.
    const bool is_near =
        lines_since_error_ < (are_of_one_program(next, *standing_) ? kLinesUntilFar : kLinesBetweenFailures);
    if (next.verdict.weight == Weight::Summary) return !is_near && standing_->verdict.weight <= Weight::Hint;
    return is_near ? replaces_in_one_failure(next, *standing_) : replaces_earlier_failure(next, *standing_);
  }

  std::optional<Clue> standing_;
  int lines_since_error_ = 0;
  int lines_since_failure_ = 0;  ///< Unlike the count above, this also starts again at a summary.
};

}  // namespace

std::optional<Choice> choose_clue(Lines lines) {
  Chooser chooser;
  for (std::size_t at = 0; at < lines.size(); ++at) {
    auto clue = read_trace(lines, at);
    // The error that introduces a stack trace says what the program does about it.
    if (clue && at > 0 && lines[at - 1].verdict.level == Level::Error)
      note_recovery(*clue, lines[at - 1].verdict.recovery);
    if (!clue) clue = read_message(lines, at);
    if (clue) {
      note_recovery(*clue, clue->verdict.recovery);
      at = clue->last;
      chooser.see(std::move(*clue));
    } else if (lines[at].verdict.weight == Weight::Ordinary) {
      chooser.see_ordinary_line(lines[at].verdict.recovery);
    }
  }
  return chooser.choice();
}

}  // namespace dagward::logscan
