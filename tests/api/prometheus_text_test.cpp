#include "dagward/api/metrics.hpp"
#include "support/sandbox.hpp"

namespace dagward::test {
namespace {

TEST(PrometheusText, ANameOrASeriesThatIsGivenTwiceIsAnError) {
  api::PrometheusText out;
  out.gauge({"rows", "Rows.", {"dag"}}, {{{"a"}, 1}, {{"b"}, 2}});
  EXPECT_THROW(out.gauge({"rows", "Rows.", {"dag"}}, {{{"c"}, 3}}), std::invalid_argument);
  EXPECT_THROW(out.counter({"rows", "Rows."}, {}), std::invalid_argument);
  EXPECT_THROW(out.histogram({"rows", "Rows."}, {}), std::invalid_argument);
  EXPECT_THROW(out.counter({"runs_total", "Runs.", {"dag"}}, {{{"a"}, 1}, {{"a"}, 2}}), std::invalid_argument);
}

TEST(PrometheusText, AValueOnABoundIsInThatBucket) {
  LatencyHistogram latencies;
  for (const Duration span : {Duration(1s), Duration(2s), Duration(2h)}) latencies.add(span);
  api::PrometheusText out;
  out.histogram({"wait", "Waits."}, latencies);
  EXPECT_THAT(out.text(),
              AllOf(HasSubstr("{le=\"0.5\"} 0\n"), HasSubstr("{le=\"1\"} 1\n"), HasSubstr("{le=\"3600\"} 2\n"),
                    HasSubstr("{le=\"+Inf\"} 3\n"), HasSubstr("wait_sum 7203\n")));
}

}  // namespace
}  // namespace dagward::test
