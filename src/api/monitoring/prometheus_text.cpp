#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

#include "dagward/api/metrics.hpp"

namespace dagward::api {
namespace {

/// The library would hand back the series that it has already.
template <class Kind>
Kind& add_series(prometheus::Family<Kind>& family, const PrometheusText::Metric& metric,
                 const PrometheusText::Sample& sample) {
  prometheus::Labels labels;
  for (std::size_t i = 0; i < metric.labels.size(); ++i) labels[metric.labels[i]] = sample.labels.at(i);
  if (family.Has(labels)) throw std::invalid_argument("a series of " + metric.name + " is given twice");
  return family.Add(labels);
}

}  // namespace

struct PrometheusText::Registry {
  prometheus::Registry families{prometheus::Registry::InsertBehavior::Throw};
};

PrometheusText::PrometheusText() : registry_(std::make_unique<Registry>()) {}
PrometheusText::~PrometheusText() = default;

void PrometheusText::gauge(const Metric& metric, const std::vector<Sample>& samples) {
  auto& family = prometheus::BuildGauge().Name(metric.name).Help(metric.help).Register(registry_->families);
  for (const Sample& sample : samples) add_series(family, metric, sample).Set(sample.value);
}

void PrometheusText::counter(const Metric& metric, const std::vector<Sample>& samples) {
  auto& family = prometheus::BuildCounter().Name(metric.name).Help(metric.help).Register(registry_->families);
  for (const Sample& sample : samples) add_series(family, metric, sample).Increment(sample.value);
}

void PrometheusText::histogram(const Metric& metric, const LatencyHistogram& latencies) {
  auto& family = prometheus::BuildHistogram().Name(metric.name).Help(metric.help).Register(registry_->families);
  family.Add({}, std::vector(LatencyHistogram::kBounds.begin(), LatencyHistogram::kBounds.end()))
      .ObserveMultiple(std::vector<double>(latencies.counts.begin(), latencies.counts.end()), latencies.seconds);
}

std::string PrometheusText::text() const {
  return prometheus::TextSerializer().Serialize(registry_->families.Collect());
}

}  // namespace dagward::api
