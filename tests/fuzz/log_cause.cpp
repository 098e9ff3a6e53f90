#include "dagward/logscan/cause.hpp"
#include "dagward/logscan/error_scanner.hpp"
#include "dagward/model/text.hpp"
#include "target.hpp"

void try_input(std::string_view input) {
  using namespace dagward;
  const logscan::Cause cause = logscan::find_cause(input);
  invariant(!cause.line.contains('\n') && cause.line.size() <= 500, "a cause is one short line");
  invariant(find_unstorable(cause.line + cause.excerpt) == std::string::npos, "a cause can be stored");
  const logscan::Masker masker({});
  logscan::ErrorScanner scanner(masker);
  scanner.feed(input);
  for (const LoggedError& error : scanner.finish())
    invariant(find_unstorable(error.kind + error.line + error.excerpt) == std::string::npos, "an error can be stored");
}
