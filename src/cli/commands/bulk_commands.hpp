#pragma once

// What the commands do when selectors choose many runs, DAGs or incidents. Each says what it has done to each of them,
// goes on after a refusal, and is safe to repeat.

#include "cli/framework/command.hpp"

namespace dagward::cli {

/// Returns the options, followed by the selectors and `--dry-run`.
std::vector<Option> with_bulk_options(std::vector<Option> options);

/// Whether selectors were given. It refuses `--dry-run` without them, and them together with `single`.
bool is_bulk(const Arguments& arguments, const std::string& single);

Exit retry_chosen(const Arguments& arguments);
Exit cancel_chosen(const Arguments& arguments);
Exit set_chosen_paused(const Arguments& arguments, bool pauses);
Exit silence_chosen(const Arguments& arguments);
Exit ack_chosen(const Arguments& arguments);

}  // namespace dagward::cli
