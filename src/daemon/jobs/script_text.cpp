#include "daemon/jobs/script_text.hpp"

namespace dagward::daemon {

// In braces, the whole script is the one command that bash gives up. Bash then reads all of it before it runs any, so a
// script that changes how its own later lines are read has to stay as it is.
std::string stopping_at_bad_arithmetic(const std::string& script) {
  const bool changes_syntax =
      script.starts_with("#!") || script.contains("extglob") || script.contains("expand_aliases");
  return script.contains("$((") && !changes_syntax ? "{ " + script + "\n\n}" : script;
}

}  // namespace dagward::daemon
