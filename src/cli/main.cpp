#include "dagward/cli/cli.hpp"

// NOLINTNEXTLINE(bugprone-exception-escape): the throw that it sees in the JSON library cannot be reached.
int main(int argc, char** argv) { return dagward::cli::run(argc, argv); }
