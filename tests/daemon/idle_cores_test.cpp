#include "daemon/jobs/idle_cores.hpp"

#include <gtest/gtest.h>

namespace dagward::test {
namespace {

TEST(IdleCores, OnlyLastingWorkTakesACore) {
  daemon::IdleCores cores(4);
  cores.note("0.52 0.58 0.59 9/412 3021\n");
  EXPECT_EQ(cores.count(), 4);
  for (int sample = 0; sample < 20; ++sample)
    cores.note(sample % 2 == 0 ? "1.52 0.58 0.59 3/412 3021\n" : "1.52 0.58 0.59 12/412 3021\n");
  EXPECT_EQ(cores.count(), 2);
  cores.note("1.52 0.58 0.59 1/412 3021\n");
  EXPECT_EQ(cores.count(), 4);
}

}  // namespace
}  // namespace dagward::test
