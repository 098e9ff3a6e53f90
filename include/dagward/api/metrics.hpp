#pragma once

#include <memory>

#include "dagward/model/answers/measures.hpp"

namespace dagward::api {

/// One scrape, in Prometheus's text format. A name or a series that is given twice throws `std::invalid_argument`,
/// since two sources that shared one would each report the other's numbers.
class PrometheusText {
 public:
  struct Sample {
    std::vector<std::string> labels;  ///< A value for each of the metric's label names.
    double value = 0;
  };
  struct Metric {
    std::string name;
    std::string help;
    std::vector<std::string> labels;
  };

  PrometheusText();
  ~PrometheusText();

  void gauge(const Metric& metric, const std::vector<Sample>& samples);
  void counter(const Metric& metric, const std::vector<Sample>& samples);
  void histogram(const Metric& metric, const LatencyHistogram& latencies);

  [[nodiscard]] std::string text() const;

 private:
  struct Registry;
  std::unique_ptr<Registry> registry_;
};

std::string render_metrics(const Measures& measures);

}  // namespace dagward::api
