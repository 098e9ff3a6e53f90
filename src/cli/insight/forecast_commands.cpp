#include "cli/checking/check_command.hpp"
#include "cli/framework/client.hpp"
#include "cli/insight/print_forecast.hpp"
#include "dagward/api/render_forecast.hpp"
#include "dagward/daemon/local_forecast.hpp"

namespace dagward::cli {
namespace {

constexpr std::int64_t kUsualRows = 10;

Duration duration_option(const Arguments& arguments, const std::string& option, Duration usual) {
  if (!arguments.has(option)) return usual;
  const auto duration = parse_duration(arguments.text(option));
  if (!duration) throw CommandError(Exit::Usage, option + ": " + duration.error());
  return *duration;
}

daemon::Config config_of(const Arguments& arguments, const daemon::Home& home) {
  daemon::ConfigFlags flags = arguments.config_flags();
  // Here `--dags` is no setting, which a configuration with `git` would refuse.
  flags.values.erase("dags");
  auto config = daemon::load_config(home, flags);
  if (!config) throw CommandError(Exit::Failed, "the configuration is invalid:\n" + config.error());
  return std::move(*config);
}

Forecast play_here(const Arguments& arguments, const Client& client, const ForecastOptions& options) {
  daemon::LocalForecast local;
  if (client.has_daemon() || !arguments.has("--dags")) local.daemon_state = client.fetch("forecast/inputs").body;
  if (arguments.has("--config") || !local.daemon_state) local.config = config_of(arguments, client.home());
  if (const auto folder = arguments.find("--dags"))
    local.read_dags = [&arguments, folder](const std::string& zone) {
      return valid_dag_folder(arguments, *folder, zone);
    };
  auto forecast = daemon::play(local, options);
  if (!forecast) throw CommandError(Exit::Failed, forecast.error());
  return std::move(*forecast);
}

Exit forecast(const Arguments& arguments) {
  const std::int64_t limit = arguments.number("--limit", 1, api::kLargestForecastLimit)
                                 .value_or(arguments.wants_json() ? api::kUsualForecastLimit : kUsualRows);
  ForecastOptions options;
  options.span = duration_option(arguments, "--for", options.span);
  options.assumed = duration_option(arguments, "--assume", options.assumed);
  const Client client(arguments);
  const Json found =
      arguments.has("--dags") || arguments.has("--config")
          ? api::render(play_here(arguments, client, options), limit)
          : client.get("forecast",
                       {{"for", arguments.find("--for")}, {"assume", arguments.find("--assume")}, {"limit", limit}});
  if (!printed_as_json(arguments, found)) print_forecast(found);
  return Exit::Done;
}

}  // namespace

std::vector<Command> forecast_commands() {
  return {{"forecast",
           "Play the schedules ahead, and show what will wait or be late",
           "dagward forecast --for 7d --dags ./dags",
           {{"--for DURATION", "How far ahead, up to 32d (default: 24h)"},
            {"--dags DIR", "As if this DAG folder were deployed now. It also works without a daemon"},
            {"--config FILE", "As if the daemon had this file's workers, pools and other limits"},
            {"--assume DURATION", "The duration of a task that has never succeeded (default: 1s)"},
            {"--limit N", "The most items in each list (default: 10, or 1000 with --json)"}},
           forecast}};
}

}  // namespace dagward::cli
