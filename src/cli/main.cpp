#include "dagward/cli/cli.hpp"

int main(int argc, char** argv) { return dagward::cli::run(argc, argv); }
