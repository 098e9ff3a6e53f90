#pragma once

// What `wait` and `cancel` do with `--backfill ID`.

#include "cli/framework/command.hpp"

namespace dagward::cli {

Exit wait_for_backfill(const Arguments& arguments);
Exit cancel_backfill(const Arguments& arguments);

}  // namespace dagward::cli
