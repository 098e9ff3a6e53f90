#include "dagward/logscan/cause.hpp"
#include "dagward/model/text.hpp"
#include "target.hpp"

void try_input(std::string_view input) {
  using namespace dagward;
  const logscan::Cause cause = logscan::find_cause(input);
  invariant(!cause.line.contains('\n') && cause.line.size() <= 500, "a cause is one short line");
  invariant(find_unstorable(cause.line + cause.excerpt) == std::string::npos, "a cause can be stored");
}
