#include <sys/stat.h>

#include "os/process.hpp"
#include "tests/unit/support.hpp"

namespace gpudoctor::testing {

TEST_CASE("no link leads out of an image") {
  const Tree tree;
  tree.write("/etc/passwd", "inside");
  tree.link("/absolute", "/etc/passwd");
  tree.link("/relative", "../../../../../../etc/passwd");
  tree.link("/top", "/");
  for (const char* path : {"/absolute", "/relative", "/top/top/etc/passwd", "/../etc/passwd"})
    CHECK(tree.host().read(path).is("inside"));
  CHECK(tree.host().list("/top/proc").is_absent());
}

TEST_CASE("a link loop, a FIFO and a huge file are failures, not absences") {
  const Tree tree;
  tree.link("/loop", "/loop");
  tree.write("/large", std::string(100, 'x'));
  REQUIRE(::mkfifo((tree.root() + "/fifo").c_str(), 0600) == 0);
  CHECK(tree.host().read("/loop").absence == Absence::failed);
  CHECK(tree.host().read("/fifo").absence == Absence::failed);
  CHECK(tree.host().read("/large", 99).absence == Absence::failed);
  CHECK(tree.host().read("/none").is_absent());
}

TEST_CASE("a child's end is told apart: exit, crash, deadline, not started") {
  const auto shell = [](const std::string& script, double seconds = 60) {
    return run_process({.arguments = {"/bin/sh", "-c", script}, .input = "in", .deadline = now() + seconds});
  };
  CHECK(shell("cat; exit 3").output == "in");
  CHECK(shell("exit 3").status == 3);
  CHECK(shell("kill -SEGV $$").detail == "SIGSEGV");
  CHECK(shell("sleep 600", 0.05).how == Exit::How::timed_out);
  CHECK(run_process({.arguments = {"/no/such/program"}, .deadline = now() + 60}).how == Exit::How::not_started);
}

}  // namespace gpudoctor::testing
