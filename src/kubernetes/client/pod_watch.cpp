#include "kubernetes/client/pod_watch.hpp"

#include <fmt/core.h>

#include "dagward/model/text.hpp"
#include "dagward/os/machine.hpp"
#include "kubernetes/client/call.hpp"
#include "kubernetes/client/json_request.hpp"
#include "kubernetes/json/json_fields.hpp"

namespace dagward::kubernetes {
namespace {

/// A parsed page is in memory as a whole, at some 30 KiB for each pod.
constexpr int kPodsOnAPage = 200;
constexpr std::size_t kLongestWatchEvent = 16 * kMiB;
/// A watch that the server ends sooner than this is not started again at once.
constexpr Duration kShortestSoundWatch = 1s;

std::string metadata_text(const Json& object, const char* key) { return text_at(object, {"metadata", key}); }

ApiFailure unreadable(const std::string& what) {
  return {.kind = ApiFailure::Kind::Uncertain, .message = fmt::format("the API server's {} cannot be read", what)};
}

/// Each callback of the user may cancel it, so it looks at `is_cancelled_` after every one.
class PodWatch : public std::enable_shared_from_this<PodWatch> {
 public:
  PodWatch(CallContext& context, std::string path, WatchCallbacks callbacks)
      : context_(context), path_(std::move(path)), callbacks_(std::move(callbacks)) {
    start();
  }

  void cancel() {
    is_cancelled_ = true;
    stop_calls();
  }

 private:
  struct KnownPod {
    std::string uid;
    std::uint64_t listing = 0;  ///< The last one that had it, or that came before its last event.
  };

  void start() {
    if (!version_.empty()) return watch();
    ++listing_;
    list("");
  }

  void list(const std::string& continuation) {
    std::string path = fmt::format("{}&limit={}", path_, kPodsOnAPage);
    if (!continuation.empty()) path += "&continue=" + percent_encoded(continuation);
    step_ = start_request(context_, context_.watches, {.path = std::move(path)}, [this](ApiAnswer page) {
      const auto self = shared_from_this();
      if (page)
        take_page(*page);
      else
        fall_behind(page.error());
    });
  }

  void take_page(Json& page) {
    const std::string version = metadata_text(page, "resourceVersion");
    Json& items = page["items"];
    // Taken for an empty list, such an answer would make every pod seem gone.
    if (version.empty() || text_at(page, {"kind"}) != "PodList" || !(items.is_array() || items.is_null()))
      return fall_behind(unreadable("list of pods"));
    for (Json& pod : items) {
      tell_of(pod);
      if (is_cancelled_) return;
    }
    if (const std::string continuation = metadata_text(page, "continue"); !continuation.empty())
      return list(continuation);
    for (auto next = known_.begin(); next != known_.end() && !is_cancelled_;) {
      const auto pod = next++;
      if (pod->second.listing != listing_) tell_gone(pod->first);
    }
    version_ = version;
    if (!is_cancelled_) watch();
  }

  void watch() {
    // The user must hear of a busy server at once, since changes are missed meanwhile.
    call_.emplace(
        context_, context_.watches, Call::Repeat::Never, [this](const Identity& identity) { send_watch(identity); },
        [this](const ApiFailure& failure) { fall_behind(failure); });
  }

  void send_watch(const Identity& identity) {
    const ClientLimits& limits = context_.limits;
    const std::int64_t seconds = std::max<std::int64_t>(1, limits.silence * 3 / 4 / 1s);
    partial_event_.clear();
    opened_at_.reset();
    step_ = start_exchange(
        context_.loop, context_.pool,
        {.destination = identity.destination,
         .token = identity.credentials.token,
         .request = {.path = fmt::format("{}&watch=true&allowWatchBookmarks=true&timeoutSeconds={}&resourceVersion={}",
                                         path_, seconds, percent_encoded(version_))},
         .connect_patience = limits.connect,
         .answer_patience = limits.silence,
         .on_piece = [this](std::string_view piece) { take_piece(piece); },
         .on_end = [this](const HttpResult& result) { take_watch_end(result); }});
  }

  void take_piece(std::string_view piece) {
    const auto self = shared_from_this();
    if (!opened_at_) {
      opened_at_ = os::now().steady;
      call_->note_success();
    }
    for (std::size_t end = 0; (end = piece.find('\n')) != std::string_view::npos; piece.remove_prefix(end + 1)) {
      const std::string line = std::exchange(partial_event_, {}).append(piece.substr(0, end));
      if (!trim(line).empty()) take_event(Json::parse(line, nullptr, false));
      if (!call_) return;
    }
    partial_event_ += piece;
    if (partial_event_.size() > kLongestWatchEvent) return list_again(unreadable("event"));
    if (!std::exchange(is_in_step_, true)) callbacks_.on_in_step();
  }

  void take_event(Json event) {
    const std::string type = text_at(event, {"type"});
    if (type.empty()) return list_again(unreadable("event"));
    Json& object = event["object"];
    if (type == "ERROR") return list_again(failure_in(object, static_cast<int>(integer_at(object, {"code"}))));
    // Without a version, the next start lists again.
    version_ = metadata_text(object, "resourceVersion");
    if (type == "BOOKMARK") return;
    tell_of(object);
    if (type == "DELETED" && !is_cancelled_) tell_gone(metadata_text(object, "name"));
  }

  void take_watch_end(const HttpResult& result) {
    if (opened_at_ && os::now().steady - *opened_at_ >= kShortestSoundWatch) backoff_.reset();
    if (!result || !opened_at_) return call_->note_failure(result);
    start_after(os::now().steady - *opened_at_ < kShortestSoundWatch ? backoff_.next() : Duration());
  }

  void tell_of(Json& pod) {
    const std::string name = metadata_text(pod, "name");
    const std::string uid = metadata_text(pod, "uid");
    if (const auto known = known_.find(name); known != known_.end() && known->second.uid != uid) tell_gone(name);
    if (is_cancelled_) return;
    known_[name] = {uid, listing_};
    drop_managed_fields(pod);
    callbacks_.on_pod(pod);
  }

  void tell_gone(const std::string& name) {
    const auto gone = known_.extract(name);
    callbacks_.on_gone(gone.key(), gone.mapped().uid);
  }

  void list_again(const ApiFailure& failure) {
    version_.clear();
    fall_behind(failure);
  }

  void fall_behind(const ApiFailure& failure) {
    const auto self = shared_from_this();
    // The version is too old for the server, or is ahead of one that was restored from a backup.
    if (failure.status == 410 || failure.status == 504) version_.clear();
    is_in_step_ = false;
    start_after(failure.retry_after.value_or(0s) + backoff_.next());
    callbacks_.on_out_of_step(failure);
  }

  void start_after(Duration pause) {
    stop_calls();
    step_ = context_.loop.after(pause, [this] { start(); });
  }

  void stop_calls() {
    step_ = {};
    call_.reset();
  }

  CallContext& context_;
  std::string path_;  ///< With the selector.
  WatchCallbacks callbacks_;
  std::map<std::string, KnownPod> known_;
  std::uint64_t listing_ = 0;
  std::string version_;  ///< Where the next watch starts. If it is empty, the pods must be listed first.
  std::string partial_event_;
  std::optional<SteadyTime> opened_at_;
  Backoff backoff_;
  std::optional<Call> call_;  ///< It is set while a watch is being started or read.
  Handle step_;
  bool is_in_step_ = false;
  bool is_cancelled_ = false;
};

}  // namespace

Handle start_pod_watch(CallContext& context, std::string_view name_space, std::string_view selector,
                       WatchCallbacks callbacks) {
  const auto watch = std::make_shared<PodWatch>(
      context, pods_path(name_space) + "?labelSelector=" + percent_encoded(selector), std::move(callbacks));
  return Handle([watch] { watch->cancel(); });
}

}  // namespace dagward::kubernetes
