#include "engine/incidents/shared_signature.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "dagward/engine/signature.hpp"
#include "dagward/model/text.hpp"

namespace dagward::engine {
namespace {

constexpr std::string_view kDigits = "0123456789";

bool is_number(std::string_view text) {
  return !text.empty() && text.find_first_not_of(kDigits) == std::string_view::npos;
}

bool is_ip_address(std::string_view text) {
  const auto parts = split(text, '.');
  return parts.size() == 4 && std::ranges::all_of(parts, is_number);
}

/// Each collector asks its server for another path, and the server is what they share.
std::string without_url_paths(std::string_view cause) {
  std::string text;
  std::string_view before;
  for (const std::string_view word : split_words(cause)) {
    const std::size_t scheme_end = word.find("://");
    if (scheme_end != std::string_view::npos) {
      text += word.substr(0, word.find_first_of("/?", scheme_end + 3));
    } else if (before != "url:" || !word.starts_with('/')) {
      text += word;
    }
    text += ' ';
    before = word;
  }
  return text;
}

/// Returns the hosts and ports in the text. `signature_of` drops all numbers, but two servers are two causes.
std::string addresses_in(std::string text) {
  std::ranges::replace_if(
      text,
      [](unsigned char byte) {
        return std::isalnum(byte) == 0 && !std::string_view(".:->").contains(static_cast<char>(byte));
      },
      ' ');
  std::string addresses;
  std::string_view before;
  for (std::string_view word : split_words(text)) {
    // The near end of a connection has another port each time.
    if (const std::size_t arrow = word.find("->"); arrow != std::string_view::npos) word.remove_prefix(arrow + 2);
    word = word.substr(0, word.find_last_not_of(".:") + 1);
    const std::size_t colon = word.rfind(':');
    const std::string_view host = word.substr(0, colon);
    const bool has_port = colon != std::string_view::npos && is_number(word.substr(colon + 1)) &&
                          (is_ip_address(host) || (!host.empty() && !kDigits.contains(host.front())));
    if (has_port || is_ip_address(word) || (before == "port" && is_number(word))) addresses.append(word).push_back(' ');
    before = word;
  }
  return addresses;
}

std::string without_word(std::string text, const std::string& word) {
  const auto is_letter_at = [&](std::size_t place) {
    return place < text.size() && std::isalnum(static_cast<unsigned char>(text[place])) != 0;
  };
  for (std::size_t place = text.find(word); place != std::string_view::npos; place = text.find(word, place + 1)) {
    if (!is_letter_at(place - 1) && !is_letter_at(place + word.size())) text.replace(place, word.size(), " ");
  }
  return text;
}

}  // namespace

std::string shared_signature(const RunRecord& run, const TaskRecord* task) {
  const std::optional<Reason> reason = task != nullptr ? task->reason : run.reason;
  // Each script has its own exit code for one error. But if the log has no error, the code is all that is known.
  const int code = task != nullptr && task->cause_is_last_line ? task->exit_code.value_or(0) : 0;
  const auto form = [&](const std::string& cause) {
    return fmt::format("{} {}: {}@ {}", reason ? name_of(*reason) : "", code, signature_of(cause), addresses_in(cause));
  };
  const std::string cause = without_url_paths(task != nullptr ? task->cause : run.cause);
  return form(cause) + "\n" + form(without_word(cause, run.dag));
}

}  // namespace dagward::engine
