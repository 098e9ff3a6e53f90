#include <fmt/core.h>

#include "cli/framework/client.hpp"
#include "cli/framework/terminal.hpp"
#include "dagward/model/answers/access.hpp"
#include "dagward/model/text.hpp"

namespace dagward::cli {
namespace {

Exit create_token(const Arguments& arguments) {
  if (!from_name<Role>(arguments.text("--role")))
    throw CommandError(Exit::Usage, "give --role viewer, which can only look, or --role operator, which can also act");
  const Json token =
      Client(arguments).post("tokens", {{"name", arguments.text("NAME")}, {"role", arguments.text("--role")}});
  if (!printed_as_json(arguments, token)) print_line(text_of(token, "token"));
  return Exit::Done;
}

Exit list_tokens(const Arguments& arguments) {
  const Json tokens = Client(arguments).get("tokens");
  if (printed_as_json(arguments, tokens)) return Exit::Done;
  Table table({"TOKEN", "ROLE", "CREATED", "BY"});
  for (const Json& token : tokens)
    table.add({text_of(token, "name"), text_of(token, "role"), local_time(token["created_at"]),
               text_of(token, "created_by")});
  if (tokens.empty()) print_line("There is no token; 'dagward token create NAME --role viewer' makes one.");
  if (!tokens.empty()) table.print();
  return Exit::Done;
}

Exit revoke_token(const Arguments& arguments) {
  const Json token = Client(arguments).remove("tokens/" + percent_encoded(arguments.text("NAME")));
  if (!printed_as_json(arguments, token))
    print_line(fmt::format("the token {} is revoked, and its browsers are signed out", text_of(token, "name")));
  return Exit::Done;
}

Exit ui(const Arguments& arguments) {
  if (arguments.has("--sign-out")) {
    const Json ended = Client(arguments).remove("sessions");
    if (!printed_as_json(arguments, ended)) print_line("signed out " + count_of(ended["signed_out"], "browser"));
    return Exit::Done;
  }
  const Json link = Client(arguments).post("links");
  if (!printed_as_json(arguments, link)) print_line(text_of(link, "url"));
  return Exit::Done;
}

}  // namespace

std::vector<Command> access_commands() {
  return {
      {"ui",
       "Print a link that signs one browser in to the web page, within 10 minutes",
       "xdg-open \"$(dagward ui)\"",
       {{"--sign-out", "Sign every browser out instead"}},
       ui},
      {"token", "Create, list and revoke tokens for the web page, the API and the metrics",
       "dagward token create prometheus --role viewer"},
      {"token create",
       "Print a new token, this once",
       "dagward token create prometheus --role viewer > dagward.token",
       {{"NAME", "Its actions are recorded under this"},
        {"--role ROLE", "viewer can only look; operator can also act"}},
       create_token},
      {"token list", "List the tokens, without their secrets", "dagward token list", {}, list_tokens},
      {"token revoke",
       "End a token, and sign out the browsers that used it",
       "dagward token revoke prometheus",
       {{"NAME", "As 'token list' shows it"}},
       revoke_token},
  };
}

}  // namespace dagward::cli
