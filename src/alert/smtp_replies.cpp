#include "alert/smtp_replies.hpp"

#include "dagward/model/text.hpp"
#include "dagward/model/units.hpp"

namespace dagward::alert {
namespace {

bool is_refusal(std::string_view reply) { return reply.starts_with('4') || reply.starts_with('5'); }

DeliveryResult refusal(const std::string& reply, DeliveryResult::Kind if_permanent) {
  return {reply.starts_with('5') ? if_permanent : DeliveryResult::Kind::TryAgain, "the mail server answered " + reply};
}

}  // namespace

void SmtpReplies::note_command(std::string_view command) {
  if (command.starts_with("RCPT ")) awaited_ = Subject::Recipient;
  if (command.starts_with("QUIT")) awaited_ = Subject::Session;
}

bool SmtpReplies::note_reply(std::string_view line) {
  line = trim(line);
  if (line.size() < 3 || !parse_integer(line.substr(0, 3)) || (line.size() > 3 && line[3] != ' ')) return false;
  if (awaited_ == Subject::Recipient) to_recipients_.emplace_back(line);
  if (awaited_ == Subject::Message) to_message_ = line;
  if (awaited_ == Subject::Session && is_refusal(line)) to_session_ = line;
  awaited_ = line.starts_with("354") ? Subject::Message : Subject::Session;
  return true;
}

DeliveryResult SmtpReplies::result_for(std::size_t recipient, const std::string& failure) const {
  using enum DeliveryResult::Kind;
  if (recipient < to_recipients_.size() && is_refusal(to_recipients_[recipient]))
    return refusal(to_recipients_[recipient], Refused);
  if (is_refusal(to_message_)) return refusal(to_message_, ContentRefused);
  if (failure.empty() || to_message_.starts_with('2')) return {};
  // A wrong password or sender is no fault of the message, which can wait until the settings are mended.
  return to_session_.empty() ? DeliveryResult{TryAgain, failure}
                             : refusal(to_session_ + " (" + failure + ")", TryAgain);
}

}  // namespace dagward::alert
