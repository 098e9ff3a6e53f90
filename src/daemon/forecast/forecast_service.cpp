// The API's forecast. It is played on the handler's thread, from a copy of the stored state.

#include "daemon/forecast/forecast_service.hpp"

#include <malloc.h>

#include <atomic>

#include "daemon/forecast/daemon_state.hpp"
#include "dagward/api/render_forecast.hpp"

namespace dagward::daemon {
namespace {

/// Forecasts share their threads with all other queries, and must leave one of them free.
constexpr int kMostAtOnce = 2;

class ForecastServiceImpl : public api::ForecastService {
 public:
  explicit ForecastServiceImpl(const ServiceParts& parts)
      : access_(parts.access), daemon_(parts.daemon), reader_(parts.reader) {}

  Answer<std::string> forecast(const ForecastOptions& options, std::int64_t limit) override {
    return with_state([&](DaemonState state) -> Answer<std::string> {
      const auto found = engine::forecast(std::move(state).take_inputs(), options);
      if (!found) return std::unexpected(found.error());
      return json_text(api::render(*found, limit)) + "\n";
    });
  }

  Answer<std::string> forecast_inputs() override {
    return with_state([](const DaemonState& state) { return state.serialised(); });
  }

 private:
  /// Counts a request for as long as it lasts, and then gives back the memory that the request has freed.
  struct Turn {
    explicit Turn(std::atomic<int>& count) : callers(count), place(++count) {}
    ~Turn() {
      if (--callers == 0) ::malloc_trim(0);
    }

    std::atomic<int>& callers;
    int place;
  };

  Answer<std::string> with_state(const std::function<Answer<std::string>(DaemonState)>& use) {
    const Turn turn(callers_);
    if (turn.place > kMostAtOnce)
      return refuse(Refusal::Kind::Unavailable, "two forecasts are being made already; try again in a moment");
    // Only one is played at a time, so that forecasts take at most one core from the tasks.
    const std::scoped_lock lock(mutex_);
    auto state = read_state();
    if (!state) return std::unexpected(state.error());
    return use(std::move(*state));
  }

  Answer<DaemonState> read_state() {
    if (const auto seen = access_.load_saved_dags(); !seen) return std::unexpected(seen.error());
    // The answer comes once the decision of that moment is committed, so the rows have every slot up to it.
    auto state = access_.ask([&](const engine::Engine& engine, Instant now) {
      return Answer<DaemonState>(DaemonState{now, daemon_.limits(), engine.waiting_order(), daemon_.config().timezone});
    });
    if (!state) return state;
    return access_.read([&] {
      state->rows = reader_.forecast_rows();
      return std::move(*state);
    });
  }

  DaemonProxy& access_;
  Daemon& daemon_;
  store::Reader& reader_;
  std::atomic<int> callers_ = 0;
  std::mutex mutex_;
};

}  // namespace

std::unique_ptr<api::ForecastService> make_forecast_service(const ServiceParts& parts) {
  return std::make_unique<ForecastServiceImpl>(parts);
}

}  // namespace dagward::daemon
