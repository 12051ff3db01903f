#include "cli/command.hpp"
#include "os/console.hpp"

int main(int argc, char** argv) {
  const int status = gpudoctor::run_program(gpudoctor::program_arguments(argc, argv));
  if (argc == 1) gpudoctor::hold_own_window();
  return status;
}
