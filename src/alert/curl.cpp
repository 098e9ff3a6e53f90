#include <fmt/format.h>
#include <fmt/ranges.h>
#include <netdb.h>

#include <algorithm>
#include <array>
#include <memory>

#include "alert/libcurl.hpp"
#include "alert/mail_address.hpp"
#include "alert/smtp_replies.hpp"
#include "alert/transfer.hpp"
#include "dagward/model/text.hpp"
#include "dagward/model/version.hpp"
#include "dagward/os/machine.hpp"

namespace dagward::alert {
namespace {

constexpr long kConnectSeconds = 10;
constexpr std::size_t kKeptReply = 1000;

std::optional<std::string> part_of(const std::string& url, CURLUPart part, unsigned flags = 0) {
  const std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> parsed(libcurl().curl_url(), libcurl().curl_url_cleanup);
  char* text = nullptr;
  if (libcurl().curl_url_set(parsed.get(), CURLUPART_URL, url.c_str(), flags) != CURLUE_OK ||
      libcurl().curl_url_get(parsed.get(), part, &text, flags) != CURLUE_OK)
    return std::nullopt;
  return std::unique_ptr<char, decltype(&curl_free)>(text, libcurl().curl_free).get();
}

bool is_loopback(const std::string& url) {
  const std::string host = part_of(url, CURLUPART_HOST).value_or("");
  return host == "localhost" || host == "[::1]" ||
         (host.starts_with("127.") && host.find_first_not_of("0123456789.") == std::string::npos);
}

/// Looks the URL's host up on this thread, and gives `HOST:PORT:ADDRESS,...` as libcurl takes it.
std::optional<std::string> look_up(const std::string& url, const std::string& port) {
  const std::string host = part_of(url, CURLUPART_HOST, CURLU_GUESS_SCHEME | CURLU_NON_SUPPORT_SCHEME).value_or("");
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (host.empty() || ::getaddrinfo(host.c_str(), nullptr, &hints, &found) != 0) return std::nullopt;
  const std::unique_ptr<addrinfo, decltype(&::freeaddrinfo)> owned(found, ::freeaddrinfo);
  std::vector<std::string> addresses;
  for (const addrinfo* each = found; each != nullptr; each = each->ai_next) {
    std::array<char, NI_MAXHOST> text{};
    if (::getnameinfo(each->ai_addr, each->ai_addrlen, text.data(), text.size(), nullptr, 0, NI_NUMERICHOST) == 0)
      addresses.push_back(each->ai_family == AF_INET6 ? fmt::format("[{}]", text.data()) : text.data());
  }
  return fmt::format("{}:{}:{}", host, port, fmt::join(addresses, ","));
}

std::vector<std::string> look_up_host(const std::string& url) {
  const auto entry = look_up(url, part_of(url, CURLUPART_PORT, CURLU_DEFAULT_PORT).value_or(""));
  return entry ? std::vector{*entry} : std::vector<std::string>();
}

std::vector<std::string> look_up_proxies() {
  std::vector<std::string> entries;
  for (const char* variable : {"http_proxy", "https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"}) {
    const std::string proxy = os::environment(variable).value_or("");
    const std::string port = part_of(proxy, CURLUPART_PORT, CURLU_GUESS_SCHEME | CURLU_NON_SUPPORT_SCHEME)
                                 .value_or(proxy.starts_with("https:") ? "443" : "1080");
    if (auto entry = look_up(proxy, port)) entries.push_back(std::move(*entry));
  }
  return entries;
}

std::string envelope_address(const std::string& address) { return fmt::format("<{}>", split_address(address).mailbox); }

class CurlTransfer {
 public:
  CurlTransfer(const std::string& url, const std::string& ca_file, Patience patience, const std::atomic<bool>& give_up)
      : url_(url), patience_(patience), give_up_(give_up) {
    set(CURLOPT_URL, url.c_str());
    set(CURLOPT_PROTOCOLS_STR, "http,https,smtp,smtps");
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_CONNECTTIMEOUT, kConnectSeconds);
    // The connection is then closed within the transfer, where the deadline and `give_up` still apply.
    set(CURLOPT_FORBID_REUSE, 1L);
    set(CURLOPT_USERAGENT, fmt::format("dagward/{}", version()).c_str());
    if (!ca_file.empty()) set(CURLOPT_CAINFO, ca_file.c_str());
    if (is_loopback(url)) set(CURLOPT_PROXY, "");
    set(CURLOPT_NOPROGRESS, 0L);
    set(CURLOPT_XFERINFODATA, this);
    set(
        CURLOPT_XFERINFOFUNCTION, +[](void* self, curl_off_t, curl_off_t, curl_off_t to_send, curl_off_t sent) {
          return static_cast<CurlTransfer*>(self)->may_go_on(to_send > 0 && sent >= to_send) ? 0 : 1;
        });
    set(CURLOPT_WRITEDATA, &reply_.body);
    set(
        CURLOPT_WRITEFUNCTION, +[](const char* bytes, std::size_t, std::size_t size, void* body) {
          auto& kept = *static_cast<std::string*>(body);
          kept.append(bytes, std::min(size, kKeptReply - kept.size()));
          return size;
        });
  }

  void set(CURLoption option, auto value) { libcurl().curl_easy_setopt(handle_.get(), option, value); }

  /// Sets an option that takes a list. A transfer can have only one such option.
  void set_list(CURLoption option, const std::vector<std::string>& items) {
    for (const std::string& item : items) list_.reset(libcurl().curl_slist_append(list_.release(), item.c_str()));
    set(option, list_.get());
  }

  /// Has the transfer keep the replies of a mail server. Each of them starts the wait afresh.
  const SmtpReplies& follow_smtp() {
    // libcurl's own limit for a reply is two minutes. This puts it past the deadline.
    set(CURLOPT_SERVER_RESPONSE_TIMEOUT, static_cast<long>((patience_.step + patience_.answer) / 1s) + 1);
    set(CURLOPT_VERBOSE, 1L);
    set(CURLOPT_DEBUGDATA, this);
    set(
        CURLOPT_DEBUGFUNCTION, +[](CURL*, curl_infotype type, char* bytes, std::size_t size, void* self) {
          static_cast<CurlTransfer*>(self)->note_smtp(type, {bytes, size});
          return 0;
        });
    return smtp_;
  }

  // libcurl's longer message names the host and the path, and a webhook's URL is a secret.
  Reply perform() {
    CURLcode result = perform_once();
    // libcurl starts a thread for each lookup, and reports a name as unknown when it gets no thread.
    if (result == CURLE_COULDNT_RESOLVE_HOST) result = perform_with(look_up_host(url_)).value_or(result);
    if (result == CURLE_COULDNT_RESOLVE_PROXY) result = perform_with(look_up_proxies()).value_or(result);
    if (result == CURLE_ABORTED_BY_CALLBACK && !give_up_) result = CURLE_OPERATION_TIMEDOUT;
    if (result != CURLE_OK) reply_.failure = libcurl().curl_easy_strerror(result);
    curl_off_t seconds = 0;
    libcurl().curl_easy_getinfo(handle_.get(), CURLINFO_RESPONSE_CODE, &reply_.status);
    libcurl().curl_easy_getinfo(handle_.get(), CURLINFO_RETRY_AFTER, &seconds);
    if (seconds > 0) reply_.retry_after = std::chrono::seconds(std::min<curl_off_t>(seconds, 3600));
    return reply_;
  }

 private:
  using List = std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)>;

  std::optional<CURLcode> perform_with(const std::vector<std::string>& addresses) {
    if (addresses.empty()) return std::nullopt;
    for (const std::string& each : addresses)
      addresses_.reset(libcurl().curl_slist_append(addresses_.release(), each.c_str()));
    set(CURLOPT_RESOLVE, addresses_.get());
    return perform_once();
  }

  CURLcode perform_once() {
    allow(patience_.step);
    return libcurl().curl_easy_perform(handle_.get());
  }

  void allow(Duration wait) { deadline_ = os::now().steady + wait; }

  bool may_go_on(bool is_sent) {
    if (is_sent && !std::exchange(is_sent_, true)) allow(patience_.answer);
    return !give_up_ && os::now().steady < deadline_;
  }

  void note_smtp(curl_infotype type, std::string_view line) {
    if (type == CURLINFO_HEADER_OUT) smtp_.note_command(line);
    if (type == CURLINFO_HEADER_IN && smtp_.note_reply(line))
      allow(smtp_.awaits_verdict() ? patience_.answer : patience_.step);
  }

  static CURL* new_handle() {
    [[maybe_unused]] static const CURLcode once = libcurl().curl_global_init(CURL_GLOBAL_DEFAULT);
    return libcurl().curl_easy_init();
  }

  std::string url_;
  Patience patience_;
  const std::atomic<bool>& give_up_;
  SteadyTime deadline_;
  bool is_sent_ = false;
  SmtpReplies smtp_;
  Reply reply_;
  List list_{nullptr, libcurl().curl_slist_free_all};
  List addresses_{nullptr, libcurl().curl_slist_free_all};
  std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> handle_{new_handle(), libcurl().curl_easy_cleanup};
};

}  // namespace

std::optional<std::string> url_problem(const std::string& url, bool for_mail) {
  const std::string scheme = part_of(url, CURLUPART_SCHEME).value_or("");
  if (for_mail ? scheme == "smtp" || scheme == "smtps" : scheme == "http" || scheme == "https") return std::nullopt;
  return for_mail ? "be a URL like smtp://HOST:587 or smtps://HOST" : "be a URL that starts with https:// or http://";
}

Reply post_json(const Channel& channel, const std::string& body, Patience patience, const std::atomic<bool>& give_up) {
  CurlTransfer transfer(channel.url, channel.ca_file, patience, give_up);
  std::vector<std::string> headers = channel.headers;
  headers.insert(headers.end(), {"Content-Type: application/json", "Expect:"});
  transfer.set_list(CURLOPT_HTTPHEADER, headers);
  transfer.set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(body.size()));
  transfer.set(CURLOPT_POSTFIELDS, body.data());
  return transfer.perform();
}

Reply get(const std::string& url, const std::atomic<bool>& give_up) {
  return CurlTransfer(url, "", {}, give_up).perform();
}

DeliveryResults send_mail(const Channel& channel, const std::vector<std::string>& recipients,
                          const std::string& message, Patience patience, const std::atomic<bool>& give_up) {
  CurlTransfer transfer(channel.url, channel.ca_file, patience, give_up);
  const SmtpReplies& replies = transfer.follow_smtp();
  // A relay on this machine seldom has a certificate that could be verified, and needs none.
  if (channel.tls && (!is_loopback(channel.url) || !channel.ca_file.empty()))
    transfer.set(CURLOPT_USE_SSL, static_cast<long>(CURLUSESSL_ALL));
  if (!channel.username.empty()) {
    transfer.set(CURLOPT_USERNAME, channel.username.c_str());
    transfer.set(CURLOPT_PASSWORD, channel.password.c_str());
  }
  std::vector<std::string> envelope;
  std::ranges::transform(recipients, std::back_inserter(envelope), envelope_address);
  transfer.set(CURLOPT_MAIL_FROM, envelope_address(channel.from).c_str());
  transfer.set_list(CURLOPT_MAIL_RCPT, envelope);
  // One mailbox that has gone must not keep the alert from the others.
  transfer.set(CURLOPT_MAIL_RCPT_ALLLOWFAILS, 1L);
  std::string_view unsent = message;
  transfer.set(CURLOPT_UPLOAD, 1L);
  transfer.set(CURLOPT_READDATA, &unsent);
  transfer.set(
      CURLOPT_READFUNCTION, +[](char* buffer, std::size_t, std::size_t room, void* rest) {
        auto& text = *static_cast<std::string_view*>(rest);
        const std::size_t size = text.copy(buffer, room);
        text.remove_prefix(size);
        return size;
      });
  const std::string failure = transfer.perform().failure;
  DeliveryResults results;
  for (std::size_t place = 0; place < recipients.size(); ++place)
    results[recipients[place]] = replies.result_for(place, failure);
  return results;
}

}  // namespace dagward::alert
