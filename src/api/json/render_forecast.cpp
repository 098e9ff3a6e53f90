#include "dagward/api/render_forecast.hpp"

#include <cmath>

namespace dagward::api {
namespace {

double rounded(double value) { return std::round(value * 1000) / 1000; }

class ForecastRenderer {
 public:
  ForecastRenderer(const Forecast& forecast, std::int64_t limit)
      : forecast_(forecast), limit_(static_cast<std::size_t>(limit)) {}

  [[nodiscard]] Json whole() const {
    return {{"from", forecast_.from},
            {"to", forecast_.to},
            {"step_seconds", forecast_.step / 1.0s},
            {"attempts", forecast_.attempts},
            {"resources", all(forecast_.resources)},
            {"assumptions", all(forecast_.assumptions)},
            {"runs", cut_list(forecast_.runs)},
            {"waits", cut_list(forecast_.waits)},
            {"late", cut_list(forecast_.late)},
            {"missed", cut_list(forecast_.missed)},
            {"failures", cut_list(forecast_.failures)}};
  }

 private:
  template <class T>
  [[nodiscard]] Json all(const std::vector<T>& items, std::size_t most = SIZE_MAX) const {
    Json array = Json::array();
    for (const T& each : std::span(items).first(std::min(items.size(), most))) array.push_back(item(each));
    return array;
  }

  template <class T>
  [[nodiscard]] Json cut_list(const std::vector<T>& items) const {
    return {{"total", items.size()}, {"items", all(items, limit_)}};
  }

  static Json item(const Constraint& constraint) {
    return {{"kind", constraint.kind}, {"name", or_null(constraint.name)}};
  }

  static Json item(const FullStretch& full) {
    return {{"from", full.from}, {"to", full.to}, {"most_waiting", full.most_waiting}};
  }

  [[nodiscard]] Json item(const ResourceForecast& resource) const {
    Json json = item(resource.resource);
    json["size"] = resource.size;
    json["peak"] = resource.peak;
    json["mean"] = rounded(resource.mean);
    json["full_seconds"] = resource.full_for / 1.0s;
    json["full"] = cut_list(resource.full);
    Json& timeline = json["timeline"];
    for (const UsePoint& point : resource.timeline) {
      timeline["mean"].push_back(rounded(point.mean));
      timeline["peak"].push_back(point.peak);
      timeline["most_waiting"].push_back(point.most_waiting);
    }
    return json;
  }

  [[nodiscard]] Json item(const RunForecast& run) const {
    return {{"dag", run.dag},
            {"id", run.id},
            {"trigger", run.trigger},
            {"slot", run.slot},
            {"timezone", forecast_.timezones.at(run.dag)},
            {"state", run.state},
            {"started_at", run.started_at},
            {"ended_at", run.ended_at}};
  }

  [[nodiscard]] Json item(const WaitForecast& wait) const {
    return {{"dag", wait.dag},
            {"task", or_null(wait.task)},
            {"count", wait.count},
            {"total_seconds", wait.total / 1.0s},
            {"longest_seconds", wait.longest / 1.0s},
            {"from", wait.from},
            {"unfinished", wait.is_unfinished},
            {"for", all(wait.constraints)}};
  }

  [[nodiscard]] Json item(const LateForecast& late) const {
    return {{"dag", late.dag},       {"slot", late.slot},       {"timezone", forecast_.timezones.at(late.dag)},
            {"due_at", late.due_at}, {"done_at", late.done_at}, {"cause", late.cause}};
  }

  [[nodiscard]] Json item(const MissedSlots& missed) const {
    return {{"dag", missed.dag},     {"first", missed.first},
            {"last", missed.last},   {"timezone", forecast_.timezones.at(missed.dag)},
            {"count", missed.count}, {"reason", missed.reason}};
  }

  static Json item(const FailureForecast& failure) {
    return {{"dag", failure.dag}, {"count", failure.count}, {"first_at", failure.first_at}, {"cause", failure.cause}};
  }

  static Json item(const Assumption::Subject& subject) {
    return {{"dag", subject.dag}, {"task", or_null(subject.task)}, {"detail", or_null(subject.detail)}};
  }

  [[nodiscard]] Json item(const Assumption& assumption) const {
    return {{"kind", assumption.kind}, {"text", assumption.text}, {"subjects", cut_list(assumption.subjects)}};
  }

  const Forecast& forecast_;
  std::size_t limit_;
};

}  // namespace

Json render(const Forecast& forecast, std::int64_t limit) { return ForecastRenderer(forecast, limit).whole(); }

}  // namespace dagward::api
