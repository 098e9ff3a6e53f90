#include "dagward/alert/delivery.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "alert/mail_address.hpp"
#include "alert/transfer.hpp"
#include "dagward/alert/formats.hpp"
#include "dagward/logscan/masker.hpp"
#include "dagward/model/text.hpp"
#include "dagward/os/machine.hpp"

namespace dagward::alert {
namespace {

using enum DeliveryResult::Kind;

constexpr std::size_t kMostInAnEmail = 200;

/// `dagward alert test` must have its answer before the command gives up on the daemon.
constexpr Duration kLongestTestAnswer = 1min;

DeliveryResult::Kind kind_of_failure(ChannelType type, long status) {
  if (status == 400 || status == 413 || status == 422) return ContentRefused;
  // A webhook's 404 may be a deploy in progress.
  return type == ChannelType::Slack && (status == 403 || status == 404 || status == 410) ? Refused : TryAgain;
}

DeliveryResult result_of(const Channel& channel, const Reply& reply) {
  // The message has been accepted even if the rest of the answer is lost.
  if (reply.status / 100 == 2) return {};
  if (!reply.failure.empty()) return {TryAgain, reply.failure};
  const std::string_view words = trim(reply.body).starts_with('<') ? "" : trim(reply.body);
  return {kind_of_failure(channel.type, reply.status),
          fmt::format("it answered {}{}{}", reply.status, words.empty() ? "" : ": ", words), reply.retry_after};
}

DeliveryResult result_of(std::string error) { return {error.empty() ? Delivered : TryAgain, std::move(error)}; }

DeliveryResults send(const Channel& channel, const std::vector<std::string>& recipients, const Origin& origin,
                     std::span<const Alert> alerts, Patience patience, const std::atomic<bool>& give_up) {
  const auto post = [&](const std::string& body) {
    return DeliveryResults{{"", result_of(channel, post_json(channel, body, patience, give_up))}};
  };
  switch (channel.type) {
    case ChannelType::Slack: return post(slack_body(alerts, origin));
    case ChannelType::PagerDuty: return post(pagerduty_body(alerts.front(), origin, channel.routing_key));
    case ChannelType::Email:
      return send_mail(channel, recipients, email_message(alerts, origin, channel), patience, give_up);
    case ChannelType::Command:
      return {{"", result_of(run_command(channel, webhook_body(alerts.front(), origin) + "\n", give_up))}};
    case ChannelType::Webhook: break;
  }
  return post(webhook_body(alerts.front(), origin));
}

/// Returns what to mask in an error, since a server may repeat any part of what it was sent.
std::vector<std::string> secrets_of(const Channel& channel) {
  constexpr std::size_t kShortestToken = 8;
  std::vector<std::string> secrets = channel.secrets;
  secrets.insert(secrets.end(), {channel.url, channel.routing_key, channel.password});
  std::string parts = channel.url;
  for (const std::string& header : channel.headers) parts += " " + header.substr(header.find(':'));
  std::ranges::replace_if(parts, [](char each) { return std::string_view("/?&=:@").contains(each); }, ' ');
  for (const std::string_view part : split_words(parts)) {
    if (part.size() >= kShortestToken) secrets.emplace_back(part);
  }
  return secrets;
}

}  // namespace

Patience patience_with(ChannelType type) {
  // PagerDuty merges a second copy with the first, so a page loses nothing by an early retry.
  if (type == ChannelType::PagerDuty) return {};
  // RFC 5321 gives a mail server ten minutes.
  return {.answer = type == ChannelType::Email ? 10min : 2min};
}

std::vector<std::string> recipients_of(const Channel& channel) {
  return channel.type == ChannelType::Email ? channel.to : std::vector<std::string>(1);
}

std::string recipient_name(const Channel& channel, const std::string& recipient) {
  if (channel.to.size() < 2) return channel.name;
  if (logscan::Masker(channel.secrets).finds_secret_in(recipient)) {
    return fmt::format("{}:recipient-{}", channel.name,
                       std::ranges::find(channel.to, recipient) - channel.to.begin() + 1);
  }
  return fmt::format("{}:{}", channel.name, split_address(recipient).mailbox);
}

std::size_t how_many_fit(const Channel& channel, const Origin& origin, std::span<const Alert> alerts) {
  if (channel.type == ChannelType::Slack) return slack_capacity(alerts, origin);
  return std::min(alerts.size(), channel.type == ChannelType::Email ? kMostInAnEmail : 1);
}

bool shorten(Alert& alert) {
  static const std::string note = "The channel refused this alert in full, so some of it is left out.";
  IncidentDetails& trouble = alert.trouble;
  if (!trouble.log.empty() || !trouble.commits.empty()) {
    trouble.log.clear();
    trouble.commits.clear();
    trouble.commit_count = 0;
  } else if (!trouble.cause.empty()) {
    // The cause is a line of the log too.
    trouble.cause.clear();
    trouble.failures.clear();
    trouble.failed_tasks.clear();
  } else {
    return false;
  }
  if (std::ranges::count(trouble.notes, note) == 0) trouble.notes.push_back(note);
  return true;
}

DeliveryResults deliver(const Channel& channel, const std::vector<std::string>& recipients, const Origin& origin,
                        std::span<const Alert> alerts, Patience patience, const std::atomic<bool>& give_up) {
  DeliveryResults results = send(channel, recipients, origin, alerts, patience, give_up);
  const logscan::Masker masker(secrets_of(channel));
  for (auto& [recipient, result] : results) result.error = one_line(masker.masked(result.error), 300);
  return results;
}

std::string test_channel(const Channel& channel, const Origin& origin, const std::string& actor) {
  const std::atomic<bool> never = false;
  const Time now = os::now().wall;
  Alert alert{.kind = IncidentKind::Test,
              .at = now,
              .opened_at = now,
              .count = 1,
              .trouble = {.summary = fmt::format("This is a test of the channel {}", channel.name),
                          .cause = fmt::format("nothing is wrong; {} ran 'dagward alert test'", actor)}};
  // An alert that was resolved at once would page nobody, and so would prove nothing.
  if (channel.type == ChannelType::PagerDuty) alert.trouble.cause += ". Resolve this alert by hand";
  Patience patience = patience_with(channel.type);
  patience.answer = std::min(patience.answer, kLongestTestAnswer);
  const DeliveryResults results = deliver(channel, recipients_of(channel), origin, {&alert, 1}, patience, never);
  const std::string& first_error = results.begin()->second.error;
  if (std::ranges::all_of(results, [&](const auto& each) { return each.second.error == first_error; }))
    return first_error;
  std::vector<std::string> errors;
  for (const auto& [recipient, result] : results) {
    if (result.kind != Delivered)
      errors.push_back(fmt::format("{}: {}", recipient_name(channel, recipient), result.error));
  }
  return fmt::to_string(fmt::join(errors, "; "));
}

}  // namespace dagward::alert
