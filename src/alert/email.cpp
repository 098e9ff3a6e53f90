#include <cctz/time_zone.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <iomanip>
#include <sstream>

#include "alert/mail_address.hpp"
#include "alert/wording.hpp"
#include "dagward/alert/formats.hpp"
#include "dagward/model/text.hpp"

namespace dagward::alert {
namespace {

bool is_printable(unsigned char byte) { return byte >= ' ' && byte < 0x7f; }

/// Encodes a header's text by RFC 2047, in pieces that each hold whole characters.
std::string header_text(std::string_view text) {
  if (std::ranges::all_of(text, is_printable) && !text.contains("=?")) return std::string(text);
  constexpr std::size_t kLongestPiece = 42;
  std::vector<std::string> pieces{""};
  for (const char each : text) {
    const auto byte = static_cast<unsigned char>(each);
    if (pieces.back().size() > kLongestPiece && (byte & 0xC0U) != 0x80) pieces.emplace_back();
    pieces.back() += std::isalnum(byte) != 0 ? std::string(1, each) : fmt::format("={:02X}", byte);
  }
  return fmt::format("=?UTF-8?Q?{}?=", fmt::join(pieces, "?=\r\n =?UTF-8?Q?"));
}

/// Returns a display name without the quotes and backslashes that it may be written with.
std::string unquoted_name(std::string_view name) {
  if (name.size() < 2 || !name.starts_with('"') || !name.ends_with('"')) return std::string(name);
  std::string text;
  std::istringstream(std::string(name)) >> std::quoted(text);
  return text;
}

/// Writes an address for a header. Its name is encoded if it is not ASCII, and else quoted, since a comma or a colon
/// would end it.
std::string header_address(std::string_view address) {
  const auto [written_name, mailbox] = split_address(address);
  const std::string name = unquoted_name(written_name);
  if (name.empty()) return std::string(mailbox);
  if (!std::ranges::all_of(name, is_printable)) return fmt::format("{}\r\n <{}>", header_text(name), mailbox);
  // The configuration may have the name encoded already.
  if (name.starts_with("=?") && name.ends_with("?=")) return std::string(address);
  std::ostringstream quoted;
  quoted << std::quoted(name);
  return fmt::format("{} <{}>", quoted.str(), mailbox);
}

/// Encodes any text by RFC 2045 as short lines of ASCII, which every mail server accepts.
std::string quoted_printable(std::string_view text) {
  constexpr std::size_t kLongestLine = 75;
  std::string out;
  for (const std::string_view line : split(text, '\n')) {
    std::size_t width = 0;
    for (const char& each : line) {
      const auto byte = static_cast<unsigned char>(each);
      const bool is_plain = is_printable(byte) && each != '=' && (each != ' ' || &each != &line.back());
      const std::string piece = is_plain ? std::string(1, each) : fmt::format("={:02X}", byte);
      const bool breaks = width + piece.size() > kLongestLine;
      width = (breaks ? 0 : width) + piece.size();
      out.append(breaks ? "=\r\n" : "").append(piece);
    }
    out += "\r\n";
  }
  return out;
}

}  // namespace

std::string email_message(std::span<const Alert> alerts, const Origin& origin, const Channel& channel) {
  std::vector<std::string> contents;
  std::vector<std::string> texts;
  for (const Alert& alert : alerts) {
    contents.push_back(word(alert, origin).headline());
    texts.push_back(plain_text(alert, origin));
  }
  const std::string subject = "[dagward] " + (alerts.size() == 1 ? contents.front() : digest_title(alerts));
  if (alerts.size() > 1) texts.insert(texts.begin(), fmt::format("{}\n", fmt::join(contents, "\n")));
  const std::string body = fmt::to_string(fmt::join(texts, "\n----------------------------------------\n\n"));
  // The same message always gets the same id, so that a message that is delivered twice is shown once.
  const std::string id = fmt::format("{:016x}.{}@dagward.invalid",
                                     checksum(body, checksum(channel.name + format_time(alerts.back().at))), origin.id);
  std::vector<std::string> to;
  std::ranges::transform(channel.to, std::back_inserter(to), header_address);
  return fmt::format(
      "Date: {}\r\nFrom: {}\r\nTo: {}\r\nSubject: {}\r\nMessage-ID: <{}>\r\nAuto-Submitted: "
      "auto-generated\r\nMIME-Version: 1.0\r\n"
      "Content-Type: text/plain; charset=utf-8\r\nContent-Transfer-Encoding: quoted-printable\r\n\r\n{}",
      cctz::format("%a, %d %b %Y %H:%M:%S +0000", alerts.back().at, cctz::utc_time_zone()),
      header_address(channel.from), fmt::join(to, ",\r\n "), header_text(one_line(subject, 200)), id,
      quoted_printable(body));
}

}  // namespace dagward::alert
